package admin

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// labelTokens is how far back a value's label reaches: three words with their spaces.
const labelTokens = 6

var (
	wordOrSign = regexp.MustCompile(`\w+|\W`)
	wholeWord  = regexp.MustCompile(`^\w+$`)
)

// patternFor returns a regular expression for the figures and ids that differ
// between examples of one line, each behind its label. The label is literal, so
// the pattern removes no other text. It is "" if words differ too.
func patternFor(examples []string) string {
	if len(examples) < 2 {
		return ""
	}
	tokens, classes := wordOrSign.FindAllString(examples[0], -1), classesOf(examples)
	var alternatives []string
	after := 0 // the end of the last value
	for i, class := range classes {
		if class == "" {
			continue
		}
		if gap := strings.Join(tokens[after:i], ""); after > 0 && !strings.ContainsFunc(gap, unicode.IsLetter) && !strings.Contains(gap, "'") {
			alternatives[len(alternatives)-1] += regexp.QuoteMeta(gap) + class
		} else if label := labelOf(tokens[after:i]); label != "" {
			alternatives = append(alternatives, regexp.QuoteMeta(label)+class)
		} else {
			return ""
		}
		after = i + 1
	}
	return strings.Join(alternatives, "|")
}

// matchesBeyond reports whether a pattern matches more of a request's context
// than its changes.
func matchesBeyond(pattern string, req *llm.Request, changes []change) bool {
	expression, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return err != nil
	}
	extra := 0
	for _, message := range req.Messages[:max(len(req.Messages)-1, 0)] {
		for _, part := range message.Parts {
			if part.Kind == llm.Text {
				extra += len(expression.FindAllStringIndex(part.Text(), -1))
			}
		}
	}
	for _, ch := range changes {
		extra -= len(expression.FindAllStringIndex(ch.text, -1))
	}
	return extra > 0
}

// classesOf returns the expression for each token that changes, and "" for the
// others. All of a clock counts as changing. It is nil if no expression is safe.
func classesOf(examples []string) (classes []string) {
	var rows [][]string
	for _, example := range examples {
		if rows = append(rows, wordOrSign.FindAllString(example, -1)); len(rows[len(rows)-1]) != len(rows[0]) {
			return nil
		}
	}
	_, clocks := volatile.Mask(examples[0], volatile.Clock)
	offset := 0
	for i, token := range rows[0] {
		all, changes := "", false
		for _, row := range rows {
			all, changes = all+row[i], changes || row[i] != token
		}
		inClock := wholeWord.MatchString(token) && slices.ContainsFunc(clocks, func(v volatile.Value) bool {
			start := strings.Index(examples[0], v.Text)
			return start <= offset && offset < start+len(v.Text)
		})
		switch offset += len(token); {
		case !changes && !inClock:
			classes = append(classes, "")
		case strings.Trim(all, "0123456789") == "":
			classes = append(classes, `\d+`)
		case wholeWord.MatchString(all) && (inClock || strings.ContainsFunc(all, unicode.IsDigit)):
			classes = append(classes, `\w+`)
		default:
			return nil
		}
	}
	return classes
}

// labelOf returns the last words of the tokens, within their clause, or "".
func labelOf(tokens []string) (label string) {
	for n := 1; n <= len(tokens); n++ {
		token, hasWord := tokens[len(tokens)-n], strings.ContainsFunc(label, unicode.IsLetter)
		if token == "'" || hasWord && (n > labelTokens || strings.ContainsAny(token, "|,;.!?。、")) {
			break
		}
		label = token + label
	}
	if !strings.ContainsFunc(label, unicode.IsLetter) {
		return ""
	}
	return strings.TrimLeft(label, " ")
}
