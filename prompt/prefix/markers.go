package prefix

import (
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

const (
	// breakEven is the chance of a later read at which a write repays itself:
	// it costs a quarter more, and a read saves nine tenths.
	breakEven = 0.25 / 0.9
	// maxRecord halves a record when it is reached, so that it follows the traffic.
	maxRecord = 128
	// maxHeadSpots bounds what one request of many parts can record.
	maxHeadSpots = 8
)

// spotKind says what kind of prefix ends at a spot. Each kind keeps its own
// record of how often it is sent again.
type spotKind uint8

const (
	passed      spotKind = iota // never written, but read if an earlier turn wrote it
	afterTools                  // the tool definitions
	inSystem                    // the static head of the system prompt
	afterSystem                 // the whole system prompt
	inMessage                   // the static head of a user message
	afterShots                  // everything before the last message
	afterFirst                  // the whole prompt: of a first turn,
	afterSecond                 // of a second,
	afterLater                  // or of a later one
)

// spot is a place where a marker can stand.
type spot struct {
	message, part int // message is -1 for the last tool
	hash          uint64
	kind          spotKind
}

// sent is what is known of a prefix that was sent.
type sent struct {
	at      int64  // Unix time
	pending uint64 // the record to credit if it is sent again
	written bool
	tail    bool // it was a whole prompt
}

// record counts prefixes of one kind, and how many of them came again in time.
// It counts the unmarked too, so it learns without spending anything.
type record struct{ tried, reused float64 }

func (d *draft) canMark(message llm.Message) bool {
	// The Responses API's instructions are a plain string.
	return d.rules.marker == llm.CacheControl || d.rules.marker == llm.Breakpoint && !message.TopLevel
}

func (d *draft) canMarkTools() bool { return d.source.Format.Name() == "anthropic" }

func (d *draft) canMarkPart(message llm.Message, part llm.Part) bool {
	if part.Kind == llm.Text {
		input := message.Role != llm.Assistant || d.rules.marker == llm.CacheControl
		return input && d.canMark(message) && len(part.Literal) > len(`""`)
	}
	return d.rules.marker == llm.CacheControl && (part.Kind == llm.ToolResult || part.Kind == llm.Image)
}

// spots lists the places in req that end a cacheable prefix.
func (d *draft) spots(req *llm.Request) []spot {
	var spots []spot
	hash, size := d.scope, 0
	for _, tool := range req.Tools {
		hash, size = chain(hash, hashBytes(tool.Raw)), size+len(tool.Raw)
	}
	if d.canMarkTools() && d.rules.cacheable(size) {
		spots = append(spots, spot{-1, len(req.Tools) - 1, hash, afterTools})
	}
	messages := req.Messages
	system := systemLength(messages)
	for len(messages) > system && messages[len(messages)-1].Role == llm.System {
		messages = messages[:len(messages)-1]
	}
	answers, heads := 0, 0
	for m, message := range messages {
		if message.Role == llm.Assistant {
			answers++
		}
		for p, part := range message.Parts {
			hash, size = chain(hash, hashPart(message.Role, part)), size+len(part.Literal)
			if !d.rules.cacheable(size) || !d.canMarkPart(message, part) {
				continue
			}
			kind := d.kindOf(messages, system, m, p, answers)
			if kind == inSystem || kind == inMessage {
				if heads++; heads > maxHeadSpots {
					kind = passed
				}
			}
			spots = append(spots, spot{m, p, hash, kind})
		}
	}
	return spots
}

func (d *draft) kindOf(messages []llm.Message, system, m, p, answers int) spotKind {
	ends := p == len(messages[m].Parts)-1
	switch {
	case m == system-1 && ends:
		return afterSystem
	case m < system:
		return inSystem
	case m == len(messages)-1 && ends && !d.rules.writesAnyway:
		return afterFirst + spotKind(min(answers, 2))
	case m == len(messages)-2 && ends:
		return afterShots
	case messages[m].Role == llm.User && !ends:
		return inMessage
	}
	return passed
}

// mark puts markers on req where they are expected to repay their premium.
func (d *draft) mark(req *llm.Request) bool {
	chosen := d.choose(d.spots(req))
	for _, s := range chosen {
		if s.message < 0 {
			req.Tools[s.part].Marker = d.rules.marker
			continue
		}
		message := &req.Messages[s.message]
		message.Parts, message.Edited = slices.Clone(message.Parts), true
		message.Parts[s.part].Marker = d.rules.marker
	}
	return len(chosen) > 0
}

func (d *draft) choose(spots []spot) []spot {
	p := d.planner
	p.mu.Lock()
	defer p.mu.Unlock()

	// live holds the prefixes that the provider would still have.
	live := map[uint64]sent{}
	var deepestWritten uint64
	continuing := false
	for _, s := range spots {
		before, ok := p.prefixes.get(s.hash)
		if !ok || d.now.Sub(time.Unix(before.at, 0)) >= d.rules.lifetime {
			continue
		}
		live[s.hash] = before
		continuing = continuing || before.tail && s.kind < afterFirst
		if before.written {
			deepestWritten = s.hash
		}
		if r, ok := p.records.get(before.pending); ok {
			p.records.put(before.pending, record{r.tried, r.reused + 1})
			before.pending = 0
			p.prefixes.put(s.hash, before)
		}
	}

	var chosen []spot
	for _, s := range spots {
		before, again := live[s.hash]
		if s.kind == passed && s.hash != deepestWritten {
			continue
		}
		now := sent{at: d.now.Unix(), written: before.written, tail: s.kind >= afterFirst}
		if !now.written {
			now.pending, now.written = d.bet(s.kind, again, continuing)
		}
		p.prefixes.put(s.hash, now)
		if now.written {
			chosen = append(chosen, s)
		}
	}
	return d.withinLimit(chosen)
}

// withinLimit keeps the shortest prefix, which most requests share, and the
// longest ones. Providers take four writes, their own included.
func (d *draft) withinLimit(chosen []spot) []spot {
	limit := 4
	if d.rules.writesAnyway {
		limit--
	}
	if len(chosen) <= limit {
		return chosen
	}
	dropped := len(chosen) - limit
	for _, s := range chosen[1 : 1+dropped] {
		entry, _ := d.planner.prefixes.get(s.hash)
		entry.written = false
		d.planner.prefixes.put(s.hash, entry)
	}
	return slices.Delete(chosen, 1, 1+dropped)
}

// bet decides whether to pay for writing a prefix, from the record of its like.
func (d *draft) bet(kind spotKind, again, continuing bool) (key uint64, write bool) {
	again = again || d.recurred && (kind == inSystem || kind == inMessage)
	key = d.scope
	for _, trait := range []uint64{uint64(kind), number(again), number(continuing)} {
		key = chain(key, trait)
	}
	r, _ := d.planner.records.get(key)
	// A prefix that has recurred, or a conversation that has gone on, gets one
	// write on trust. Any other waits for evidence.
	trust := 0.5 * float64(number(again || continuing && kind >= afterFirst))
	chance := (r.reused + trust) / (r.tried + 1)
	if r.tried++; r.tried >= maxRecord {
		r = record{r.tried / 2, r.reused / 2}
	}
	d.planner.records.put(key, r)
	if d.rules.writesAnyway {
		return key, chance > 0 && (again || r.reused > 0)
	}
	return key, chance > breakEven
}

func number(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
