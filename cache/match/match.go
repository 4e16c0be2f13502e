// Package match decides whether a stored answer may serve a new question.
// It is made of pure functions; docs/matching.md explains the method.
package match

import (
	"slices"
	"strings"
	"unicode"
)

// IsEnglish reports whether text suits the English embedder.
func IsEnglish(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) })
}

// Split finds the question in a message. Two messages may share an answer only
// if their rests are byte-equal. If ok is false, only exact matches are safe.
func Split(message string) (question, rest string, ok bool) {
	if len(message) > 400 {
		return "", "", false
	}
	return message, "", true
}

// InstructionsTreatTextAsData reports whether a system prompt asks for work on
// the user's text, such as translating it, and not for an answer to it.
func InstructionsTreatTextAsData(system string) bool { return MessageTreatsTextAsData(system) }

// MessageTreatsTextAsData reports the same of the whole user message.
func MessageTreatsTextAsData(message string) bool {
	return slices.ContainsFunc(words(message), func(w string) bool {
		return slices.Contains([]string{"classify", "extract", "translate", "rewrite"}, w)
	})
}

func words(text string) []string {
	return strings.Fields(strings.TrimRight(strings.ToLower(text), "?.! "))
}

// Question is an analysed question. It is immutable.
type Question struct{ words string }

// NewQuestion analyses the question that Split found.
func NewQuestion(text string) *Question { return &Question{strings.Join(words(text), " ")} }

// Words returns a key that two questions share only if one may serve the other
// on its words alone. It is empty where that is never safe.
func (q *Question) Words() string { return q.words }

// Known is an analysed stored entry. It is immutable.
type Known struct{ question *Question }

// NewKnown analyses a stored question and its answer.
func NewKnown(question, _ string) *Known { return &Known{NewQuestion(question)} }

// MaxNeighbours is how many neighbours Decide reads.
const MaxNeighbours = 16

// Neighbour is a stored entry near the question.
type Neighbour struct {
	Known      *Known
	Similarity float64
}

// Decision says whether to serve a stored answer, and why.
type Decision struct {
	Serve      bool
	Candidate  int // index of the neighbour served or refused; -1 if none
	Similarity float64
	Support    float64
	Agreeing   int
	Reason     Reason
}

// Decide picks the neighbour that may serve q, if any. Neighbours come nearest first.
func Decide(q *Question, neighbours []Neighbour, p Params) Decision {
	for i, n := range neighbours {
		if d := DecideByWords(q, n.Known); d.Serve && n.Similarity >= p.Floor {
			d.Candidate, d.Similarity = i, n.Similarity
			return d
		}
	}
	return Decision{Candidate: -1, Reason: TooFar}
}

// DecideByWords decides without a vector, for an entry with the same Words as q.
func DecideByWords(q *Question, k *Known) Decision {
	if q.words == "" || q.words != k.question.words {
		return Decision{Reason: TooFar}
	}
	return Decision{Serve: true, Similarity: 1, Reason: SameWords}
}

// Reason names the rule that served, or the guard that vetoed.
type Reason string

// The reasons for a decision.
const (
	SameWords Reason = "same_words"
	TooFar    Reason = "too_far"
)

// Reasons lists every Reason.
func Reasons() []Reason { return []Reason{SameWords, TooFar} }

// Explain returns the reason as a sentence.
func (r Reason) Explain() string {
	if r == SameWords {
		return "Both questions have the same words."
	}
	return "No stored question is near enough."
}

// Disagreement is the Agreement below which two answers clearly disagree.
const Disagreement = 0.1

// Agreement says how alike two answers are, from 0 to 1.
func Agreement(a, b string) float64 {
	x, y := words(a), words(b)
	shared := 0
	for _, w := range x {
		if slices.Contains(y, w) {
			shared++
		}
	}
	return float64(shared) / float64(max(len(x), len(y), 1))
}
