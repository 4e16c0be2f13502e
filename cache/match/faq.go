package match

import (
	"math"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// Claim says how a neighbour in an FAQ stands to an approved answer.
type Claim struct {
	Answer string
	// Weight is how sure it is that Answer fits the neighbour's question: 1 for a
	// row that an operator wrote, and else the Fit of the provider's answer.
	Weight  float64
	Written bool
	Created time.Time
}

// SureFit is the Fit from which a question counts as a wording of an answer.
const SureFit = 0.8

// The constants of an FAQ's vote. They were chosen on the topics of the English
// support set that are not sealed.
const (
	// Fit is one half where two answers overlap by evenFit.
	evenFit, fitWidth = 0.45, 0.06
	// A neighbour's vote grows e times with each 1/sharpness of similarity.
	sharpness = 30
	// faqCut is the share of the votes that an answer needs.
	faqCut = 0.8
	// doubted is the verifier's log-odds below which a neighbour cannot be served.
	doubted = -1
	// loneCut is the subjectScore that a row needs without other wordings. On random
	// FAQs from the English support and traffic sets, a higher one lost many hits
	// and hardly lowered the share of wrong ones.
	loneCut = 9
)

// Pair is a question and its answer.
type Pair struct{ Question, Answer string }

// Fit says, from 0 to 1, how sure it is that a row's answer also answers what was
// asked. The steps to place an order read much like those to cancel one, so like
// answers do not fit if only the row speaks of what its own question asks.
func Fit(row, asked Pair) float64 {
	x, y := newSketch(row.Answer), newSketch(asked.Answer)
	overlap, template := x.overlap(&y)
	answered, elsewhere := termsOf(row.Answer), newSet(termsOf(asked.Question+"\n"+asked.Answer))
	for _, term := range termsOf(row.Question) {
		// Outside one template, a word that the answer says only once may be chance.
		if at := slices.Index(answered, term); at >= 0 && !elsewhere.has(term) && (template || slices.Contains(answered[at+1:], term)) {
			return 0
		}
	}
	return sigmoid((overlap - evenFit) / fitWidth)
}

// termsOf returns the keys of a text's content words, and of each with a particle
// that follows it: "turn on".
func termsOf(text string) []uint32 {
	atoms := scan(head(text, 8*sketchBytes), false)
	terms := keysOf(atoms, languageOf(atoms))
	for i := 1; i < len(atoms); i++ {
		if slices.Contains([]string{"on", "off", "in", "out", "up", "down"}, atoms[i].text) && atoms[i-1].shape == letters && !isGrammar(atoms[i-1].text, english) {
			terms = append(terms, keyOf(atoms[i-1].text)*31+keyOf(atoms[i].text))
		}
	}
	return terms
}

// Contrast reports whether two questions on one subject clearly ask different
// things: they differ in a number, or in one word that the verifier finds to matter.
func Contrast(a, b *Question) bool {
	if !slices.Equal(a.literals, b.literals) {
		return true
	}
	return verifier.Comparable(a.reading, b.reading) && a.isWordAwayFrom(b) && a.vocabulary.conflicts(b.vocabulary) &&
		verifier.Compare(a.reading, b.reading).Same < doubted
}

// isWordAwayFrom reports whether two questions share all content words but one.
func (q *Question) isWordAwayFrom(other *Question) bool {
	shared := q.keys.shared(other.keys)
	return shared > 0 && max(len(q.keys), len(other.keys))-shared <= 1
}

// DecideFAQ is Decide among an FAQ's rows and the questions that it has learned
// from. Beyond what Decide serves of the rows, it serves an answer that is on the
// question's subject, since an operator wrote it for all who ask about that.
// readAnswer may return nil.
func DecideFAQ(q *Question, neighbours []Neighbour, claims []Claim, p Params, readAnswer func(string) *verifier.Reading) Decision {
	var rows []Neighbour
	var places []int
	for i, n := range neighbours {
		if claims[i].Written || claims[i].Weight >= SureFit && n.Known.question.words == q.words {
			rows, places = append(rows, n), append(places, i)
		}
	}
	memo := Memo{}
	// An operator's answers to two subjects may read alike, so no row supports another here.
	alone := p
	alone.Plain = true
	d := memo.Decide(q, rows, alone)
	if d.Candidate >= 0 {
		d.Candidate = places[d.Candidate]
	}
	if d.Serve || q.reading == nil || p.Plain || p.Cut > defaultCut || p.Lone > defaultCut {
		return d
	}
	members := slices.DeleteFunc(memo.newPanel(q, neighbours, false).members, func(m member) bool { return m.verified == nil })
	for _, m := range members {
		claim := claims[m.index]
		if claim.Weight < 0.5 || m.Similarity < p.Floor || m.verified.Same < doubted || objection(q, m.Neighbour) != "" {
			continue
		}
		t := count(q, members, claims, claim.Answer)
		if t.twisted {
			continue
		}
		if t.wordings > 1 && t.share > faqCut || claim.Written && subjectScore(q, m, claim.Answer, t.bestRival, readAnswer) > loneCut {
			return Decision{Serve: true, Candidate: m.index, Similarity: m.Similarity, Support: t.share, Agreeing: t.wordings, Reason: SameSubject}
		}
	}
	return d
}

// tally is the vote of an FAQ's neighbours on one answer.
type tally struct {
	share    float64
	wordings int
	// bestRival is the similarity of the nearest question that the answer does not fit.
	bestRival float64
	// twisted says that the question is within one word of a row with this answer,
	// and that the verifier finds it to ask something else; or that it reverses the
	// direction of one of the answer's wordings.
	twisted bool
}

func count(q *Question, members []member, claims []Claim, answer string) tally {
	// As much as one neighbour at this similarity votes for no answer.
	abstention := 0.62
	if q.language != english {
		abstention = 0.8
	}
	var approved time.Time
	for _, m := range members {
		if c := claims[m.index]; c.Written && c.Answer == answer && (approved.IsZero() || c.Created.Before(approved)) {
			approved = c.Created
		}
	}
	t, all := tally{bestRival: 0.4}, 1.0
	for _, m := range members {
		c, vote := claims[m.index], math.Exp(sharpness*(m.verified.Cosine-abstention))
		if !c.Written && c.Weight < 0.5 && c.Created.Before(approved) {
			continue // the provider's answer to it was never compared with this one
		}
		if all += vote; c.Answer == answer {
			t.share += vote * c.Weight
		}
		if c.Answer != answer || c.Weight < 0.5 {
			t.bestRival = max(t.bestRival, m.verified.Cosine)
			continue
		}
		t.wordings++
		t.twisted = t.twisted || c.Written && m.verified.Same < 0 && q.isWordAwayFrom(m.Known.question) ||
			q.direction.opposes(m.Known.question.direction)
	}
	t.share /= all
	return t
}

// subjectScore grows with how near the question is to a row's own, how much
// nearer than to any rival, and how well the row's answer speaks to it. Outside
// English the embedder puts other subjects too near for this.
func subjectScore(q *Question, row member, text string, bestRival float64, readAnswer func(string) *verifier.Reading) float64 {
	const leastCosine = 0.62
	if q.language != english || row.verified.Cosine < leastCosine {
		return 0
	}
	answer := readAnswer(text)
	if !verifier.Comparable(q.reading, answer) {
		return 0
	}
	cosine := row.verified.Cosine
	return 8*cosine + 6*verifier.Cosine(q.reading, answer) - 3.9*verifier.Cosine(row.Reading, answer) +
		2.3*min(cosine-bestRival, 0.4) + 0.3*bounded(row.verified.Same)
}
