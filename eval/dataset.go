// Package eval measures what the cache would do with an operator's own data:
// Calibrate fits the matching settings, and Replay prices a request log.
package eval

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/task"
	"github.com/reprise-proxy/reprise/prompt/words"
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

	pairsShape  = &table.Shape{Required: []table.Column{columnA, columnB, columnSame}}
	groupsShape = &table.Shape{Required: []table.Column{table.Question, columnGroup}, Optional: []table.Column{table.Answer}}

	// A file without labels is read as Replay reads it.
	datasetShapes = append([]*table.Shape{pairsShape, groupsShape}, logShapes...)
	labelledKinds = map[*table.Shape]Kind{pairsShape: Pairs, groupsShape: Groups}
)

// Dataset is a file's distinct rows, in an order that does not depend on the
// file's: one that is sorted by topic would warm the cache unlike any traffic.
type Dataset struct {
	kind    Kind
	rows    int
	samples []sample
	// distinct counts the samples before maxSamples was applied.
	distinct int
	// skipped counts the logged calls that no rewording could match, or that have no answer.
	skipped int
}

// sample is one question to ask.
type sample struct {
	text, group, answer string
	// earlier is the question that is stored first, in a pair, and same its label.
	earlier string
	same    bool

	// voteOnly says that the answer is a tool call or a refusal.
	voteOnly bool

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
	for row, err := range table.Rows(file, datasetShapes...) {
		if err != nil {
			return nil, err
		}
		kind := cmp.Or(labelledKinds[row.Shape], Answers)
		if d.kind = cmp.Or(d.kind, kind); d.kind != kind {
			return nil, row.Errorf("the first row holds %s, but this one holds %s", d.kind, kind)
		}
		s, err := readSample(row)
		if err != nil {
			return nil, err
		}
		if s.text == "" {
			d.rows, d.skipped = d.rows+1, d.skipped+1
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
	if d.skipped == d.rows {
		return nil, errors.New("no row has a first question and its answer: log the responses too, or add a group column")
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
	case groupsShape:
		s = sample{text: row.Text(table.Question), group: plainLabel(row.Text(columnGroup)), answer: row.Text(table.Answer)}
	default:
		s, err = readLoggedSample(row)
	}
	s.hash = xxh3.HashString(norm.NFKC.String(min(s.earlier, s.text) + "\x00" + max(s.earlier, s.text)))
	return s, err
}

// readLoggedSample returns the zero sample unless the row is a conversation's
// first question and its answer. A later one depends on what came before.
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
	if !ok || req.Structured || slices.ContainsFunc(req.Messages, rulesOutRewording) {
		return sample{}, nil
	}
	question, _, ok := passages.Question(part.Text())
	if row.Shape == questionShape { // taken whole, like a text with a label
		question, ok = part.Text(), true
	}
	answer, isReply := c.parseReply()
	if !isReply && c.reply != "" {
		answer = &llm.Answer{Text: c.reply}
	}
	if !ok || answer == nil {
		return sample{}, nil
	}
	return sample{text: question, answer: answer.Text, voteOnly: answer.ExactOnly}, nil
}

// rulesOutRewording reports whether a message is an earlier answer, or a system
// prompt that makes the user's text data.
func rulesOutRewording(m llm.Message) bool {
	setsTask := func(part llm.Part) bool { return part.Kind == llm.Text && task.InInstructions(part.Text()) != "" }
	return m.Role == llm.Assistant || m.Role == llm.System && slices.ContainsFunc(m.Parts, setsTask)
}

// plainLabel undoes the ways in which one label gets typed differently. Other
// punctuation stays: C and C++ are two groups.
func plainLabel(label string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(words.Fold(label)), " "), ".")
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
		if s.answer != "" || s.voteOnly {
			answered++
		}
	}
	return answered*10 > len(d.samples)*9
}
