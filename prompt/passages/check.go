package passages

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// List is the passages of one request. It keeps what it has worked out about
// them, so one goroutine uses it at a time.
type List struct {
	Passages []Passage

	digests []string
	terms   []words.Terms
	shared  words.Terms
}

// NewList returns the list of those passages.
func NewList(passages []Passage) *List {
	return &List{Passages: passages, digests: make([]string, len(passages)), terms: make([]words.Terms, len(passages))}
}

func (l *List) digest(i int) string {
	if l.digests[i] == "" {
		l.digests[i] = l.Passages[i].Digest()
	}
	return l.digests[i]
}

func (l *List) termsOf(i int) words.Terms {
	if l.terms[i] == nil {
		l.terms[i] = words.TermsOf(l.Passages[i].prose())
		for term, isFact := range words.TermsOf(l.Passages[i].Heading) {
			if !l.inEveryHeading().Has(term) {
				l.terms[i][term] = l.terms[i][term] || isFact
			}
		}
	}
	return l.terms[i]
}

// inEveryHeading returns the terms that tell no passage from another, such as
// those of "file_path: /srv/help/".
func (l *List) inEveryHeading() words.Terms {
	if l.shared == nil && len(l.Passages) > 1 {
		l.shared = words.TermsOf(l.Passages[0].Heading)
		for _, p := range l.Passages[1:] {
			terms := words.TermsOf(p.Heading)
			maps.DeleteFunc(l.shared, func(term words.Term, _ bool) bool { return !terms.Has(term) })
		}
	}
	return l.shared
}

// number is what an answer would cite the passage by.
func (l *List) number(i int) int {
	if n := l.Passages[i].Number; n > 0 {
		return n - 1
	}
	return i + 1
}

func (l *List) documents() (n int) {
	for _, p := range l.Passages {
		if !p.continues {
			n++
		}
	}
	return n
}

// Fault says why an answer may not be served with a list of passages.
type Fault string

// The faults.
const (
	Missing    Fault = "missing"    // the answer rests on it, and it is absent or was edited
	New        Fault = "new"        // it is new, and could change the answer
	Replaced   Fault = "replaced"   // it stands in for a near copy of itself
	Renumbered Fault = "renumbered" // the answer depends on its number or place, which has changed
)

// Reference names a passage to an operator.
type Reference struct {
	Digest string `json:"digest"`
	// Number is its number or place in the request, or in the stored one if it is absent.
	Number int `json:"number"`
	// Excerpt is empty for a passage that is absent, whose text was never kept.
	Excerpt string `json:"excerpt,omitzero"`
}

// Objection is a fault, and the passage that has it.
type Objection struct {
	Fault   Fault     `json:"fault"`
	Passage Reference `json:"passage"`
}

func (l *List) reference(i int) Reference {
	return Reference{l.digest(i), l.number(i), strings.Clone(l.Passages[i].Excerpt())}
}

// places returns where each digest stands in the list, if twice then first.
func (l *List) places() map[string]int {
	places := make(map[string]int, len(l.Passages))
	for i := len(l.Passages) - 1; i >= 0; i-- {
		places[l.digest(i)] = i
	}
	return places
}

// Sources returns the passages that a stored answer rests on.
func (l *List) Sources(g *Grounds) (sources []Reference) {
	places := l.places()
	for _, given := range g.Passages {
		if i, present := places[given.Digest]; given.Source && present {
			sources = append(sources, l.reference(i))
		} else if given.Source {
			sources = append(sources, Reference{Digest: given.Digest, Number: given.Number})
		}
	}
	return sources
}

// Check returns why a stored answer may not be served to a question with these
// passages, or nil if it may. askedBefore is the question that it was given to.
func (l *List) Check(g *Grounds, question, askedBefore, answer string) *Objection {
	aboutAll, places := isAboutAll(question), l.places()
	// Another wording pushes passages out for others. One that has gone although
	// the words are the same, or whose place stays empty, was withheld or deleted.
	documents := l.documents()
	withheld := documents < g.Documents || strings.EqualFold(question, askedBefore)
	surplus := map[string]int{}
	for i := range l.Passages {
		surplus[l.digest(i)]++
	}
	for _, given := range g.Passages {
		surplus[given.Digest]--
	}
	lastOrdered := -1
	before := make(map[string]bool, len(g.Passages))
	var dropped []Given
	var sources []int
	for _, given := range g.Passages {
		i, present := places[given.Digest]
		switch needed := given.Source || given.Doubtful || aboutAll; {
		case before[given.Digest]:
		case surplus[given.Digest] < 0 && needed, !present && g.Unexplained && (withheld || !given.Familiar):
			return &Objection{Missing, Reference{Digest: given.Digest, Number: given.Number}}
		case surplus[given.Digest] > 0 && needed:
			return &Objection{New, l.reference(i)}
		case !present:
			dropped = append(dropped, given)
		case needed && (g.Cites || aboutAll) && l.number(i) != given.Number, given.Ordered && i < lastOrdered:
			return &Objection{Renumbered, l.reference(i)}
		case given.Ordered:
			sources, lastOrdered = append(sources, i), i
		case needed:
			sources = append(sources, i)
		}
		before[given.Digest] = true
	}

	var relevance *relevance
	for i, p := range l.Passages {
		if before[l.digest(i)] {
			continue
		}
		// A paragraph of another new document may well be short.
		standsAlone := !p.continues || before[l.digest(i-1)]
		if g.Closed || aboutAll || !g.hasSeen(l.digest(i)) || p.isBinding() || p.announcesChange() || standsAlone && l.extends(i, sources) {
			return &Objection{New, l.reference(i)}
		}
		if relevance == nil {
			relevance = l.relevanceOf(sources, question, answer)
		}
		if relevance.isRivalled(l.termsOf(i), i == 0 || standsAlone && len(p.Body) < shortBytes || documents > g.Documents) {
			return &Objection{New, l.reference(i)}
		}
		if resemblesAny(words.TermsOf(p.prose()), dropped) {
			return &Objection{Replaced, l.reference(i)}
		}
	}
	return nil
}

// extends reports whether a passage may be a paragraph that was added to a
// source: it has the source's number, or is a mere scrap.
func (l *List) extends(i int, sources []int) bool {
	p := l.Passages[i]
	return slices.ContainsFunc(sources, func(at int) bool {
		source := l.Passages[at]
		return p.Number > 0 && p.Number == source.Number || len(p.Body) < min(shortBytes, len(source.Body))/2
	})
}

// relevance is how many terms an answer's best sources share with the question,
// and with the answer.
type relevance struct {
	question, answer     words.Terms
	toQuestion, toAnswer int
}

func (l *List) relevanceOf(sources []int, question, answer string) *relevance {
	r := &relevance{question: words.TermsOf(question), answer: words.TermsOf(answer), toQuestion: 1}
	for _, source := range sources {
		r.toQuestion = max(r.toQuestion, r.question.Shared(l.termsOf(source)))
		r.toAnswer = max(r.toAnswer, r.answer.Shared(l.termsOf(source)))
	}
	return r
}

// isRivalled reports whether a passage speaks to the question as much as the
// sources do, or to the answer half as much. A slight overlap is enough in one
// that stands out: it comes first, is as short as a notice, or lengthens the list.
func (r *relevance) isRivalled(passage words.Terms, standsOut bool) bool {
	toQuestion, toAnswer := r.question.Shared(passage), r.answer.Shared(passage)
	return toQuestion >= r.toQuestion || 2*toAnswer >= r.toAnswer || standsOut && (toQuestion >= 1 || toAnswer >= 2)
}
