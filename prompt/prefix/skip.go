package prefix

import (
	"bytes"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// Most large text needs no change, and came before. It is known again by a hash
// of its undecoded bytes, and forwarded unread. A wrong match can only forgo a
// move.

// skipKeys identify a zone after a tenant's prompt so far.
type skipKeys struct {
	whole uint64
	// document stands for all but the last line of a user's message, which is
	// often a new question. It is 0 where that does not apply.
	document uint64
}

// documentState says how the texts that began with a document were planned.
type documentState uint8

const (
	unseen documentState = iota
	leftOnce
	leftTwice // the second had the first to learn from, so the rest will be left too
	changed
)

func (d *draft) skipKeys(group []llm.Message, before, content uint64) skipKeys {
	setting := hashText(d.source.Format.Name()) + number(d.source.SignedReasoning)
	keys := skipKeys{whole: chain(content, setting)}
	if group[0].Role != llm.User || d.source.SignedReasoning || sizeOf(group...) < 4*maxQuestionBytes {
		return keys
	}
	parts := group[0].Parts
	keys.document = chain(before, setting)
	for i, part := range parts {
		if i == len(parts)-1 {
			from := max(0, len(part.Literal)-maxQuestionBytes)
			part.Literal = part.Literal[:from+max(0, bytes.LastIndex(part.Literal[from:], []byte(`\n`)))]
		}
		keys.document = chain(keys.document, hashPart(llm.User, part))
	}
	return keys
}

// skips reports whether the zone is known to need no change, and returns the
// context after it.
func (p *Planner) skips(keys skipKeys, content uint64) (context uint64, skip bool) {
	if p.explaining {
		return 0, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if context, ok := p.unchanged.get(keys.whole); ok {
		return context, true
	}
	state, _ := p.documents.get(keys.document)
	return content, state == leftTwice
}

func (p *Planner) noteOutcome(keys skipKeys, s section, context uint64) {
	// Whether a stamp goes behind the history depends on that history too.
	mayGoLate := p.options.BehindHistory && slices.ContainsFunc(s.blocks, block.isStamp)
	left := !s.moved() && len(s.layout.cuts) == 0 && !mayGoLate
	held := slices.ContainsFunc(s.notes, func(reason string) bool { return reason != "" })

	p.mu.Lock()
	defer p.mu.Unlock()
	if left {
		p.unchanged.put(keys.whole, context)
	}
	if keys.document == 0 {
		return
	}
	// Text that one question held in place may move with the next.
	if state, _ := p.documents.get(keys.document); !left || held {
		p.documents.put(keys.document, changed)
	} else if state < leftTwice {
		p.documents.put(keys.document, state+1)
	}
}
