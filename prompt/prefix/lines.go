package prefix

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The functions here read the form of one line, trimmed of white space.

const maxLabelBytes = 60

var (
	headingMarks = [][2]string{{"**", "**"}, {"【", "】"}, {"[", "]"}, {"==", "=="}, {"--", "--"}, {"■", ""}}
	fenceMarks   = []string{"```", "~~~", `"""`, "'''"}
)

// opensWithWord is a quick test for most lines of prose, which are no heading,
// rule or item.
func opensWithWord(line string) bool {
	if len(line) < 3 {
		return false
	}
	if line[0] >= utf8.RuneSelf {
		first, _ := utf8.DecodeRuneInString(line)
		return isKanaOrHan(first)
	}
	return inWord(line[0]) && 'a' <= line[1] && line[1] <= 'z'
}

func isKanaOrHan(r rune) bool { return 'ぁ' <= r && r <= 'ヺ' || '一' <= r && r <= '鿿' }

// isHeading knows Markdown's headings and the usual stand-ins for them.
func isHeading(line string) bool {
	if marks := len(line) - len(strings.TrimLeft(line, "#")); marks > 0 {
		return marks < len(line) && (line[marks] == ' ' || line[marks] >= utf8.RuneSelf)
	}
	if len(line) > maxLabelBytes {
		return false
	}
	for _, pair := range headingMarks {
		if strings.HasPrefix(line, pair[0]) && strings.HasSuffix(line, pair[1]) {
			return !isRule(line) && stampOf(line) == noStamp
		}
	}
	return !strings.ContainsFunc(line, func(r rune) bool { return r != ' ' && !unicode.IsUpper(r) })
}

// isRule reports whether the line is a divider, or the underline of a heading.
func isRule(line string) bool {
	return len(line) >= 3 && strings.Trim(line, "-=_*#") == ""
}

// isItem reports whether the line belongs to a list, a table or a quotation.
func isItem(line string) bool {
	first, size := utf8.DecodeRuneInString(line)
	switch {
	case strings.ContainsRune("|>•・●◦▪–", first), '①' <= first && first <= '⑳':
		return true
	case strings.ContainsRune("-*+", first):
		return strings.HasPrefix(line[size:], " ")
	}
	number := strings.TrimLeft(line, "([（")
	rest := strings.TrimLeftFunc(number, unicode.IsDigit)
	if len(rest) == len(number) && len(number) > 1 && number[0] < utf8.RuneSelf {
		rest = number[1:] // "a)"
	}
	mark, size := utf8.DecodeRuneInString(rest)
	spaced := strings.HasPrefix(rest[size:], " ") || len(rest) > size && rest[size] >= utf8.RuneSelf
	return len(rest) < len(number) && spaced && strings.ContainsRune(".)]．）、", mark)
}

// fenceAfter returns the fence that is open after line, given the one before.
func fenceAfter(open, line string) string {
	if open == `"""` || open == "'''" {
		if strings.Count(line, open)%2 == 1 {
			return ""
		}
		return open
	}
	if open != "" {
		if strings.HasPrefix(line, open) && strings.Trim(line, open[:1]) == "" {
			return ""
		}
		return open
	}
	for _, mark := range fenceMarks {
		if at := strings.Index(line, mark); at >= 0 {
			rest := strings.TrimLeft(line[at:], mark[:1])
			if strings.Contains(rest, mark) {
				continue
			}
			if mark[0] == '"' || mark[0] == '\'' {
				return mark
			}
			return line[at : len(line)-len(rest)]
		}
	}
	return ""
}

// leadsIn reports whether the line needs a sequel, as after a colon.
func leadsIn(line string) bool {
	switch last, size := utf8.DecodeLastRuneInString(line); last {
	case '*', '_':
		return leadsIn(strings.TrimRight(line[:len(line)-size], "*_"))
	case ':', '：', ',', '、', '，', ';', '=', '→', '↓':
		return true
	}
	return false
}

func endsSentence(line string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(line, `*_"')”」`))
	return strings.ContainsRune(".!?。！？؟।", last)
}

func hasQuestionMark(text string) bool { return strings.ContainsAny(text, "?？؟") }

// labelOf returns the words that name a block: those of its heading, of its
// opening tag, or before a colon. Digits are dropped, so that "Example 1" and
// "Example 2" have the same label.
func labelOf(text string) string {
	line := firstLine(text[:min(len(text), 2*maxLabelBytes)])
	if line == "" {
		return ""
	}
	end := strings.IndexAny(line, ":：")
	if line[0] == '<' {
		end = strings.IndexAny(line, " >")
	} else if end < 0 && isHeading(line) {
		end = len(line)
	}
	if end < 0 || end > maxLabelBytes {
		return ""
	}
	label := strings.FieldsFunc(strings.ToLower(line[:end]), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
	if len(label) > 4 {
		return ""
	}
	return strings.Join(label, " ")
}

// firstLine cuts a line that is longer than any stamp or label.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text[:min(len(text), 2*maxStampBytes)], "\n")
	return strings.TrimSpace(line)
}
