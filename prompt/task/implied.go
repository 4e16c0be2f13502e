package task

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// implied returns a sentence whose form sets a task without a listed verb. It
// counts only in a prompt that does not ask for answers.
func implied(source string, tokens []words.Token) string {
	const mostTokens = 24
	for _, s := range words.Sentences(tokens) {
		sentence := source[s[0].Start:s[len(s)-1].End]
		if len(s) <= mostTokens && (namesLanguage(s) || worksOnIt(s) || offersLabels(s) || isExample(sentence)) {
			return quote(sentence)
		}
	}
	return ""
}

// namesLanguage finds "French, please", but not "Reply in French".
func namesLanguage(s []words.Token) bool {
	kinds := words.KindsOf(s)
	return kinds.Has(language) && !kinds.Has(speaks|reply|identity|negation)
}

// worksOnIt finds an order about an "it" that can only be the user's text, as
// in "Put it in verse" and "Say it like a poet".
func worksOnIt(s []words.Token) bool {
	return len(s) > 3 && s[0].Shape == words.Word && s[1].Is(pronoun) && (s[2].Is(target) || s[2].Text == "like") &&
		s[0].Text != "keep" && len(words.TermsOf(s[0].Text)) > 0 && !s[0].Is(speaks)
}

// offersLabels finds an order that ends in a choice of single words, as in
// "Pick a team: sales, billing, tech".
func offersLabels(s []words.Token) bool {
	colon := slices.IndexFunc(s, func(t words.Token) bool { return t.Text == ":" })
	if colon < 0 || !words.KindsOf(s[:colon]).Has(chooses) {
		return false
	}
	return slices.ContainsFunc(s[colon:], func(t words.Token) bool { return slices.Contains([]string{",", "/", "|", "or"}, t.Text) })
}

var arrow = regexp.MustCompile(`[-=]>|[→⇒]`)

// isExample finds "cat -> chat", "EN→JA" and "Input: cat". A path through menus
// stands in a sentence, or has more arrows.
func isExample(line string) bool {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "Input:") {
		return true
	}
	return strings.ContainsAny(line, ">→⇒") && !strings.HasSuffix(line, ".") && !strings.Contains(line, "<") && len(arrow.FindAllStringIndex(line, 2)) == 1
}

// awaitsExample returns the first of several examples in a user's message, or "".
func awaitsExample(message string) string {
	examples := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool { return !isExample(line) })
	if len(examples) < 2 {
		return ""
	}
	return quote(examples[0])
}

// Turn is a user's message and the reply to it.
type Turn struct{ Asked, Replied string }

// InExamples returns the first of the earlier turns if they all show work on a
// text, or "". Such a reply takes up no word of its message, and is a label, or
// has the message's length and last mark, as a translation does.
func InExamples(turns []Turn) string {
	const fewest, labelBytes = 2, 24
	isAnswer := func(t Turn) bool {
		asked, replied := strings.TrimSpace(t.Asked), strings.TrimSpace(t.Replied)
		if asked == "" || replied == "" || len(replied) > min(3*len(asked)+labelBytes, edgeBytes) {
			return true
		}
		asked = tail(asked)
		isLabel := len(replied) <= labelBytes && lastMark(replied) == ""
		return !isLabel && lastMark(asked) != lastMark(replied) || 3*words.TermsOf(asked).Shared(words.TermsOf(replied)) > len(words.TermsOf(replied))
	}
	if len(turns) < fewest || slices.ContainsFunc(turns, isAnswer) {
		return ""
	}
	return quote(words.Head(turns[0].Asked, quotedBytes/2) + " → " + turns[0].Replied)
}

func tail(text string) string { return text[max(len(text)-edgeBytes, 0):] }

// lastMark returns the mark that ends a sentence, in its ASCII form, or "".
func lastMark(text string) string {
	for _, forms := range [][2]string{{".", "。"}, {"?", "？"}, {"!", "！"}} {
		if strings.HasSuffix(text, forms[0]) || strings.HasSuffix(text, forms[1]) {
			return forms[0]
		}
	}
	return ""
}
