package budget

import (
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// unlimited leaves room for arithmetic.
const unlimited = math.MaxInt32 / 2

func orUnlimited(limit int) int {
	if limit == 0 {
		return unlimited
	}
	return limit
}

// size measures a stretch of history.
type size struct{ tokens, messages int }

func (s size) within(limit size) bool {
	return s.tokens <= limit.tokens && s.messages <= limit.messages
}

// history is the earlier turns of a conversation. It is only ever cut between
// turns, which keeps tool calls with their results.
type history struct {
	messages []llm.Message
	// before[i] is the size of all that precedes turn i. The last one is the
	// size of the whole. The tokens of directives are not counted.
	before []size
	// directives are the messages that no cut removes, and directivesBefore[i]
	// of them precede turn i.
	directives       []llm.Message
	directivesBefore []int
}

// newHistory measures messages. earlier holds the directives that outlasted
// earlier cuts. A preamble counts as one if it has no more tokens than room.
func newHistory(earlier, messages []llm.Message, counter Counter, room int) history {
	h := history{messages: messages, before: []size{{}}, directives: slices.Clip(earlier), directivesBefore: []int{len(earlier)}}
	start, tokens := 0, 0
	for end := 1; end <= len(messages); end++ {
		if end < len(messages) && !OpensTurn(messages[end]) {
			continue
		}
		kept := directives(messages[start:end], h.directives)
		if room > 0 {
			asks := slices.ContainsFunc(messages[start:end], isAnswer) || end < len(messages) && !messages[end].Has(llm.Text)
			opening := preamble(messages[start], asks)
			if n := counter.messages(opening); n <= room && len(kept) < end-start {
				kept, room = append(opening, kept...), room-n
			}
			if asks {
				room = 0
			}
		}
		h.directives = append(h.directives, kept...)
		tokens += counter.messages(messages[start:end]) - counter.messages(withoutPassages(kept))
		h.before, h.directivesBefore = append(h.before, size{tokens, end}), append(h.directivesBefore, len(h.directives))
		start = end
	}
	return h
}

// outlasting returns the directives that a cut before that turn leaves.
func (h history) outlasting(turn int) []llm.Message { return h.directives[:h.directivesBefore[turn]] }

// OpensTurn reports whether a person wrote m, so that history may be cut just
// before it.
func OpensTurn(m llm.Message) bool { return m.Role == llm.User && !m.Has(llm.ToolResult) }

func isAnswer(m llm.Message) bool { return m.Role == llm.Assistant }

func (h history) turns() int { return len(h.before) - 1 }

func (h history) size(from, to int) size {
	return size{h.before[to].tokens - h.before[from].tokens, h.before[to].messages - h.before[from].messages}
}

func (h history) slice(from, to int) []llm.Message {
	return h.messages[h.before[from].messages:h.before[to].messages]
}

// allowance says when history is cut, and how far.
type allowance struct {
	whole size // what history may reach before its first cut
	rest  size // and after it, beside the summary
	keep  size // what a cut leaves
}

// cuts replays the conversation from its start and returns every cut made on
// the way, each as the first turn that it keeps. A later turn never changes an
// earlier cut, so the prompt's prefix holds still without any stored state.
func (h history) cuts(a allowance, alreadyCut bool) (cuts []int) {
	start, limit := 0, a.whole
	if alreadyCut {
		limit = a.rest
	}
	for end := 1; end <= h.turns(); end++ {
		if h.size(start, end).within(limit) {
			continue
		}
		limit = a.rest
		for start < end && !h.size(start, end).within(a.keep) {
			start++
		}
		// The question most likely refers to the turn before it.
		if start == end && a.keep != (size{}) && h.size(end-1, end).within(limit) {
			start--
		}
		cuts = append(cuts, start)
	}
	return cuts
}
