package budget_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

func message(role, text string) string { return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text) }

// turns returns so many turns of about 60 tokens, and a question.
func turns(n int) (messages []string) {
	for i := range n {
		messages = append(messages, message("user", fmt.Sprint("question ", i, words(15))), message("assistant", fmt.Sprint("answer ", i, words(25))))
	}
	return append(messages, message("user", "Why?"))
}

func listName(f llm.Format) string {
	if f == (responses.Format{}) {
		return "input"
	}
	return "messages"
}

func request(t *testing.T, f llm.Format, messages []string) *llm.Request {
	t.Helper()
	req, err := f.Parse(fmt.Appendf(nil, `{"model":"gpt-4o",%q:[%s]}`, listName(f), strings.Join(messages, ",")))
	require.NoError(t, err)
	return req
}

// sent returns the messages that the provider gets.
func sent(t *testing.T, result *budget.Result) (messages []string) {
	t.Helper()
	f := result.Request.Format
	body, err := f.Encode(result.Request)
	require.NoError(t, err)
	for _, m := range gjson.GetBytes(body, listName(f)).Array() {
		messages = append(messages, m.Raw)
	}
	return messages
}

var smallHistory = budget.Options{Limits: history(200, budget.Window)}

func TestACutKeepsDirectivesAndWhatItDoesNotUnderstand(t *testing.T) {
	for f, directives := range map[llm.Format][]string{
		chat.Format{}: {message("system", "Answer in Dutch."), message("developer", words(900)), `{"role":"user","content":[{"type":"novelty"}]}`},
		responses.Format{}: {
			`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"t"}]}`, message("developer", "Answer in Dutch."),
			`{"type":"configuration_update","reasoning":{"effort":"high"}}`, `{"type":"compaction","encrypted_content":"e"}`, `{"type":"novelty"}`,
		},
		anthropic.Format{}: {
			`{"role":"system","content":[{"type":"tool_removal","tool":{"type":"tool_reference","name":"t"}}]}`,
			`{"role":"system","content":[],"output_config":{"effort":"low"}}`,
		},
	} {
		for _, directive := range directives {
			result := fit(t, request(t, f, slices.Insert(turns(20), 5, directive)), smallHistory)
			got := sent(t, result)
			assert.Contains(t, got, directive)
			assert.NotContains(t, strings.Join(got, ""), "question 2 ", directive)
			assert.Equal(t, 42-len(got), result.TrimmedMessages)
			assert.LessOrEqual(t, result.Kept.History, 200)
			if f == (anthropic.Format{}) {
				assert.Equal(t, directive, got[1], "it must follow a user's message")
			}
		}
	}
}

func TestDeclaredToolsAndThePromptAfterThemAreTheSystemPrompt(t *testing.T) {
	tools := fmt.Sprintf(`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"t","description":%q}]}`, words(3000))
	req := request(t, responses.Format{}, append([]string{tools, message("developer", words(3000))}, turns(1)...))
	result := fit(t, req, smallHistory)
	assert.Same(t, req, result.Request)
	assert.Greater(t, result.Kept.System, 6000)
}

func TestAnUnknownBlockKeepsTheCallsAndResultsOfItsTurn(t *testing.T) {
	turn := []string{
		message("user", "Find a tool."), `{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"find","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"tool_reference","tool_name":"t"}]}]}`, message("assistant", "Found."),
	}
	got := sent(t, fit(t, request(t, anthropic.Format{}, slices.Concat(turn, turns(20))), smallHistory))
	assert.Equal(t, turn, got[:4])
	assert.Less(t, len(got), 14)
}

func TestAReferenceKeepsTheResultOfTheCallThatItMayName(t *testing.T) {
	turn := []string{message("user", "Look."), `{"type":"item_reference","id":"fc_1"}`, `{"type":"function_call_output","call_id":"c","output":"R"}`}
	assert.Equal(t, turn, sent(t, fit(t, request(t, responses.Format{}, slices.Concat(turn, turns(20))), smallHistory))[:3])
}

func TestAResultForACallThatTheProviderHoldsIsKept(t *testing.T) {
	const result = `{"type":"function_call_output","call_id":"c","output":"R"}`
	assert.Equal(t, result, sent(t, fit(t, request(t, responses.Format{}, append([]string{result}, turns(20)...)), smallHistory))[0])
}

func TestAttachmentsPassagesAndRepeatedOrExpiredRemindersAreCut(t *testing.T) {
	reminder := message("system", "Be kind.")
	messages := slices.Insert(turns(20), 1, reminder, reminder,
		message("system", "<retrieved>GONE</retrieved>"), message("system", "Cite.<retrieved>GONE</retrieved>"),
		`{"role":"system","clear_at":"next_user_message","content":"GONE"}`, `{"role":"user","content":[{"type":"file","file":{"filename":"GONE"}}]}`)
	got := sent(t, fit(t, request(t, chat.Format{}, messages), smallHistory))
	assert.Equal(t, []string{reminder, message("system", "Cite.")}, got[:2])
	assert.NotContains(t, strings.Join(got, ""), "GONE")
}

func TestASavedCutKeepsDirectivesInTheirOrder(t *testing.T) {
	for _, strategy := range []budget.Strategy{budget.Window, budget.Hybrid, budget.Summary} {
		options := budget.Options{Limits: history(200, strategy), Summarize: func(context.Context, string, string, int) (string, error) { return "S", nil }}
		var rest, rules []string
		for i := range 20 {
			if i%3 == 1 {
				rules = append(rules, message("system", fmt.Sprint("rule ", i)))
				rest = append(rest, rules[len(rules)-1])
			}
			rest = append(rest, message("user", words(20)))
			result := fit(t, request(t, chat.Format{}, rest), options)
			isTalk := func(m string) bool { return !strings.Contains(m, "rule") }
			require.Equal(t, strings.Join(rules, ""), strings.Join(slices.DeleteFunc(sent(t, result), isTalk), ""), "%s, turn %d", strategy, i)
			options.From, rest = result.Cut, append(rest[len(rest)-result.Remaining:], message("assistant", words(30)))
		}
		require.Greater(t, options.From.Messages, 30)
		inAnotherFormat := sent(t, fit(t, request(t, responses.Format{}, turns(0)), options))
		assert.Contains(t, inAnotherFormat[0], "rule 1")
	}
}

func TestACutKeepsTheInstructionsThatCameWithTheFirstQuestion(t *testing.T) {
	const agents, claude = "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>", "<system-reminder>\nUse tabs.\n</system-reminder>\n"
	for _, f := range []llm.Format{chat.Format{}, responses.Format{}, anthropic.Format{}} {
		parts := func(a, b string) string {
			kind := map[string]string{"input": "input_text", "messages": "text"}[listName(f)]
			return fmt.Sprintf(`{"role":"user","content":[{"type":%q,"text":%q},{"type":%[1]q,"text":%[3]q}]}`, kind, a, b)
		}
		for _, opening := range [][]string{
			{message("user", agents), message("user", "<environment_context>bash</environment_context>"), message("user", "FIRST")},
			{parts(agents, "<cwd>/app</cwd>"), message("user", "FIRST")},
			{parts(claude, "FIRST")},
			{parts("FIRST", claude)},
			{parts(claude, "<command-name>FIRST</command-name>")},
			{parts(claude, "Fix FIRST:\n<p>a</p>")},
			{parts("Use tabs.", "<retrieved>FIRST</retrieved>\nFIRST")},
			{message("user", claude+"Is <b>FIRST</b> bold?")},
		} {
			for _, limits := range []budget.Limits{{ModelWindow: 600}, {Messages: 2}, history(200, budget.Summary)} {
				options := budget.Options{Limits: limits, Summarize: func(context.Context, string, string, int) (string, error) { return "S", nil }}
				rest, got := opening, ""
				for i := range 20 {
					result := fit(t, request(t, f, rest), options)
					got = strings.Join(sent(t, result), "")
					require.Equal(t, 1, strings.Count(got, "Use tabs."), "turn %d of %s: %s", i, opening, got)
					options.From = result.Cut
					rest = slices.Concat(rest[len(rest)-result.Remaining:], []string{message("assistant", words(30)), parts(fmt.Sprint("<note>LATER ", i, ".</note>"), words(20))})
				}
				assert.NotContains(t, got, "FIRST")
				assert.NotContains(t, got, "LATER 0.")
				assert.NotContains(t, got, "LATER 9.")
			}
		}
	}
}

func TestALongDocumentBeforeTheFirstQuestionIsCutAndFailsNothing(t *testing.T) {
	req := request(t, chat.Format{}, append([]string{message("user", "GONE"+words(900))}, turns(20)...))
	for _, limits := range []budget.Limits{{ModelWindow: 800}, {Layers: budget.Layers{System: 100, History: 200}}} {
		assert.NotContains(t, strings.Join(sent(t, fit(t, req, budget.Options{Limits: limits})), ""), "GONE")
	}
}

func TestThePromptStaysWithinAnInputLimitBelowTheWindow(t *testing.T) {
	for _, limits := range []budget.Limits{{ModelWindow: 4000}, {Window: 4000}, {ModelWindow: 4000, Layers: budget.Layers{Output: 10}}} {
		limits.ModelInput = 1000
		req := conversation(40)
		req.MaxOutput = 1500
		kept := fit(t, req, budget.Options{Limits: limits}).Kept
		assert.LessOrEqual(t, kept.System+kept.History+kept.Input, 1000)
		assert.Greater(t, kept.History, 300)
	}
}
