package prefix

import (
	"slices"
	"strings"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

// maxUnclosed bounds the search for the tag that a closing tag matches.
const maxUnclosed = 64

// opening is a tag that has not been closed yet.
type opening struct {
	name  string
	start int
	alone bool // it begins or ends a line
}

// elements returns the spans of the XML elements and comments in text, by
// start. One that is never closed ends past the text. A tag inside a sentence
// that nothing closes is a placeholder, as in "Dear <name>,", and is left out.
func elements(text string) []span {
	var spans []span
	var unclosed []opening
	// enclose adds a span in place of those that it holds or overlaps. One
	// within a line parts nothing, and is left out too.
	enclose := func(s span) {
		for ; len(spans) > 0 && spans[len(spans)-1].end > s.start; spans = spans[:len(spans)-1] {
			s.start = min(s.start, spans[len(spans)-1].start)
		}
		if s.size() > maxLabelBytes || s.end > len(text) || strings.IndexByte(text[s.start:s.end], '\n') >= 0 {
			spans = append(spans, s)
		}
	}
	for at := 0; at < len(text); at++ {
		if text[at] != '<' {
			skip := strings.IndexByte(text[at:], '<')
			if skip < 0 {
				break
			}
			at += skip
		}
		if strings.HasPrefix(text[at:], "<!--") {
			length := strings.Index(text[at:], "-->")
			if length < 0 {
				length = len(text) - at
			}
			enclose(span{at, at + length + len("-->")})
			at += length
			continue
		}
		name, closing, after := readTag(text[at:])
		if name == "" {
			continue
		}
		if !closing {
			alone := after == "" || after[0] == '\n' || after[0] == '\r' || at == 0 || text[at-1] == '\n'
			unclosed = append(unclosed, opening{name, at, alone})
		} else if i := lastOpening(unclosed, name); i >= 0 {
			enclose(span{unclosed[i].start, len(text) - len(after)})
			unclosed = append(unclosed[:i], unclosed[i+1:]...)
		} else if len(unclosed) > maxUnclosed {
			enclose(span{unclosed[0].start, len(text) - len(after)}) // it may close any of them
		}
		at = len(text) - len(after) - 1
	}
	if i := slices.IndexFunc(unclosed, func(o opening) bool { return o.alone }); i >= 0 {
		enclose(span{unclosed[i].start, len(text) + 1})
	}
	return spans
}

func lastOpening(unclosed []opening, name string) int {
	for i := len(unclosed) - 1; i >= max(0, len(unclosed)-maxUnclosed); i-- {
		if unclosed[i].name == name {
			return i
		}
	}
	return -1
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
	for i := range len(name) {
		if name[i] <= ' ' {
			name = name[:i]
			break
		}
	}
	if name == "" || !inWord(name[0]) && name[0] < wideByte || name == "br" || name == "hr" {
		return "", false, ""
	}
	return name, closing, text[end+1:]
}
