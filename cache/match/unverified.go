package match

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// harmlessFile lists the edits that were common in the training data's
// rewordings, and absent from its near misses. `make train` writes it.
//
//go:embed words/harmless.txt
var harmlessFile string

var harmless = sync.OnceValue(func() []string { return strings.Split(harmlessFile, "\n") })

// decideUnverified stands in for the verifier where no built-in embedder is at
// hand. It serves the nearest entry if only harmless edits part the questions.
func decideUnverified(q *Question, neighbours []Neighbour, p Params) Decision {
	const mostUnmatched = 4 // of a question on the same subject
	nearest := neighbours[0]
	d := Decision{Similarity: nearest.Similarity, Agreeing: 1, Reason: objection(q, nearest), Unmatched: harmfulWords(q, nearest.Known.question)}
	switch {
	case d.Reason != "" && !d.Reason.isAboutAnswer():
	case !(nearest.Similarity >= p.Floor) || len(d.Unmatched) > mostUnmatched:
		d.Reason = TooFar
	case d.Unmatched != nil || p.Lone >= 1:
		d.Reason = ChangedWord
	}
	d.Serve, d.Reason = d.Reason == "", cmp.Or(d.Reason, Rewording)
	return d
}

// harmfulWords returns the words of the edits between two questions that are not
// known to be harmless.
func harmfulWords(a, b *Question) (words []string) {
	for _, edit := range Edits(a, b) {
		if here, anywhere := edit.Keys(); !isHarmless(here) && !isHarmless(anywhere) {
			words = append(words, slices.Concat(edit.ours, edit.theirs)...)
		}
	}
	return words
}

func isHarmless(key string) bool {
	_, found := slices.BinarySearch(harmless(), key)
	return found
}

// Edit is a run of words in which two questions differ.
type Edit struct {
	// before is the word before the run, or "^" at the start.
	before       string
	ours, theirs []string
	atEnd        bool
}

// Keys names the edit in its place, as in "how [can|do]". Another spelling, or
// words added at the end, also get a key for any place, as in "* [yang|yg]". The
// keys are the same whichever question comes first.
func (e Edit) Keys() (here, anywhere string) {
	a, b := strings.Join(e.ours, " "), strings.Join(e.theirs, " ")
	change := " [" + min(a, b) + "|" + max(a, b) + "]"
	switch {
	case a != "" && b != "" && a[0] == b[0]:
		return e.before + change, "*" + change
	case e.atEnd && (a == "" || b == ""):
		return e.before + change + "$", "*" + change + "$"
	default:
		return e.before + change, e.before + change
	}
}

// Edits returns where two questions' words differ.
func Edits(a, b *Question) (edits []Edit) {
	words := func(q *Question) []string { return strings.Split("^\t"+strings.TrimSuffix(q.words, "\t"), "\t") }
	ours, theirs := words(a), words(b)
	for _, d := range lcs.DiffLines(ours, theirs) {
		edits = append(edits, Edit{ours[max(d.Start-1, 0)], ours[d.Start:d.End], theirs[d.ReplStart:d.ReplEnd], d.End == len(ours)})
	}
	return edits
}
