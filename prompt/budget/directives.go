package budget

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
)

// directives returns the messages of a turn that outlast its cut, given those of
// earlier turns.
func directives(turn, earlier []llm.Message) (kept []llm.Message) {
	needsItsTurn := func(m llm.Message) bool { return m.Directs() && !standsAlone(m) }
	// A result at the start answers a call in history that the provider holds.
	if turn[0].Has(llm.ToolResult) || slices.ContainsFunc(turn, needsItsTurn) {
		return turn
	}
	var previous llm.Message
	if len(earlier) > 0 {
		previous = earlier[len(earlier)-1]
	}
	for _, m := range turn {
		if m.Directs() && !repeats(m, previous) && !isAllPassages(m) {
			kept, previous = append(kept, m), m
		}
	}
	return kept
}

// elements finds those that open a text, under a heading or not, and end a line.
var elements = regexp.MustCompile(`(?sm)\A(?:#[^\n]*\s+)?<.*</[\w-]+>\r?$`)

// preamble returns the text of a message that opens a conversation, where agents
// put a project's instructions. If m asks the first question, that is left out,
// since the model would answer it again: it is the last text outside elements.
func preamble(m llm.Message, asks bool) []llm.Message {
	if m.Role != llm.User || m.Directs() {
		return nil
	}
	var texts []string
	for _, p := range slices.Backward(m.Parts) {
		if p.Kind != llm.Text {
			continue
		}
		text := strings.TrimSpace(retrievedElement.ReplaceAllString(p.Text(), ""))
		if start := elements.FindString(text); asks && start != text {
			text, asks = start, false
		}
		if text != "" {
			texts = slices.Insert(texts, 0, text)
		}
	}
	if asks && len(texts) > 0 { // the question is an element too
		texts = texts[:len(texts)-1]
	}
	if len(texts) == 0 {
		return nil
	}
	part := llm.TextPart(strings.Join(texts, "\n\n"))
	part.Raw = part.Literal
	// Every format reads this.
	return []llm.Message{{Role: llm.User, Parts: []llm.Part{part}, Raw: fmt.Appendf(nil, `{"role":"user","content":%s}`, part.Literal)}}
}

// standsAlone reports whether providers accept m without the rest of its turn.
func standsAlone(m llm.Message) bool {
	if m.Role == llm.System || OpensTurn(m) {
		return true
	}
	isItem := len(m.Parts) == 1 && bytes.Equal(m.Parts[0].Raw, m.Raw) // of the Responses API
	// A reference may name a call, and its type is optional.
	return isItem && m.Parts[0].Type != "item_reference" && m.Parts[0].Type != "" && !bytes.Contains(m.Raw, []byte(`"call_id"`))
}

// repeats finds the reminder that some clients add at every turn.
func repeats(m, previous llm.Message) bool {
	return m.Role == llm.System && m.Raw != nil && bytes.Equal(m.Raw, previous.Raw)
}

func isAllPassages(m llm.Message) bool {
	return len(m.Parts) == 1 && withoutPassages([]llm.Message{m})[0].Text() == emptied
}

// withoutPassages returns a copy of directives without their retrieved passages,
// which belong to the turn that they were retrieved for.
func withoutPassages(messages []llm.Message) []llm.Message {
	messages = slices.Clone(messages)
	removePassages(messages, findPassages(messages, 0, len(messages), estimated))
	return messages
}

// afterUserMessages moves each system message to where Anthropic accepts one:
// after the next user message, and before its answer.
func afterUserMessages(messages []llm.Message) []llm.Message {
	var placed, waiting []llm.Message
	for _, m := range messages {
		if m.Role == llm.System {
			waiting = append(waiting, m)
			continue
		}
		if m.Role == llm.Assistant && len(placed) > 0 && placed[len(placed)-1].Role != llm.Assistant {
			placed, waiting = append(placed, waiting...), nil
		}
		placed = append(placed, m)
	}
	return append(placed, waiting...)
}

// savedDirectives is the form of Cut.Directives.
type savedDirectives struct {
	Format   string           `json:"format"`
	Messages []jsontext.Value `json:"messages"`
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func saveDirectives(format llm.Format, messages []llm.Message) (string, error) {
	if len(messages) == 0 {
		return "", nil
	}
	saved := savedDirectives{Format: format.Name()}
	for _, m := range messages {
		saved.Messages = append(saved.Messages, m.Raw)
	}
	data, err := json.Marshal(saved, lenient)
	return string(data), err
}

// loadDirectives returns saved messages in a request's format, which need not be
// the one that they were saved in.
func loadDirectives(format llm.Format, data string) ([]llm.Message, error) {
	if data == "" {
		return nil, nil
	}
	var saved savedDirectives
	if err := json.Unmarshal([]byte(data), &saved, lenient); err != nil {
		return nil, err
	}
	from := formats.Named(saved.Format)
	if from == nil {
		return nil, fmt.Errorf("unknown format %q", saved.Format)
	}
	messages := make([]llm.Message, len(saved.Messages))
	for i, raw := range saved.Messages {
		var err error
		if messages[i], err = from.ParseMessage(raw); err != nil {
			return nil, err
		}
	}
	if saved.Format != format.Name() {
		return format.Adopt(messages)
	}
	return messages, nil
}
