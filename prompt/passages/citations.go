package passages

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// citations finds "[2]", "(1, 3)" and "source 2" in an answer. byPlace is set
// for "the second document".
func citations(answer []words.Token) (numbers map[int]bool, byPlace bool) {
	numbers = map[int]bool{}
	citing := false
	for i, t := range answer {
		switch {
		case t.Is(retrieved):
			citing = true
			byPlace = byPlace || i > 0 && answer[i-1].Is(ordinal) || i+1 < len(answer) && answer[i+1].Is(ordinal)
		case t.Shape == words.Mark && strings.Contains("[(【（［^#", t.Text):
			citing = true
		case t.Shape == words.Mark && strings.Contains("¹²³⁴⁵⁶⁷⁸⁹①②③④⑤", t.Text):
			byPlace = true
		case t.Shape == words.Number && citing:
			// "(2 days)" cites nothing.
			if i > 0 && answer[i-1].Text == "(" && i+1 < len(answer) && answer[i+1].Shape != words.Mark {
				continue
			}
			for digits := range strings.FieldsFuncSeq(width.Narrow.String(t.Text), func(r rune) bool { return r < '0' || r > '9' }) {
				number, _ := strconv.Atoi(digits)
				numbers[number] = true
			}
		case !slices.Contains([]string{",", "#", ":", "-", "&", "and", "id", "no"}, t.Text):
			citing = false
		}
	}
	return numbers, byPlace
}

var aside = regexp.MustCompile(`[\[(（［【{〔]([^\])）］】}〕\n]{1,16})[\])）］】}〕]`)

// mayCite finds a citation in a form that citations cannot read: a few letters
// in brackets, or a passage that is singled out, as in "the opening excerpt".
// Words that the passages hold themselves are no citation.
func (l *List) mayCite(answer string, said []words.Token) bool {
	const mostRead = 16
	var labels []string
	for _, found := range aside.FindAllStringSubmatch(answer, mostRead) {
		labels = append(labels, found[1])
	}
	for i, t := range said {
		if !t.Is(retrieved) || len(labels) >= 2*mostRead {
			continue
		}
		general := i > 0 && (said[i-1].Is(qualifier) || said[i-1].Shape == words.Word && len(words.TermsOf(said[i-1].Text)) == 0)
		if !general || i+1 < len(said) && said[i+1].Capital {
			labels = append(labels, answer[t.Start:t.End])
		}
	}
	return slices.ContainsFunc(labels, func(label string) bool {
		const longestLetters = 3 // "A" and "III" stand in any text
		return len(label) <= longestLetters || !slices.ContainsFunc(l.Passages, func(p Passage) bool {
			return strings.Contains(p.Body, label) || strings.Contains(p.Heading, label)
		})
	})
}
