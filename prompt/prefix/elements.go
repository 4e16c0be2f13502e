package prefix

import (
	"slices"
	"strings"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

// elements returns the spans of the XML elements and comments in text, by
// start. One that is never closed ends past the text. A tag inside a sentence
// that nothing closes is a placeholder, as in "Dear <name>,", and is left out.
func elements(text string) []span {
	var spans []span
	unclosed := map[string][]int{}
	for at := 0; ; at++ {
		skip := strings.IndexByte(text[at:], '<')
		if skip < 0 {
			break
		}
		at += skip
		if strings.HasPrefix(text[at:], "<!--") {
			length := strings.Index(text[at:], "-->")
			if length < 0 {
				spans = append(spans, span{at, len(text) + 1})
				break
			}
			spans = append(spans, span{at, at + length + len("-->")})
			at += length
			continue
		}
		name, closing, after := readTag(text[at:])
		switch stack := unclosed[name]; {
		case name == "":
		case !closing:
			unclosed[name] = append(stack, len(spans))
			spans = append(spans, span{at, at})
			if after == "" || after[0] == '\n' || after[0] == '\r' || at == 0 || text[at-1] == '\n' {
				spans[len(spans)-1].end = len(text) + 1
			}
		case len(stack) > 0:
			spans[stack[len(stack)-1]].end = len(text) - len(after)
			unclosed[name] = stack[:len(stack)-1]
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.size() == 0 })
}

// readTag reads the tag that text begins with. The name is empty if there is
// none, or if the tag has no content.
func readTag(text string) (name string, closing bool, after string) {
	end := 1
	for end < len(text) && text[end] != '<' && text[end] != '>' {
		end++
	}
	if end == len(text) || text[end] == '<' || text[end-1] == '/' {
		return "", false, ""
	}
	name, closing = strings.CutPrefix(text[1:end], "/")
	if space := strings.IndexFunc(name, func(r rune) bool { return r <= ' ' }); space >= 0 {
		name = name[:space]
	}
	if name == "" || startsWord[name[0]] == 0 || name == "br" || name == "hr" {
		return "", false, ""
	}
	return name, closing, text[end+1:]
}
