package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// longestQuestion is the most text, in bytes, that is compared by meaning. In
// more than this, the part that matters is too small to move an embedding.
const longestQuestion = 480

// Question is an analysed question. It is immutable.
type Question struct {
	language string
	// atoms leave out the courtesies at either end.
	atoms []atom
	// words is empty for a question that only an equal one can match.
	words string
	// literals are its numbers, identifiers, quotations and signs, in order.
	literals []string
	// units are the short words that follow its numbers, and its lone capitals: 5 kg, type O.
	units []string
	// vocabulary stands for all of its words, and keys for those that carry content.
	vocabulary, keys set
	direction        direction
	// cased says that the writer used both capitals and small letters, so that
	// the case of a word tells something.
	cased bool
	// reading is nil where there is no verifier.
	reading *verifier.Reading
}

// NewQuestion analyses a question.
func NewQuestion(text string) *Question {
	if len(text) > longestQuestion || hasLayout(text) {
		return new(Question)
	}
	all := scan(text, true)
	q := &Question{language: languageOf(all), atoms: slices.Clone(withoutCourtesies(all))}
	q.cased = strings.ContainsFunc(text, unicode.IsLower) &&
		slices.ContainsFunc(all, func(a atom) bool { return a.shape == letters && a.raw != a.text && a.raw != "I" }) &&
		slices.ContainsFunc(all, func(a atom) bool { return a.shape == letters && a.raw == a.text })
	if cuesIn(q.atoms)&mention != 0 || !slices.ContainsFunc(q.atoms, func(a atom) bool { return a.shape != stop && a.shape != symbol }) || isVerdict(q.atoms) {
		return q
	}
	for i, a := range q.atoms {
		if a.shape != stop {
			q.vocabulary = append(q.vocabulary, keyOf(a.text))
		}
		switch {
		case numbers()[a.text] != "":
			q.literals = append(q.literals, numbers()[a.text])
		case a.shape == figures || a.shape == code || a.shape == symbol:
			q.literals = append(q.literals, a.text)
		case len(a.raw) == 1 && a.raw != a.text && a.raw != "I" && !opensSentence(q.atoms, i),
			i > 0 && q.atoms[i-1].shape == figures && a.shape == letters && len(a.raw) <= 3 && (a.text == "am" || !isGrammar(a.text, q.language)):
			q.units = append(q.units, a.raw)
		}
	}
	q.words, q.vocabulary, q.keys = spellOut(q.atoms), newSet(q.vocabulary), newSet(keysOf(q.atoms, q.language))
	q.direction = directionOf(q.atoms, q.language)
	return q
}

// Words returns a key that two questions share if they differ only in case,
// width, punctuation and courtesies, so that DecideByWords is worth asking. It
// is empty where that is never safe.
func (q *Question) Words() string { return q.words }

// isEditOf reports whether q is other with a word or two changed, or with
// anything added.
func (q *Question) isEditOf(other *Question) bool {
	shared := q.vocabulary.shared(other.vocabulary)
	dropped, added := len(other.vocabulary)-shared, len(q.vocabulary)-shared
	return shared >= 3 && (dropped == 0 || dropped <= 1+shared/8 && added <= 2+shared/8)
}

// hasLayout reports whether white space may carry meaning, as in code or a table.
func hasLayout(text string) bool {
	text = strings.TrimSpace(text)
	return strings.Contains(text, "\n ") || strings.Contains(text, "\t") || strings.Contains(text, "```")
}

// isVerdict reports whether atoms are a bare yes or no.
func isVerdict(atoms []atom) bool {
	for kind, n := range phrasesAt(atoms) {
		if kind == verdict && n == len(atoms) {
			return true
		}
	}
	return false
}

// withoutCourtesies trims greetings, thanks and punctuation from both ends.
// Without punctuation beside it, a greeting may be the topic: "hello in French".
func withoutCourtesies(atoms []atom) []atom {
	const fewestWords = 3 // beside a "please" that no punctuation sets off
	isStop := func(i int) bool { return i < 0 || i >= len(atoms) || atoms[i].shape == stop }
	for start := 0; start < len(atoms); start++ {
		for kind, n := range phrasesAt(atoms[start:]) {
			polite := kind&(courtesy|please) != 0 && isStop(start-1) && isStop(start+n) || kind == please && len(atoms)-n >= fewestWords
			if polite && start == 0 {
				return withoutCourtesies(atoms[n:])
			} else if polite && start+n == len(atoms) {
				return withoutCourtesies(atoms[:start])
			}
		}
		if isStop(start) && start == 0 {
			return withoutCourtesies(atoms[1:])
		} else if isStop(start) && start == len(atoms)-1 {
			return withoutCourtesies(atoms[:start])
		}
	}
	return atoms
}

// spellOut joins atoms with tabs, which no question holds. It keeps punctuation
// only after a negation: "no, stop" is not "no stop".
func spellOut(atoms []atom) string {
	var b strings.Builder
	for i, a := range atoms {
		if a.shape != stop {
			b.WriteString(a.text)
		}
		if a.shape != stop || i > 0 && cuesIn(atoms[i-1:i])&negation != 0 {
			b.WriteByte('\t')
		}
	}
	return b.String()
}

// opensSentence reports whether a capital at atoms[i] could be mere grammar.
func opensSentence(atoms []atom, i int) bool {
	return i == 0 || atoms[i-1].shape == stop && atoms[i-1].text != ","
}
