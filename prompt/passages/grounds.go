package passages

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/reprise-proxy/reprise/prompt/words"
)

const (
	// Most is how many passages a prompt may have, and MostBytes how long they
	// may be together. Beyond either, all are template.
	Most      = 2048
	MostBytes = 2 << 20
	// mostSketched is the longest list whose passages get a sketch.
	mostSketched = 128
	// mostSeen is how many other passages an entry remembers.
	mostSeen = 256
	// seenBytes is how much of a digest it keeps of each.
	seenBytes = 6
	// sketchTerms is the size of a sketch.
	sketchTerms = 24
)

// Grounds is what an entry remembers of the passages that its answer was given
// with. It holds digests, and no text.
type Grounds struct {
	Passages []Given `json:"passages"`
	// Documents counts the passages, with the paragraphs of one document as one.
	Documents int `json:"documents,omitzero"`
	// Closed says that the answer holds only for this very set of passages.
	Closed bool `json:"closed,omitzero"`
	// Cites says that the answer names passages by their number or place.
	Cites bool `json:"cites,omitzero"`
	// Unexplained says that the answer has words that neither its main sources nor
	// the question have. They may retell any passage.
	Unexplained bool `json:"unexplained,omitzero"`
	// Seen holds the start of the digest of each passage that had come with
	// other questions before the answer was given.
	Seen []byte `json:"seen,omitempty"`
}

// Given is a passage that an answer was given with.
type Given struct {
	Digest string `json:"digest"`
	Number int    `json:"number"`
	// Source says that the answer rests on it.
	Source bool `json:"source,omitzero"`
	// Doubtful says that it stood at an end of the list, reads like the template,
	// and was never seen among other passages. It is needed as a Source is.
	Doubtful bool `json:"doubtful,omitzero"`
	// Familiar says that it had come with other questions too.
	Familiar bool `json:"familiar,omitzero"`
	// Ordered says that it must keep its order among the others that are.
	Ordered bool `json:"ordered,omitzero"`
	// Sketch is a sample of its Terms, by which a near copy is known.
	Sketch []byte `json:"sketch,omitempty"`
	Terms  int    `json:"terms,omitzero"`
}

// Answer is what Trace reads of a reply.
type Answer struct {
	Text string
	// Quoted holds the text of each citation that the API itself reports.
	Quoted []string
}

// Trace works out which passages an answer rests on.
func Trace(l *List, question string, answer Answer) *Grounds {
	g := &Grounds{Passages: make([]Given, len(l.Passages)), Documents: l.documents()}
	sources, traced := l.sourcesOf(answer.Text)
	asked := words.TermsOf(question)
	relevant := l.addMostRelevant(sources, asked)
	g.Unexplained = l.addRetold(sources, asked, words.TermsOf(answer.Text))
	said := list.Tag(answer.Text)
	cited, byPlace := citations(said)
	aboutAll := byPlace || isAboutAll(question)
	for _, quoted := range answer.Quoted {
		found := false
		for i, p := range l.Passages {
			if strings.Contains(p.Body, strings.TrimSpace(quoted)) {
				sources[i], found = true, true
			}
		}
		aboutAll = aboutAll || !found
	}
	g.Closed = aboutAll || !traced || len(relevant) == 0 || words.KindsOf(said).Has(unknown)
	// A number, a caveat or a bare "Yes." that no passage holds was worked out from
	// any of them. A small number may be a citation in a form that is not known.
	lowest, workedOut := l.lowestUnexplained(said, question)
	g.Cites = aboutAll || len(cited)+len(answer.Quoted) > 0 || workedOut && lowest <= len(l.Passages) || l.mayCite(answer.Text, said)
	workedOut = workedOut || len(said) > 1 && said[0].Is(verdict) && said[1].EndsSentence() || l.addsCaveat(answer.Text, said, sources)
	events := l.eventsAmong(relevant)
	for i, p := range l.Passages {
		given := Given{Digest: l.digest(i), Number: l.number(i), Doubtful: p.doubtful, Ordered: events[i]}
		given.Source = g.Closed || given.Ordered || workedOut || sources[i] || cited[given.Number] || p.isBinding()
		if !given.Source && len(l.Passages) <= mostSketched {
			body := words.TermsOf(p.prose())
			given.Sketch, given.Terms = sketchOf(body), len(body)
		}
		g.Passages[i] = given
	}
	return g
}

func isAboutAll(question string) bool {
	tokens := list.Tag(question)
	cited, byPlace := citations(tokens)
	for i := 1; i < len(tokens); i++ {
		byPlace = byPlace || tokens[i-1].Is(ordinal) && tokens[i].Text == "one"
	}
	return words.KindsOf(tokens).Has(whole) || byPlace || len(cited) > 0
}

// addMostRelevant adds the passage that shares most with the question, since an
// answer may retell it in other words. It returns all that share as much, if
// that is anything.
func (l *List) addMostRelevant(sources map[int]bool, question words.Terms) (relevant []int) {
	most := 1
	for i := range l.Passages {
		if shared := question.Shared(l.termsOf(i)); shared > most {
			relevant, most = []int{i}, shared
		} else if shared == most {
			relevant = append(relevant, i)
		}
	}
	if len(relevant) > 0 && !slices.ContainsFunc(relevant, func(i int) bool { return sources[i] }) {
		sources[relevant[0]] = true
	}
	return relevant
}

// eventsAmong returns the short passages that share a word with the next such.
// They may be events, of which the last one holds.
func (l *List) eventsAmong(relevant []int) map[int]bool {
	events, last := map[int]bool{}, -1
	for _, i := range relevant {
		if len(l.Passages[i].Body) >= shortBytes {
			continue
		}
		if last >= 0 && l.termsOf(i).Shared(l.termsOf(last)) > 0 {
			events[last], events[i] = true, true
		}
		last = i
	}
	return events
}

// addRetold reports whether the sources and the question leave words of the
// answer unexplained. If so, it adds the passages that those most likely retell:
// the retriever's best, and any that holds one of them.
func (l *List) addRetold(sources map[int]bool, question, answer words.Terms) bool {
	for i := range l.Passages {
		if sources[i] {
			maps.DeleteFunc(answer, func(term words.Term, _ bool) bool { return question.Has(term) || l.termsOf(i).Has(term) })
		}
	}
	if len(answer) == 0 {
		return false
	}
	for i := range l.Passages {
		sources[i] = sources[i] || i == 0 || answer.Shared(l.termsOf(i)) > 0
	}
	return true
}

// addsCaveat finds a clause after "but" that shares no word with a source.
func (l *List) addsCaveat(answer string, said []words.Token, sources map[int]bool) bool {
	for _, sentence := range words.Sentences(said) {
		at := slices.IndexFunc(sentence, func(t words.Token) bool { return t.Is(contrast) })
		if at < 0 {
			continue
		}
		terms, shared := words.TermsOf(answer[sentence[at].End:sentence[len(sentence)-1].End]), 0
		for i, isSource := range sources {
			if isSource {
				shared += terms.Shared(l.termsOf(i))
			}
		}
		if len(terms) > 1 && shared == 0 {
			return true
		}
	}
	return false
}

// lowestUnexplained returns the lowest number in an answer that neither a passage
// nor the question holds. One with a point or a comma counts as large.
func (l *List) lowestUnexplained(answer []words.Token, question string) (lowest int, found bool) {
	known := words.TermsOf(question)
	for i := range l.Passages {
		maps.Copy(known, l.termsOf(i))
	}
	lowest = math.MaxInt
	cited, _ := citations(answer)
	for i, t := range answer {
		number, err := strconv.Atoi(width.Narrow.String(t.Text))
		numbersStep := i+1 < len(answer) && answer[i+1].Text == "." && (i == 0 || answer[i-1].Text == "\n")
		if t.Shape != words.Number || numbersStep || err == nil && cited[number] || words.TermsOf(t.Text).Shared(known) > 0 {
			continue
		}
		if found = true; err == nil {
			lowest = min(lowest, number)
		}
	}
	return lowest, found
}

// sourcesOf takes the passage that shares most with the answer, and then every
// other that explains something more of it: a fact, or two words. traced
// says whether they explain enough of the answer to be trusted. An answer that
// draws on every passage would have drawn on one more, so it is not.
func (l *List) sourcesOf(text string) (sources map[int]bool, traced bool) {
	const fewestWords, fewestTraced, tracedShare, mostSources = 2, 4, 0.25, 24
	sources = map[int]bool{}
	answer := words.TermsOf(text)
	left := maps.Clone(answer)
	for range mostSources {
		best, most := -1, 0
		for i := range l.Passages {
			if weight := weigh(left, l.termsOf(i), fewestWords); weight >= fewestWords && weight > most {
				best, most = i, weight
			}
		}
		if best < 0 {
			explained := len(answer) - len(left)
			traced = explained >= fewestTraced && float64(explained) >= tracedShare*float64(len(answer)) || explained > 0 && len(left) <= 1
			surveys := len(sources) == len(l.Passages) && len(sources) > 1
			return sources, traced && !surveys
		}
		sources[best] = true
		maps.DeleteFunc(left, func(term words.Term, _ bool) bool { return l.termsOf(best).Has(term) })
	}
	return sources, false
}

// weigh counts the terms of an answer that a passage holds.
func weigh(answer, passage words.Terms, factWeight int) (weight int) {
	for term := range passage {
		if isFact, shared := answer[term]; isFact {
			weight += factWeight
		} else if shared {
			weight++
		}
	}
	return weight
}

// sketchOf keeps two bytes of each of the lowest terms.
func sketchOf(terms words.Terms) (sketch []byte) {
	sorted := slices.Sorted(maps.Keys(terms))
	for _, term := range sorted[:min(len(sorted), sketchTerms)] {
		sketch = binary.LittleEndian.AppendUint16(sketch, uint16(term))
	}
	return sketch
}

// resemblesAny estimates whether a passage shares half of its terms with one of
// the others. Without a sketch, any might.
func resemblesAny(terms words.Terms, others []Given) bool {
	short := make(map[uint16]bool, len(terms))
	for term := range terms {
		short[uint16(term)] = true
	}
	return slices.ContainsFunc(others, func(other Given) bool {
		found, sampled := 0, len(other.Sketch)/2
		for i := range sampled {
			if short[binary.LittleEndian.Uint16(other.Sketch[2*i:])] {
				found++
			}
		}
		return 4*found*other.Terms >= sampled*(other.Terms+len(terms))
	})
}

// Remember notes the passages that earlier entries had seen, those of the
// nearest first. So the partition's memory lives in its entries alone: it is
// shared by replicas, outlasts a restart, and goes when they are purged.
//
// same are the entries that ask this very question. What they rest on was not
// seen for another question, and is left out.
func (g *Grounds) Remember(earlier, same []*Grounds) {
	own, done := map[string]*Given{}, map[string]bool{}
	for i, p := range g.Passages {
		own[seenKey(p.Digest)] = &g.Passages[i]
	}
	for _, other := range same {
		for _, p := range other.Passages {
			if p.Source && !other.Closed && own[seenKey(p.Digest)] == nil {
				done[seenKey(p.Digest)] = true
			}
		}
	}
	add := func(key string) {
		if given := own[key]; given != nil {
			given.Doubtful, given.Familiar = false, true
		} else if !done[key] && len(g.Seen) < mostSeen*seenBytes {
			done[key], g.Seen = true, append(g.Seen, key...)
		}
	}
	for _, other := range earlier {
		for _, p := range other.Passages {
			if !p.Doubtful {
				add(seenKey(p.Digest))
			}
		}
	}
	for _, other := range earlier {
		for key := range slices.Chunk(other.Seen, seenBytes) {
			add(string(key))
		}
	}
}

func (g *Grounds) hasSeen(digest string) bool {
	want := seenKey(digest)
	for key := range slices.Chunk(g.Seen, seenBytes) {
		if string(key) == want {
			return true
		}
	}
	return false
}

func seenKey(digest string) string {
	var key [seenBytes]byte
	_, _ = hex.Decode(key[:], []byte(words.Head(digest, 2*seenBytes))) // one that was damaged matches nothing
	return string(key[:])
}
