package budget

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

var retrievedElement = regexp.MustCompile(`(?s)<retrieved(?:\s[^<>]*)?>.*?</retrieved>\n*`)

// emptied stands for a text that was all retrieved: providers refuse a blank one.
const emptied = "(left out)"

// passage is one <retrieved> element.
type passage struct {
	message, part int
	start, end    int // in the part's text
	tokens        int
}

// findPassages returns the passages of messages[from:to], in order.
func findPassages(messages []llm.Message, from, to int, counter Counter) (found []passage) {
	for i := from; i < to; i++ {
		if messages[i].Role != llm.System && messages[i].Role != llm.User {
			continue
		}
		for j, p := range messages[i].Parts {
			if p.Kind != llm.Text || !bytes.Contains(p.Literal, []byte("retrieved")) {
				continue
			}
			text, left := p.Text(), counter.part(p)
			for _, span := range retrievedElement.FindAllStringIndex(text, -1) {
				tokens := min(counter.Text(text[span[0]:span[1]]), left)
				left -= tokens
				found = append(found, passage{i, j, span[0], span[1], tokens})
			}
		}
	}
	return found
}

func passageTokens(passages []passage) (n int) {
	for _, p := range passages {
		n += p.tokens
	}
	return n
}

// removePassages edits messages, which must be the caller's own copy.
func removePassages(messages []llm.Message, passages []passage) {
	for len(passages) > 0 {
		first := passages[0]
		m := &messages[first.message]
		text := m.Parts[first.part].Text()
		var kept strings.Builder
		from := 0
		for len(passages) > 0 && passages[0].message == first.message && passages[0].part == first.part {
			kept.WriteString(text[from:passages[0].start])
			from, passages = passages[0].end, passages[1:]
		}
		kept.WriteString(text[from:])
		if strings.TrimSpace(kept.String()) == "" {
			kept.WriteString(emptied)
		}
		if !m.Edited {
			m.Parts, m.Edited = slices.Clone(m.Parts), true
		}
		m.Parts[first.part].Literal = llm.TextPart(kept.String()).Literal
	}
}
