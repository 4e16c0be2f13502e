package session

import (
	"bytes"
	"slices"

	"github.com/reprise-proxy/reprise/prompt/budget"
)

// align compares a request's messages with a session's history, which a client
// may resend whole, in part, or with changes. The conversation that the client
// means is history[:kept], then input[resent:].
//
// Input without an answer is all new. Otherwise the client's version of the
// conversation counts from the first place where it differs, unless all that it
// sends again is examples.
func align(history, input []row) (kept, resent int) {
	answered := len(input)
	for answered > 0 && (!isAnswer(input[answered-1]) || len(fingerprints(input[answered-1])) == 0) {
		answered--
	}
	if answered == 0 || len(history) == 0 {
		return len(history), 0
	}
	held, sent := newTranscript(history), newTranscript(input)
	kept, resent = compare(held, sent, answered)
	if kept == len(history) {
		return kept, resent
	}
	asksAgain := resent == len(input) && !slices.ContainsFunc(history[kept:], isQuestion)
	if asksAgain || !onlyExamples(history, input[:answered]) {
		return kept, resent
	}
	return len(history), lastHeldAnswer(held, sent, answered)
}

// compare is align for input whose first rows, up to answered, are a version of
// the conversation.
func compare(held, sent transcript, answered int) (kept, resent int) {
	history, input := held.rows, sent.rows
	earlier := sent.parts[:sent.partsBefore(answered)]
	end, found := held.find(earlier)
	if !found {
		start, edited := held.findEdited(sent.parts[:sent.partsBefore(lastAnswered(input))])
		if !edited {
			return len(history), lastHeldAnswer(held, sent, lastAnswered(input))
		}
		return agree(held, sent, start, 0)
	}

	kept = held.rowsThrough(end)
	rest := history[kept:]
	if slices.ContainsFunc(rest, isAnswer) {
		// The client went back, to change a question or to have it answered again.
		return agree(held, sent, held.partsBefore(kept), len(earlier))
	}
	// Messages that await an answer stay, unless the provider failed on them and
	// the client has sent others in their place.
	kept = len(history)
	if overlap(rest, input[answered:]) == 0 {
		for kept > len(history)-len(rest) && history[kept-1].status == Unanswered {
			kept--
		}
	}
	return kept, answered
}

// onlyExamples reports whether the rows that a client sent before its question
// hold nothing that was asked or answered in the session. Examples are the rows
// that came in one request with a question, up to the client's own last answer.
func onlyExamples(history, earlier []row) bool {
	var examples, exchanged []row
	most := 0
	for len(history) > 0 {
		end := slices.IndexFunc(history, func(r row) bool { return r.turn != history[0].turn })
		if end < 0 {
			end = len(history)
		}
		n := lastAnswered(history[:end])
		examples, exchanged = append(examples, history[:n]...), append(exchanged, history[n:end]...)
		history, most = history[end:], max(most, n)
	}
	if len(earlier) <= most {
		// Examples may be chosen anew for each question, and the model gives their answers too.
		exchanged = slices.DeleteFunc(exchanged, isAnswer)
	}
	isExample, isExchanged := setOf(fingerprints(examples...)), setOf(fingerprints(exchanged...))
	return !slices.ContainsFunc(fingerprints(earlier...), func(f fingerprint) bool { return isExchanged[f] && !isExample[f] })
}

// lastHeldAnswer returns the number of sent rows, at most limit, that end with an
// answer which the session holds after the same message.
func lastHeldAnswer(held, sent transcript, limit int) int {
	pairs := map[[2]fingerprint]bool{}
	for i := range held.parts {
		pairs[held.pairAt(i)] = true
	}
	for n := limit; n > 0; n-- {
		if last := sent.partsBefore(n) - 1; last >= 0 && isAnswer(sent.rows[n-1]) && pairs[sent.pairAt(last)] {
			return n
		}
	}
	return 0
}

// lastAnswered returns the number of rows up to the last answer that a question
// follows. An answer at the very end is the start of one, for the model to go on with.
func lastAnswered(rows []row) int {
	n := len(rows)
	for n > 0 && isAnswer(rows[n-1]) {
		n--
	}
	for n > 0 && !isAnswer(rows[n-1]) {
		n--
	}
	return n
}

// agree follows both transcripts from the given parts for as long as they are
// equal, and returns how many whole rows of each lie before the first difference.
func agree(held, sent transcript, i, j int) (heldRows, sentRows int) {
	heldRows, sentRows = held.rowsThrough(i), sent.rowsThrough(j)
	for i < len(held.parts) && j < len(sent.parts) && held.parts[i] == sent.parts[j] {
		if i, j = i+1, j+1; held.endsRow(i) && sent.endsRow(j) {
			heldRows, sentRows = held.rowsThrough(i), sent.rowsThrough(j)
		}
	}
	return heldRows, sentRows
}

// transcript is rows as a list of their parts, since APIs divide the same parts
// into messages in different ways.
type transcript struct {
	rows  []row
	parts []fingerprint
	// rowOf holds the index in rows of each part.
	rowOf []int
}

func newTranscript(rows []row) transcript {
	t := transcript{rows: rows}
	for i, r := range rows {
		for _, f := range fingerprints(r) {
			t.parts, t.rowOf = append(t.parts, f), append(t.rowOf, i)
		}
	}
	return t
}

// pairAt returns a part with the one before it, if there is one.
func (t transcript) pairAt(i int) (pair [2]fingerprint) {
	if pair[1] = t.parts[i]; i > 0 {
		pair[0] = t.parts[i-1]
	}
	return pair
}

// partsBefore returns the number of parts in the first n rows.
func (t transcript) partsBefore(n int) int {
	parts, _ := slices.BinarySearch(t.rowOf, n)
	return parts
}

// rowsThrough returns the number of rows that hold the first n parts.
func (t transcript) rowsThrough(n int) int {
	if n == 0 {
		return 0
	}
	return t.rowOf[n-1] + 1
}

// endsRow reports whether the first n parts are whole rows.
func (t transcript) endsRow(n int) bool { return t.partsBefore(t.rowsThrough(n)) == n }

// find returns the end of the last place where t holds all of parts in their
// order. Gaps are allowed, since a client may leave out tool calls, or not know
// of messages that were added through the API.
func (t transcript) find(parts []fingerprint) (end int, found bool) {
	if len(parts) == 1 {
		// An answer alone may be as common as "OK", so it must be the latest.
		end = len(t.parts)
		for end > 0 && !isAnswer(t.rows[t.rowOf[end-1]]) {
			end--
		}
		return end, end > 0 && t.parts[end-1] == parts[0]
	}
	if at := bytes.LastIndex(joinFingerprints(t.parts), joinFingerprints(parts)); at >= 0 {
		return at/len(fingerprint{}) + len(parts), true
	}
	for i, part := range slices.Backward(t.parts) {
		if part == parts[len(parts)-1] {
			if end, parts = max(end, i+1), parts[:len(parts)-1]; len(parts) == 0 {
				return end, true
			}
		}
	}
	return 0, false
}

func joinFingerprints(parts []fingerprint) (joined []byte) {
	for _, part := range parts {
		joined = append(joined, part[:]...)
	}
	return joined
}

// maxCandidates bounds two searches that would be quadratic.
const maxCandidates = 64

// findEdited returns where a stretch of t starts of which parts are a changed or
// longer version, or false if they are another conversation.
func (t transcript) findEdited(parts []fingerprint) (start int, found bool) {
	held := setOf(t.parts)
	isHeld := func(f fingerprint) bool { return held[f] }
	first := slices.IndexFunc(parts, isHeld)
	if first < 0 {
		return 0, false
	}
	// Most clients resend from the beginning. Another start must fit better.
	best, candidates := t.matches(0, parts), 0
	for i, part := range slices.Backward(t.parts) {
		if part == parts[first] && i > first && candidates < maxCandidates {
			if n := t.matches(i-first, parts); n > best {
				start, best = i-first, n
			}
			candidates++
		}
	}
	// If the first message is the changed one, its whole turn is replaced.
	for start > 0 && (!t.endsRow(start) || first > 0 && !budget.OpensTurn(t.rows[t.rowOf[start]].Message)) {
		start--
	}
	shared, replaced := len(parts)-len(slices.DeleteFunc(slices.Clone(parts), isHeld)), len(t.parts)-start
	// One shared part, such as "yes", is no reason to drop much of the history.
	return start, 2*shared >= min(len(parts), replaced) && (shared > 1 || start == 0 || replaced <= len(parts))
}

// matches counts the places at which t, from start on, and parts are equal.
func (t transcript) matches(start int, parts []fingerprint) (n int) {
	for i := range min(len(parts), len(t.parts)-start) {
		if parts[i] == t.parts[start+i] {
			n++
		}
	}
	return n
}

// overlap returns how many of input's first rows are history's last ones,
// added but not answered yet.
func overlap(history, input []row) int {
	start := len(history)
	for start > 0 && !isAnswer(history[start-1]) && len(history)-start < min(len(input), maxCandidates) {
		start--
	}
	for ; start < len(history); start++ {
		n := len(history) - start
		if parts := fingerprints(history[start:]...); len(parts) > 0 && slices.Equal(parts, fingerprints(input[:n]...)) {
			return n
		}
	}
	return 0
}
