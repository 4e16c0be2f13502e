// Package eval measures what the cache would do with an operator's own data:
// Calibrate fits the matching settings, and Replay prices a request log.
package eval

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/llm"
)

// maxSamples bounds a calibration, whose work grows with the square of its
// size. A larger file is sampled.
const maxSamples = 10_000

// Kind says how a Dataset tells a right hit from a wrong one.
type Kind string

// The kinds of Dataset.
const (
	Pairs   Kind = "labelled pairs"
	Groups  Kind = "grouped questions"
	Answers Kind = "questions and answers"
)

var (
	columnA     = table.Column{"a", "question1", "question_a", "text1", "text_a", "sentence1"}
	columnB     = table.Column{"b", "question2", "question_b", "text2", "text_b", "sentence2"}
	columnSame  = table.Column{"same", "is_duplicate", "duplicate", "label"}
	columnGroup = table.Column{"group", "intent", "topic", "category", "label"}

	pairsShape   = &table.Shape{Required: []table.Column{columnA, columnB, columnSame}}
	groupsShape  = &table.Shape{Required: []table.Column{table.Question, columnGroup}, Optional: []table.Column{table.Answer}}
	answersShape = &table.Shape{Required: []table.Column{table.Question, table.Answer}}

	kinds = map[*table.Shape]Kind{pairsShape: Pairs, groupsShape: Groups, answersShape: Answers, wrappedShape: Answers}
)

// Dataset is a file's distinct rows, in an order that does not depend on the
// file's: one that is sorted by topic would warm the cache unlike any traffic.
type Dataset struct {
	kind    Kind
	rows    int
	samples []sample
	// distinct counts the samples before maxSamples was applied.
	distinct int
}

// sample is one question to ask.
type sample struct {
	text, group, answer string
	// earlier is the question that is stored first, in a pair, and same its label.
	earlier string
	same    bool

	hash uint64
}

// heldOut sets two thirds aside. Choosing a setting takes less data than
// proving a bound on it.
func (s sample) heldOut() bool { return s.hash%3 != 0 }

// ReadDataset reads labelled pairs, grouped questions, questions and answers, or
// a log of requests and replies.
func ReadDataset(file io.Reader) (*Dataset, error) {
	d := new(Dataset)
	seen := map[uint64]bool{}
	for row, err := range table.Rows(file, pairsShape, groupsShape, answersShape, wrappedShape) {
		if err != nil {
			return nil, err
		}
		if d.kind = cmp.Or(d.kind, kinds[row.Shape]); d.kind != kinds[row.Shape] {
			return nil, row.Errorf("the first row holds %s, but this one holds %s", d.kind, kinds[row.Shape])
		}
		s, err := readSample(row)
		if err != nil {
			return nil, err
		}
		if row.Shape == wrappedShape && s.answer == "" {
			continue
		}
		// A repeat is an exact hit, or the same trial over again.
		if d.rows++; seen[s.hash] || s.text == s.earlier {
			continue
		}
		seen[s.hash] = true
		if d.samples = append(d.samples, s); len(d.samples) == 2*maxSamples {
			d.keepSample()
		}
	}
	d.keepSample()
	d.distinct = len(seen)
	return d, nil
}

func readSample(row table.Row) (s sample, err error) {
	switch row.Shape {
	case pairsShape:
		s = sample{earlier: row.Text(columnA), text: row.Text(columnB)}
		s.same, err = row.Bool(columnSame)
	case wrappedShape:
		s, err = readLoggedSample(row)
	default:
		s = sample{text: row.Text(table.Question), group: plainLabel(row.Text(columnGroup)), answer: row.Text(table.Answer)}
	}
	s.hash = xxh3.HashString(norm.NFKC.String(min(s.earlier, s.text) + "\x00" + max(s.earlier, s.text)))
	return s, err
}

// readLoggedSample returns the zero sample unless the row is a conversation's
// first question and its answer in words. A later one depends on what came before.
func readLoggedSample(row table.Row) (sample, error) {
	c, err := readCall(row, "unknown")
	if err != nil || c.api == nil {
		return sample{}, err
	}
	req, err := c.api.format.Parse(c.body)
	if err != nil {
		return sample{}, row.Errorf("%w", err)
	}
	part, ok := req.Question()
	if !ok || req.Structured || slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.Assistant }) {
		return sample{}, nil
	}
	question, _, ok := match.Split(part.Text())
	if !ok {
		return sample{}, nil
	}
	return sample{text: question, answer: c.response(req).text}, nil
}

// plainLabel undoes the ways in which one label gets typed differently. Other
// punctuation stays: C and C++ are two groups.
func plainLabel(label string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(label))), " "), ".")
}

func (d *Dataset) keepSample() {
	slices.SortFunc(d.samples, func(a, b sample) int { return cmp.Compare(a.hash, b.hash) })
	d.samples = d.samples[:min(len(d.samples), maxSamples)]
}

// testsConsensus reports whether there are answers enough for neighbours to
// agree as they would in a real cache.
func (d *Dataset) testsConsensus() bool {
	answered := 0
	for _, s := range d.samples {
		if s.answer != "" {
			answered++
		}
	}
	return answered*10 > len(d.samples)*9
}
