package prefix

import (
	"slices"
	"strings"
	"testing"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

// call is a request before it is laid out, well or badly.
type call struct {
	tools    []tool
	system   string
	history  []message // it ends with the user's question or a tool's result
	handbook string    // sent with the question, in the same message
}

type workload struct {
	name  string
	calls []call
}

// row is a line of any of the data sets.
type row struct {
	Messages []struct {
		Role       string     `json:"role"`
		Content    string     `json:"content"`
		ToolCalls  []toolCall `json:"tool_calls"`
		ToolCallID string     `json:"tool_call_id"`
	} `json:"messages"`
	Tools  []tool `json:"tools"`
	Text   string `json:"text"`
	Answer string `json:"answer"`
}

func (r row) messages() []message {
	var messages []message
	for _, m := range r.Messages {
		messages = append(messages, message{Role: m.Role, Content: texts(m.Content), ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID})
	}
	return messages
}

const (
	tauConversations = 12
	questions        = 80
	catalogueTools   = 30
	handbookAnswers  = 60
	// concurrent is how many conversations are under way at once.
	concurrent = 4
)

func loadWorkloads(t *testing.T) []workload {
	sets := map[string][]row{}
	for _, name := range []string{"tau-airline", "bfcl-live", "mt-bench", "support-en", "support-id"} {
		rows := rig.Public[row](t, name)
		for _, r := range rows {
			for i := range r.Tools {
				_ = r.Tools[i].Function.Parameters.Compact() // as on the wire; it was just read as valid
			}
		}
		sets[name] = rows
	}
	policy := sets["tau-airline"][0].Messages[0].Content
	return []workload{
		{"tau-airline", agent(sets["tau-airline"])},
		{"bfcl-live", ownTools(sets["bfcl-live"])},
		{"bfcl-catalogue", sharedTools(sets["bfcl-live"])},
		{"mt-bench", chats(sets["mt-bench"], policy, sets["support-en"])},
		{"rag-en", rag(sets["support-en"], "You answer a bank's customers from its handbook.", "# Handbook")},
		{"rag-id", rag(sets["support-id"], "Anda menjawab nasabah bank berdasarkan panduan.", "# Panduan")},
	}
}

func first[T any](n int, all []T) []T { return all[:min(n, len(all))] }

// agent replays each recorded conversation, a request for every answer in it.
func agent(rows []row) []call {
	var conversations [][]call
	for _, r := range first(tauConversations, rows) {
		var calls []call
		history := r.messages()[1:]
		for i, m := range history {
			if m.Role == "assistant" && i > 0 {
				calls = append(calls, call{tools: r.Tools, system: r.Messages[0].Content, history: history[:i]})
			}
		}
		conversations = append(conversations, calls)
	}
	return interleave(conversations)
}

// ownTools sends every row with the few tools that it came with.
func ownTools(rows []row) []call {
	var calls []call
	for _, r := range rows {
		c := call{tools: r.Tools, history: r.messages()}
		if c.history[0].Role == "system" {
			c.system, c.history = r.Messages[0].Content, c.history[1:]
		}
		calls = append(calls, c)
	}
	return calls
}

// sharedTools sends the questions to one application that offers many tools.
func sharedTools(rows []row) []call {
	var tools []tool
	for _, r := range rows {
		for _, t := range r.Tools {
			if !slices.ContainsFunc(tools, func(other tool) bool { return other.Function.Name == t.Function.Name }) {
				tools = append(tools, t)
			}
		}
	}
	calls := ownTools(first(questions, rows))
	for i := range calls {
		calls[i].tools, calls[i].system = first(catalogueTools, tools), "Call the tool that serves the user's request."
	}
	return calls
}

// chats asks each pair of questions under one long system prompt. The set has
// no answers, so others of a realistic length stand between the turns.
func chats(rows []row, system string, answers []row) []call {
	var conversations [][]call
	for i, r := range rows {
		turns := r.messages()
		answer := message{Role: "assistant", Content: texts(answers[i%len(answers)].Answer)}
		conversations = append(conversations, []call{
			{system: system, history: turns[:1]},
			{system: system, history: []message{turns[0], answer, turns[1]}},
		})
	}
	return interleave(conversations)
}

// rag sends real questions with a handbook made of the answers to others.
func rag(rows []row, system, title string) []call {
	paragraphs := []string{title}
	for _, r := range first(handbookAnswers, rows) {
		paragraphs = append(paragraphs, r.Answer)
	}
	handbook := strings.Join(paragraphs, "\n\n")
	var calls []call
	for _, r := range first(questions, rows[len(paragraphs)-1:]) {
		calls = append(calls, call{system: system, handbook: handbook, history: []message{{Role: "user", Content: texts(r.Text)}}})
	}
	return calls
}

func interleave(conversations [][]call) []call {
	var calls []call
	for len(conversations) > 0 {
		for i, c := range first(concurrent, conversations) {
			calls, conversations[i] = append(calls, c[0]), c[1:]
		}
		conversations = slices.DeleteFunc(conversations, func(c []call) bool { return len(c) == 0 })
	}
	return calls
}
