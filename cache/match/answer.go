package match

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// Known is an analysed stored entry. It is immutable.
type Known struct {
	question *Question
	answer   sketch
	// echoed are the words of the question that the answer repeats, and names
	// those that it repeats as names.
	echoed, names set
	// shareable is false for an answer that other questions cannot vouch for.
	shareable bool
	result    bool
}

// fewestOwnWords is what an answer must add to its question to be more than a
// label, or a copy of the question.
const fewestOwnWords = 4

// NewKnown analyses a stored question and its answer. For a tool call or a
// refusal, the answer is "", which agrees with no other.
func NewKnown(question, answer string) *Known {
	k := &Known{question: NewQuestion(question), answer: newSketch(answer)}
	k.names = k.question.namesIn(answer)
	for _, key := range k.question.keys {
		if k.answer.words.has(key) {
			k.echoed = append(k.echoed, key)
		}
	}
	own := len(k.answer.words) - len(k.echoed)
	k.shareable = k.question.words != "" && k.answer.prose && k.answer.language == k.question.language &&
		own >= fewestOwnWords && own*2 >= len(k.answer.words)
	k.result = k.question.words != "" && answer != "" && k.looksLikeResult(strings.TrimSpace(question), strings.TrimSpace(answer))
	return k
}

// IsResult reports whether the answer looks like the result of work on its
// question's text, and not like a reply to it: a label, a translation or a copy.
func (k *Known) IsResult() bool { return k.result }

func (k *Known) looksLikeResult(question, answer string) bool {
	const labelWords, labelBytes, lengthRatio = 2, 40, 3
	q, a := k.question, k.answer
	quotes := len(answer) > len(question) && strings.Contains(answer, question)
	if a.verdict != "" || quotes || len(answer) > max(lengthRatio*len(question), labelBytes) {
		return false
	}
	atoms := scan(answer, false)
	from, to := formOf(scan(question, false)), formOf(atoms)
	inWords := !slices.ContainsFunc(atoms, func(a atom) bool { return a.shape != letters && !strings.Contains(a.text, "_") })
	if inWords && len(atoms) <= labelWords && len(answer) > 2 {
		// A short fact is written as a name is, and nobody states one in reply to a statement.
		first, _ := utf8.DecodeRuneInString(answer)
		if unicode.IsLower(first) || strings.Contains(answer, "_") || from.end == '.' || from.end != '?' && unicode.IsUpper(first) && !isCapitalised(answer) {
			return true
		}
	}
	// The others keep their text's form and about its length, and add no number.
	alike := from.sentences == to.sentences && (from.end == to.end || from.end == 0) &&
		len(answer) <= lengthRatio*len(question) && len(question) <= lengthRatio*len(answer) && a.facts.shared(q.keys) == len(a.facts)
	// What shows no language counts as English, so that takes its grammar to
	// prove, and an accent on a plain word to disprove.
	foreign := a.language != q.language
	if a.language == english {
		foreign = slices.ContainsFunc(atoms, func(w atom) bool {
			accented := w.shape == letters && w.raw == w.text && len(w.text) != utf8.RuneCountInString(w.text)
			return foreign && isGrammar(w.text, english) || accented && 2*len(k.echoed) < len(a.words)
		})
	}
	if foreign {
		return alike && (from.end == to.end || to.end == '?')
	}
	return alike && a.names.shared(q.keys) == len(a.names) && len(k.echoed) > 0 && 4*len(k.echoed) >= 3*max(len(a.words), len(q.keys))
}

// form is how many sentences a text has, and whether it ends as a question (?),
// as a statement (.) or without a mark (0).
type form struct {
	sentences int
	end       rune
}

func formOf(atoms []atom) (f form) {
	for ; len(atoms) > 0; f.sentences++ {
		n := sentenceLength(atoms)
		switch last := atoms[n-1]; {
		case last.shape != stop:
			f.end = 0
		case strings.ContainsAny(last.text, "?؟"):
			f.end = '?'
		default:
			f.end = '.'
		}
		atoms = atoms[n:]
	}
	return f
}

// sketch is what is kept of an answer.
type sketch struct {
	language string
	words    set // the keys of all words that carry content
	gist     set // the same, outside boilerplate
	pairs    set // neighbouring words of the gist
	facts    set // numbers and identifiers
	names    set
	denied   set    // the words of sentences with a negation
	verdict  string // the yes or no that opens it
	prose    bool   // it is not a refusal, nor code or structured data
}

// sketchBytes is how much of an answer is read. Answers come to the point early.
const sketchBytes = 600

func newSketch(answer string) sketch {
	answer = head(strings.TrimSpace(answer), sketchBytes)
	atoms := scan(answer, false)
	s := sketch{language: languageOf(atoms)}
	s.prose = answer != "" && !strings.ContainsRune("{[<`", rune(answer[0])) && !strings.Contains(answer, "```")
	if end := slices.IndexFunc(atoms, func(a atom) bool { return !a.isWord() }); end > 0 && isVerdict(atoms[:end]) {
		s.verdict = spellOut(atoms[:end])
	}
	for first := true; len(atoms) > 0; first = false {
		sentence := atoms[:sentenceLength(atoms)]
		atoms = atoms[len(sentence):]
		cues, keys := cuesIn(sentence), keysOf(sentence, s.language)
		s.prose = s.prose && cues&refusal == 0 && (!first || cues&(negation|lack) != negation|lack)
		if s.words = append(s.words, keys...); cues&boilerplate == 0 {
			s.add(sentence, keys, cues&negation != 0)
		}
	}
	for _, hashes := range []*set{&s.words, &s.gist, &s.pairs, &s.facts, &s.names, &s.denied} {
		*hashes = newSet(*hashes)
	}
	return s
}

func (s *sketch) add(sentence []atom, keys []uint32, negated bool) {
	s.gist = append(s.gist, keys...)
	for i := 1; i < len(keys); i++ {
		s.pairs = append(s.pairs, keys[i-1]*31+keys[i])
	}
	if negated {
		s.denied = append(s.denied, keys...)
	}
	for i, a := range sentence {
		if a.shape == figures || a.shape == code {
			s.facts = append(s.facts, uint32(xxh3.HashString(a.text)))
		} else if i > 0 && isCapitalised(a.raw) && s.language != "de" {
			s.names = append(s.names, keyOf(a.text))
		}
	}
}

func sentenceLength(atoms []atom) int {
	for i, a := range atoms {
		if a.shape == stop && strings.ContainsAny(a.text, ".!?。\n") {
			return i + 1
		}
	}
	return len(atoms)
}

// keysOf returns, in order, the keys of the words that carry content. Chinese
// characters count in overlapping pairs, and hiragana not at all.
func keysOf(atoms []atom, language string) (keys []uint32) {
	isHan := func(i int) bool { return i >= 0 && i < len(atoms) && atoms[i].shape == han }
	for i, a := range atoms {
		switch {
		case a.shape == han && isHan(i+1):
			keys = append(keys, keyOf(a.text+atoms[i+1].text))
		case a.shape == figures || a.shape == code:
			keys = append(keys, uint32(xxh3.HashString(a.text)))
		case a.shape == han && !isHan(i-1), a.shape == katakana, a.shape == letters && len(a.text) > 1 && !isGrammar(a.text, language):
			keys = append(keys, keyOf(a.text))
		}
	}
	return keys
}

// keyOf hashes the start of a word, which most of its forms share: five Latin
// letters, or two Korean syllables.
func keyOf(word string) uint32 {
	const asciiBytes, otherBytes, hangulBytes = 5, 10, 6
	size := asciiBytes
	if word[0] >= 0xea && word[0] <= 0xed {
		size = hangulBytes
	} else if word[0] >= 0xc0 {
		size = otherBytes
	}
	return uint32(xxh3.HashString(head(word, size)))
}
