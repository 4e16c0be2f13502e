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
	// maxTried is where a reuseCount is halved, so that it follows the traffic.
	maxTried = 128
	// maxHeadBoundaries bounds what one request of many parts can record.
	maxHeadBoundaries = 8
)

// boundaryKind says what kind of prefix ends at a boundary. Each kind has its
// own count of how often it is sent again.
type boundaryKind uint8

const (
	inHistory   boundaryKind = iota // never written, but read if an earlier turn wrote it
	afterTools                      // the tool definitions
	inSystem                        // the static head of the system prompt
	afterSystem                     // the whole system prompt
	inMessage                       // the static head of a user message
	beforeLast                      // everything before the last message
	afterFirst                      // the whole prompt: of a first turn,
	afterSecond                     // of a second,
	afterLater                      // or of a later one
)

// boundary is a place where a marker can stand.
type boundary struct {
	message, part int // for a tool, message is -1 and part is its index
	hash          uint64
	kind          boundaryKind
}

// sentPrefix is what is known of a prefix that was sent.
type sentPrefix struct {
	at      int64  // Unix time
	counter uint64 // the key of the reuseCount to raise if it is sent again
	written bool   // to the provider's cache
	whole   bool   // it was a whole prompt
}

// reuseCount counts prefixes of one kind, and how many of them came again in
// time. It counts the unmarked too, so it learns without spending anything.
type reuseCount struct{ tried, reused float64 }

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

// boundaries lists the places in req that end a cacheable prefix.
func (d *draft) boundaries(req *llm.Request) []boundary {
	var boundaries []boundary
	hash, size := d.scope, 0
	lastTool := -1
	for i, tool := range req.Tools {
		hash = chain(hash, hashBytes(tool.Raw))
		// A deferred tool is no part of the prefix, and a marker on it is refused.
		if !tool.Source.Get("defer_loading").IsTrue() {
			lastTool, size = i, size+len(tool.Raw)
		}
	}
	if d.canMarkTools() && d.rules.cacheable(size) {
		boundaries = append(boundaries, boundary{-1, lastTool, hash, afterTools})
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
				if heads++; heads > maxHeadBoundaries {
					kind = inHistory
				}
			}
			boundaries = append(boundaries, boundary{m, p, hash, kind})
		}
	}
	return boundaries
}

func (d *draft) kindOf(messages []llm.Message, system, m, p, answers int) boundaryKind {
	ends := p == len(messages[m].Parts)-1
	switch {
	case m == system-1 && ends:
		return afterSystem
	case m < system:
		return inSystem
	case m == len(messages)-1 && ends && !d.rules.writesAnyway:
		return afterFirst + boundaryKind(min(answers, 2))
	case m == len(messages)-2 && ends:
		return beforeLast
	case messages[m].Role == llm.User && !ends:
		return inMessage
	}
	return inHistory
}

// mark puts markers on req where they are expected to repay their premium.
func (d *draft) mark(req *llm.Request) bool {
	chosen := d.choose(d.boundaries(req))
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

// choose returns the boundaries to mark: the longest prefix that the provider
// has, and those worth writing.
func (d *draft) choose(boundaries []boundary) []boundary {
	p := d.planner
	p.mu.Lock()
	defer p.mu.Unlock()

	// live holds the prefixes that the provider would still have.
	live := map[uint64]sentPrefix{}
	var deepestWritten uint64
	continuing := false
	for _, s := range boundaries {
		before, ok := p.prefixes.Get(s.hash)
		if !ok || d.now.Sub(time.Unix(before.at, 0)) >= d.rules.lifetime {
			continue
		}
		live[s.hash] = before
		continuing = continuing || before.whole && s.kind < afterFirst
		if before.written {
			deepestWritten = s.hash
		}
		if r, ok := p.reuse.Get(before.counter); ok {
			p.reuse.Set(before.counter, reuseCount{r.tried, r.reused + 1})
			before.counter = 0
			p.prefixes.Set(s.hash, before)
		}
	}

	var chosen []boundary
	for _, s := range boundaries {
		before, again := live[s.hash]
		if s.kind == inHistory && s.hash != deepestWritten {
			continue
		}
		now := sentPrefix{at: d.now.Unix(), written: before.written, whole: s.kind >= afterFirst}
		if !now.written {
			now.counter, now.written = d.shouldWrite(s.kind, again, continuing)
		}
		p.prefixes.Set(s.hash, now)
		if now.written {
			chosen = append(chosen, s)
		}
	}
	return d.withinLimit(chosen)
}

// withinLimit keeps the shortest prefix, which most requests share, and the
// longest ones. Providers take four writes, their own included.
func (d *draft) withinLimit(chosen []boundary) []boundary {
	limit := 4
	if d.rules.writesAnyway {
		limit--
	}
	if len(chosen) <= limit {
		return chosen
	}
	dropped := len(chosen) - limit
	for _, s := range chosen[1 : 1+dropped] {
		entry, _ := d.planner.prefixes.Get(s.hash)
		entry.written = false
		d.planner.prefixes.Set(s.hash, entry)
	}
	return slices.Delete(chosen, 1, 1+dropped)
}

// shouldWrite decides whether to pay for writing a prefix, by how often prefixes
// like it were sent again. It counts this one, and returns the key of that count.
func (d *draft) shouldWrite(kind boundaryKind, again, continuing bool) (key uint64, write bool) {
	again = again || d.recurred && (kind == inSystem || kind == inMessage)
	key = d.scope
	for _, trait := range []uint64{uint64(kind), number(again), number(continuing)} {
		key = chain(key, trait)
	}
	r, _ := d.planner.reuse.Get(key)
	// A prefix that has recurred, or a conversation that has gone on, is written
	// once before any reuse has been counted. Any other waits for a reuse.
	prior := 0.5 * float64(number(again || continuing && kind >= afterFirst))
	chance := (r.reused + prior) / (r.tried + 1)
	if r.tried++; r.tried >= maxTried {
		r = reuseCount{r.tried / 2, r.reused / 2}
	}
	d.planner.reuse.Set(key, r)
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
