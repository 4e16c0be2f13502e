// Package passages finds the retrieved passages in a prompt, and decides
// whether an answer that was given with some may be served with others.
package passages

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// The kinds of phrase. words.txt explains each.
const (
	retrieved words.Kinds = 1 << iota
	qualifier
	forward
	labelsQuestion
	speaker
	section
	order
	imperative
	asker
	metadata
	whole
	ordinal
	unknown
	verdict
	change
	contrast
)

//go:embed words.txt
var listText string

var list = words.NewList(listText, map[string]words.Kinds{
	"retrieved": retrieved, "qualifier": qualifier, "forward": forward, "question": labelsQuestion, "speaker": speaker, "section": section,
	"order": order, "imperative": imperative, "asker": asker, "metadata": metadata, "whole": whole, "ordinal": ordinal, "unknown": unknown, "verdict": verdict, "change": change,
	"contrast": contrast, "idiom": 0,
})

// Passage is one retrieved text, or one paragraph of it.
type Passage struct {
	// Heading is its title or metadata, without its number or score.
	Heading string
	Body    string
	// Number is one more than the number that it is cited by, or 0 if it has none.
	Number int
	// doubtful says that it may be part of the template.
	doubtful bool
	// continues says that it is a further paragraph under the title or number before it.
	continues bool
}

// Digest names the passage wherever it stands in a list.
func (p Passage) Digest() string {
	heading := sha256.Sum256([]byte(p.Heading))
	sum := sha256.Sum256(append(heading[:], p.Body...))
	return hex.EncodeToString(sum[:8])
}

// Excerpt returns the start of the passage, for an operator to know it by.
func (p Passage) Excerpt() string {
	const excerptBytes = 120
	return strings.Join(strings.Fields(words.Head(p.prose(), excerptBytes)), " ")
}

var tag = regexp.MustCompile(`</?[A-Za-z][\w-]*>`)

// prose is the body without the tags of any elements within it.
func (p Passage) prose() string { return tag.ReplaceAllLiteralString(p.Body, "\n") }

// isBinding reports whether the passage is a record, describes the asker or
// instructs the model. Such text can decide an answer without leaving a word in it.
func (p Passage) isBinding() bool {
	name, length := labelOf(p.Body)
	if length > 0 && namesSection(name) && name != "Answer" || isRecord(p.Body) || opensWith(p.Heading, asker) {
		return true
	}
	const mostRead = 3 // a title or a file's name may come first
	read := 0
	for line := range strings.Lines(p.prose()) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if read++; read > mostRead || opensWith(line, asker) || isOrder(line) {
			return read <= mostRead
		}
	}
	return false
}

// announcesChange reports whether the passage opens as a notice does.
func (p Passage) announcesChange() bool {
	return list.In(words.Head(p.Heading, shortBytes) + "\n" + words.Head(p.prose(), shortBytes)).Has(change)
}

// isRecord reports whether text is mostly short fields, as in "Plan: Premium".
func isRecord(text string) bool {
	const fieldBytes, firstFieldBytes = 45, 30
	fields := 0
	for _, mark := range []string{": ", `":`, "=", "：", "</"} {
		fields += strings.Count(text, mark)
	}
	return len(text) < firstFieldBytes+(fields-1)*fieldBytes
}

// opensWith reports whether the first word of text is of one of the kinds.
func opensWith(text string, kinds words.Kinds) bool {
	const openingBytes = 32
	for _, t := range list.Tag(words.Head(text, openingBytes)) {
		if t.Shape != words.Mark {
			return t.Is(kinds)
		}
	}
	return false
}

// isOrder reports whether text speaks to the model. "Answer: …" is an FAQ's.
func isOrder(text string) bool {
	return opensWith(text, order) && !strings.HasPrefix(text, "Answer: ")
}
