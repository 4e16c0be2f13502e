package match

import (
	"slices"
	"strings"
)

// guards are the differences that rule a stored entry out, whatever the verifier
// and the neighbours say. Every way to a hit passes all of them.
var guards = []struct {
	reason  Reason
	objects func(asked *Question, stored *Known) bool
}{
	{ExactOnly, func(q *Question, k *Known) bool { return q.words == "" || k.question.words == "" }},
	{OtherLanguage, func(q *Question, k *Known) bool { return q.language != k.question.language }},
	{Literal, func(q *Question, k *Known) bool {
		return !slices.Equal(slices.Sorted(slices.Values(q.literals)), slices.Sorted(slices.Values(k.question.literals)))
	}},
	{Literal, func(q *Question, k *Known) bool {
		return len(q.units) == len(k.question.units) && !slices.EqualFunc(q.units, k.question.units, sameUnit)
	}},
	{Swapped, func(q *Question, k *Known) bool { return !slices.Equal(q.literals, k.question.literals) }},
	{Swapped, func(q *Question, k *Known) bool { return q.direction.opposes(k.question.direction) }},
	{Name, func(q *Question, k *Known) bool {
		return q.namesPlainWordOf(k.question) || k.question.namesPlainWordOf(q)
	}},
	{Polarity, func(q *Question, k *Known) bool { return k.answer.verdict != "" && q.keys.conflicts(k.question.keys) }},
	{Personal, func(q *Question, k *Known) bool {
		return slices.ContainsFunc(k.names, func(name uint32) bool { return !q.keys.has(name) })
	}},
}

// guard returns the reason of the first guard that objects, or "".
func guard(asked *Question, stored *Known) Reason {
	for _, g := range guards {
		if g.objects(asked, stored) {
			return g.reason
		}
	}
	return ""
}

// sameUnit lets "mb" stand for either "Mb" or "MB", which differ.
func sameUnit(a, b string) bool { return a == b || a == strings.ToLower(b) || b == strings.ToLower(a) }

// namesPlainWordOf reports whether q has a word as a name that other has only
// as a plain word: Polish and polish, US and us, Co and CO. Many people type
// without capitals, so a text without any shows no plain word, except after "a".
func (q *Question) namesPlainWordOf(other *Question) bool {
	for i, name := range q.atoms {
		short := len(name.raw) <= 2 && name.raw != name.text && name.raw != "I"
		if !q.cased || name.shape != letters || !short && !isCapitalised(name.raw) || opensSentence(q.atoms, i) {
			continue
		}
		var plain, alike bool
		for j, a := range other.atoms {
			if a.text == name.text {
				counted := followsArticle(other.atoms, j) && !followsArticle(q.atoms, i)
				plain = plain || a.raw == a.text && (other.cased || counted) || short && other.cased
				alike = alike || a.raw == name.raw || opensSentence(other.atoms, j)
			}
		}
		if plain && !alike && q.language != "de" { // German gives every noun a capital
			return true
		}
	}
	return false
}

func followsArticle(atoms []atom, i int) bool {
	return i > 0 && (atoms[i-1].text == "a" || atoms[i-1].text == "an")
}

// namesIn returns the keys of the question's words that its answer repeats as
// names: "im priya, how do I…" and "Hi Priya!". It reads the whole answer.
func (q *Question) namesIn(answer string) (names set) {
	for _, a := range q.atoms {
		if a.shape == letters && len(a.text) > 2 && !isGrammar(a.text, q.language) && addresses(answer, a.text, q.language == "de") {
			names = append(names, keyOf(a.text))
		}
	}
	return names
}

// addresses reports whether text has word only with a capital, and as a name is
// written: inside a sentence, or before a comma. Where every noun has a capital,
// only a greeting at the very start counts.
func addresses(text, word string, capitalNouns bool) bool {
	const greetingBytes = 12
	first := []rune(word)[0]
	name := strings.ToUpper(string(first)) + strings.TrimPrefix(word, string(first))
	for at := 0; name != word && !strings.Contains(text, " "+word); at += len(name) {
		i := strings.Index(text[at:], name)
		if at += i; i < 0 || capitalNouns && at > greetingBytes {
			break
		}
		before, after := strings.TrimRight(text[:at], " *"), text[at+len(name):]
		inside := before != "" && !strings.ContainsAny(before[len(before)-1:], ".!?:\n")
		if wordLength(after) == 0 && (inside && !capitalNouns || strings.HasPrefix(after, ",") || strings.HasPrefix(after, "!")) {
			return true
		}
	}
	return false
}
