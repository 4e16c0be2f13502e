package session

import (
	"fmt"
	"iter"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// toolRound is rows[start:end]: an answer and the tool results that follow it,
// from results on. Either half may be empty.
type toolRound struct{ start, results, end int }

func toolRounds(rows []row) iter.Seq[toolRound] {
	return func(yield func(toolRound) bool) {
		for i := 0; i < len(rows); {
			e := toolRound{start: i}
			for i < len(rows) && isAnswer(rows[i]) {
				i++
			}
			e.results = i
			for i < len(rows) && !isAnswer(rows[i]) && rows[i].Has(llm.ToolResult) {
				i++
			}
			e.end = i
			if e.end == e.start {
				i++
			} else if !yield(e) {
				return
			}
		}
	}
}

// unpaired returns the ids of the calls without a result, and of the results
// without a call. Ids need only be unique within one round.
func (e toolRound) unpaired(rows []row) (calls, results []string) {
	made := callIDs(rows[e.start:e.results], llm.ToolCall)
	if len(made) == 0 && e.results == e.end {
		return nil, nil
	}
	open := map[string]int{}
	for _, id := range made {
		open[id]++
	}
	for _, id := range callIDs(rows[e.results:e.end], llm.ToolResult) {
		if open[id]--; open[id] < 0 {
			results = append(results, id)
		}
	}
	return slices.DeleteFunc(made, func(id string) bool { return open[id] <= 0 }), results
}

// checkPairs refuses tool results, from rows[first] on, that answer no open
// call. With whole set it also refuses results for only some of the calls.
func checkPairs(rows []row, first int, whole bool) error {
	for e := range toolRounds(rows) {
		if e.end <= first || e.results == e.end {
			continue
		}
		calls, results := e.unpaired(rows)
		if len(results) > 0 {
			return &InputError{"tool_result_without_call",
				fmt.Sprintf("the tool result %.100q answers no open tool call of the session's last answer", results[0])}
		}
		if whole && len(calls) > 0 {
			return &InputError{"tool_call_without_result",
				fmt.Sprintf("the tool call %.100q has no result: send the results of all calls together", calls[0])}
		}
	}
	return nil
}

// withoutUnpaired returns rows as a provider accepts them. Of a round whose
// calls were not all answered, or whose answer is empty, only the words remain.
func withoutUnpaired(rows []row) []row {
	kept := make([]row, 0, len(rows))
	done := 0
	for e := range toolRounds(rows) {
		calls, results := e.unpaired(rows)
		if len(calls)+len(results) == 0 && slices.ContainsFunc(rows[e.start:e.results], saysSomething) {
			continue
		}
		kept, done = append(kept, rows[done:e.start]...), e.end
		for _, r := range rows[e.start:e.end] {
			var parts []llm.Part
			for _, p := range r.Parts {
				if (p.Kind == llm.Text || p.Kind == llm.Image) && hasContent(p) {
					parts = append(parts, llm.Part{Kind: p.Kind, Type: p.Type, Literal: p.Literal})
				}
			}
			if len(parts) > 0 && r.Role != llm.Tool {
				kept = append(kept, row{Message: llm.Message{Role: r.Role, Parts: parts}, seq: r.seq})
			}
		}
	}
	return append(kept, rows[done:]...)
}

func saysSomething(r row) bool { return slices.ContainsFunc(r.Parts, hasContent) }

func hasContent(p llm.Part) bool {
	return p.Kind != llm.Reasoning && (p.Kind != llm.Text || len(p.Literal) > len(`""`))
}
