package session

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// mark identifies a part across the changes that clients make when they send
// a message back: other spacing, added nulls, another API's shape.
type mark [sha256.Size]byte

func marksOf(rows ...row) (marks []mark) {
	for _, r := range rows {
		for _, p := range r.Parts {
			var text string
			switch p.Kind {
			case llm.Text, llm.Refusal, llm.Image:
				text = strings.TrimSpace(p.Text())
			case llm.ToolCall:
				text = "call " + p.CallID + " " + p.ToolName
			case llm.ToolResult:
				text = "result " + p.CallID + " " + p.Text()
			case llm.Other:
				text = string(p.Raw)
			}
			if text == "" {
				continue
			}
			speaker := "<"
			if r.Role == llm.Assistant {
				speaker = ">"
			}
			marks = append(marks, sha256.Sum256([]byte(speaker+text)))
		}
	}
	return marks
}

func lastMark(rows []row) mark {
	for _, r := range slices.Backward(rows) {
		if marks := marksOf(r); len(marks) > 0 {
			return marks[len(marks)-1]
		}
	}
	return mark{}
}

func isAnswer(r row) bool { return r.Role == llm.Assistant }

// endings returns, for each answer, its last part with the part before that.
// An answer alone may be as common as "OK"; the pair seldom is.
func endings(rows []row) [][2]mark {
	pairs := make([][2]mark, len(rows))
	var last [2]mark
	for i, r := range rows {
		for _, m := range marksOf(r) {
			last = [2]mark{last[1], m}
			if isAnswer(r) {
				pairs[i] = last
			}
		}
	}
	return pairs
}

// dropResent takes from the input what the session holds already. rows are
// those after the cut.
func (t *Turn) dropResent(tx tx, rows []row) error {
	if !slices.ContainsFunc(t.input, isAnswer) {
		return nil
	}
	history := inPrompt(rows)
	inHistory, inInput := findResent(history, t.input)
	if inInput == 0 && t.after > 0 {
		all, err := tx.load(t.session, "seq > 0")
		if err != nil {
			return err
		}
		history = inPrompt(all)
		inHistory, inInput = findResent(history, t.input)
	}
	if inInput == 0 {
		return nil
	}
	t.input = t.input[inInput:]
	// The whole conversation but for its last answer asks for that one again.
	if answer := answerTo(history[inHistory:], t.input); answer != nil && history[inHistory].seq > t.after {
		t.replaces, t.input = answer, nil
	}
	return nil
}

// findResent looks for the last answer in input that history holds too. It
// returns how many rows of each end with it, or zeros.
func findResent(history, input []row) (inHistory, inInput int) {
	known := map[[2]mark]int{}
	var latest [2]mark
	for i, ending := range endings(history) {
		if ending != [2]mark{} {
			known[ending], latest = i+1, ending
		}
	}
	if latest != [2]mark{} {
		// A client that resends only a few messages may start with the answer.
		known[[2]mark{{}, latest[1]}] = known[latest]
	}
	for i, ending := range slices.Backward(endings(input)) {
		if n := known[ending]; n > 0 {
			return n, i + 1
		}
	}
	return 0, 0
}

// overlap returns how many of input's first rows are history's last ones,
// added but not answered yet.
func overlap(history, input []row) int {
	start := len(history)
	for start > 0 && !isAnswer(history[start-1]) && len(history)-start < min(len(input), maxOverlap) {
		start--
	}
	for ; start < len(history); start++ {
		n := len(history) - start
		if marks := marksOf(history[start:]...); len(marks) > 0 && slices.Equal(marks, marksOf(input[:n]...)) {
			return n
		}
	}
	return 0
}

// maxOverlap bounds a search that is quadratic.
const maxOverlap = 64

// answerTo returns the answer that makes up the rest of rows, if they start
// with input.
func answerTo(rows, input []row) []row {
	if len(input) == 0 || len(rows) <= len(input) || !slices.Equal(marksOf(rows[:len(input)]...), marksOf(input...)) {
		return nil
	}
	answer := rows[len(input):]
	if slices.ContainsFunc(answer, func(r row) bool { return !isAnswer(r) }) {
		return nil
	}
	return answer
}

// containsAll reports whether input says again all that turn did.
func containsAll(input map[mark]bool, turn []row) bool {
	return !slices.ContainsFunc(marksOf(turn...), func(m mark) bool { return !input[m] })
}

func callIDs(rows []row, kind llm.PartKind) (ids []string) {
	for _, r := range rows {
		for _, p := range r.Parts {
			if p.Kind == kind {
				ids = append(ids, p.CallID)
			}
		}
	}
	return ids
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
