package match

import (
	"slices"
	"strings"
)

// Known is an analysed stored entry. It is immutable.
type Known struct {
	question *Question
	answer   sketch
	echoed   []term // the words of the question that the answer repeats
	// shareable is false for an answer that other questions cannot vouch for.
	shareable bool
}

// NewKnown analyses a stored question and its answer. It reads only the start
// of a long answer.
func NewKnown(question, answer string) *Known {
	k := &Known{question: NewQuestion(question), answer: newSketch(answer)}
	for _, t := range k.question.terms {
		if t.counts() && k.answer.words.has(t.key) {
			k.echoed = append(k.echoed, t)
		}
	}
	own := len(k.answer.words) - len(k.echoed)
	k.shareable = k.question.words != "" && k.answer.prose && k.answer.language == k.question.language &&
		own >= fewestOwnWords && own*2 >= len(k.answer.words)
	return k
}

// fewestOwnWords is what an answer must add to its question to be more than a
// label, or a copy of the question.
const fewestOwnWords = 4

// sketch is what is kept of an answer.
type sketch struct {
	language *language
	words    set // every term that counts
	pairs    set // neighbouring terms, outside boilerplate
	gist     set // terms outside boilerplate
	facts    set // numbers and other literals
	names    set
	denied   set // the words that a negation governs
	negated  bool
	verdict  uint64 // the yes or no that opens it, or 0
	grave    bool   // it speaks of health, safety or law
	partial  bool   // the answer goes on
	prose    bool   // not a refusal, nor code or structured data
}

// sketchBytes is how much of an answer is read. Answers come to the point early.
const sketchBytes = 600

func newSketch(answer string) sketch {
	answer = strings.TrimSpace(answer)
	r := newReader()
	defer r.release()
	atoms := r.scan(head(answer, sketchBytes), false)
	l := detect(atoms)
	atoms = r.respell(l, atoms)
	s := sketch{language: l, partial: len(answer) > sketchBytes}
	s.prose = answer != "" && !strings.ContainsRune("{[<`", rune(answer[0])) && !strings.Contains(head(answer, sketchBytes), "```")
	if c, length := l.cues.longest(atoms); length > 0 && *c&cueVerdict != 0 &&
		(length > 1 || length == len(atoms) || atoms[1].shape == stop || atoms[1].shape == symbol) {
		s.verdict = atoms[0].hash
	}

	h := &r.hashes
	h.reset()
	for first := true; len(atoms) > 0; first = false {
		sentence := atoms[:sentenceLength(atoms)]
		atoms = atoms[len(sentence):]
		cues, terms := l.cuesIn(sentence), r.termsOf(l, sentence)
		negated := slices.ContainsFunc(terms, func(t term) bool { return t.class == negation })
		boilerplate := cues&cueBoilerplate != 0
		s.prose = s.prose && cues&cueRefusal == 0 && (!first || !negated || cues&cueLack == 0)
		s.grave = s.grave || cues&cueCaution != 0
		s.negated = s.negated || negated && !boilerplate
		h.add(terms, boilerplate)
		if negated && !boilerplate {
			h.addDenied(l, terms)
		}
	}
	s.words, s.pairs, s.gist, s.facts, s.names = newSet(h.words), newSet(h.pairs), newSet(h.gist), newSet(h.facts), newSet(h.names)
	s.denied = newSet(h.denied)
	return s
}

// hashes gathers the sets of a sketch.
type hashes struct{ words, pairs, gist, facts, names, denied []uint32 }

func (h *hashes) reset() {
	*h = hashes{h.words[:0], h.pairs[:0], h.gist[:0], h.facts[:0], h.names[:0], h.denied[:0]}
}

func (h *hashes) add(sentence []term, boilerplate bool) {
	var last uint64
	for _, t := range sentence {
		if !t.counts() || t.class == literal && !strings.ContainsFunc(t.text, isAlphanumeric) {
			continue
		}
		key := uint32(t.key)
		h.words = append(h.words, key)
		if boilerplate {
			continue
		}
		h.pairs, last = append(h.pairs, uint32(last*31+t.key)), t.key
		if t.isSpecific() {
			h.gist = append(h.gist, key)
		}
		if t.class == literal {
			h.facts = append(h.facts, key)
		} else if isDetail(t) || isName(t) {
			h.names = append(h.names, key)
		}
	}
}

func isAlphanumeric(r rune) bool { return isWordRune(r) || isHan(r) }

func sentenceLength(atoms []atom) int {
	for i, a := range atoms {
		if a.shape == stop && strings.ContainsAny(a.text, ".!?。\n") {
			return i + 1
		}
	}
	return len(atoms)
}

// addDenied gathers the words of a sentence that are negated.
func (h *hashes) addDenied(l *language, sentence []term) {
	q := Question{language: l, terms: sentence}
	q.bind()
	for _, t := range q.terms {
		if t.counts() && t.marks&markNegated != 0 {
			h.denied = append(h.denied, uint32(t.key))
		}
	}
}
