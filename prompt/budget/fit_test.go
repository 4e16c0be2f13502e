package budget_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

func say(role llm.Role, text string) llm.Message {
	return llm.Message{Role: role, Parts: []llm.Part{llm.TextPart(text)}}
}

func tool(role llm.Role, kind llm.PartKind, id, text string) llm.Message {
	return llm.Message{Role: role, Parts: []llm.Part{{Kind: kind, CallID: id, Literal: llm.TextPart(text).Literal}}}
}

func words(n int) string { return strings.Repeat(" word", n) }

// conversation returns a system prompt, so many turns, and a question.
func conversation(turns int) *llm.Request {
	req := &llm.Request{Model: "gpt-4o", Messages: []llm.Message{say(llm.System, "Be brief.")}}
	for i := range turns {
		req.Messages = append(req.Messages,
			say(llm.User, fmt.Sprint("question ", i, words(15))), say(llm.Assistant, fmt.Sprint("answer ", i, words(25))))
	}
	req.Messages = append(req.Messages, say(llm.User, fmt.Sprint("question ", turns, words(15))))
	return req
}

func history(tokens int, strategy budget.Strategy) budget.Limits {
	return budget.Limits{Layers: budget.Layers{History: tokens}, Strategy: strategy}
}

func fit(t *testing.T, req *llm.Request, options budget.Options) *budget.Result {
	t.Helper()
	result, err := budget.Fit(t.Context(), req, options)
	require.NoError(t, err)
	return result
}

func texts(req *llm.Request) (all []string) {
	for _, m := range req.Messages {
		all = append(all, m.Text())
	}
	return all
}

func TestRequestThatFitsIsReturnedAsItIs(t *testing.T) {
	req := conversation(3)
	result := fit(t, req, budget.Options{Limits: history(1000, budget.Window)})
	assert.Same(t, req, result.Request)
	assert.Zero(t, result.Trimmed)
	assert.Equal(t, 7, result.Kept.System)
}

func TestCutsAreLargeAndHoldStill(t *testing.T) {
	const limit = 600
	var before *budget.Result
	cuts := 0
	for turns := range 60 {
		result := fit(t, conversation(turns), budget.Options{Limits: history(limit, budget.Window)})
		require.LessOrEqual(t, result.Kept.History, limit)
		switch {
		case before == nil:
		case result.Trimmed.History == before.Trimmed.History:
			require.Equal(t, texts(before.Request), texts(result.Request)[:len(before.Request.Messages)])
		default:
			cuts++
			require.GreaterOrEqual(t, result.Trimmed.History-before.Trimmed.History, limit/3)
		}
		before = result
	}
	assert.InDelta(t, 7, cuts, 2)
}

func TestCutFreesAThirdUnlessOnlyThePreviousTurnIsLeft(t *testing.T) {
	const limit = 600
	random := rand.New(rand.NewPCG(1, 2))
	req, trimmed, small := conversation(0), 0, 0
	for range 150 {
		req.Messages = append(req.Messages, say(llm.Assistant, words(random.IntN(1+random.IntN(700)))), say(llm.User, "more"))
		result := fit(t, req, budget.Options{Limits: history(limit, budget.Window)})
		if freed := result.Trimmed.History - trimmed; freed > 0 && freed < limit/3 {
			small++
			require.Len(t, result.Request.Messages, 4)
			require.Greater(t, result.Kept.History, limit*2/3)
		}
		trimmed = result.Trimmed.History
	}
	assert.Positive(t, small)
}

func TestHistoryIsLimitedByMessages(t *testing.T) {
	for turns := 4; turns < 20; turns++ {
		result := fit(t, conversation(turns), budget.Options{Limits: budget.Limits{Messages: 8}})
		assert.InDelta(t, 6, len(result.Request.Messages)-2, 2)
	}
}

func TestPreviousTurnStaysIfItFits(t *testing.T) {
	req := conversation(2)
	req.Messages[4] = say(llm.Assistant, words(160))
	result := fit(t, req, budget.Options{Limits: history(200, budget.Window)})
	assert.Equal(t, slices.Delete(texts(req), 1, 3), texts(result.Request))
}

func TestInstructionBeforeTheQuestionIsNotHistory(t *testing.T) {
	req := conversation(4)
	req.Format = chat.Format{}
	req.Messages = slices.Insert(req.Messages, len(req.Messages)-1, say(llm.System, "Answer in French."))
	result := fit(t, req, budget.Options{Limits: history(10, budget.Window)})
	assert.Equal(t, []string{"Be brief.", "Answer in French.", "question 4" + words(15)}, texts(result.Request))
}

func TestRandomConversationsFitAndKeepToolCallsPaired(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		req := &llm.Request{Model: "any", MaxOutput: random.IntN(50), Messages: []llm.Message{say(llm.System, words(random.IntN(30)))}}
		question := 0
		for turn := range 1 + random.IntN(20) {
			if turn > 0 {
				req.Messages = append(req.Messages, say(llm.Assistant, words(random.IntN(60))))
			}
			question = len(req.Messages)
			req.Messages = append(req.Messages, say(llm.User, words(random.IntN(40))))
			for call := range random.IntN(3) {
				id := fmt.Sprint(turn, "/", call)
				req.Messages = append(req.Messages, tool(llm.Assistant, llm.ToolCall, id, "{}"), tool(llm.Tool, llm.ToolResult, id, words(random.IntN(50))))
			}
		}
		limits := history(20+random.IntN(900), []budget.Strategy{budget.Window, budget.Summary, budget.Hybrid}[random.IntN(3)])
		limits.Window = 420 + random.IntN(900)
		result := fit(t, req, budget.Options{Limits: limits, Summarize: func(context.Context, string, string, int) (string, error) {
			return words(random.IntN(500)), nil
		}})

		kept, tokens := result.Request.Messages, 0
		for i, m := range kept {
			tokens += budget.CounterFor("any").Message(m)
			if m.Role == llm.Tool {
				require.Equal(t, m.Parts[0].CallID, kept[i-1].Parts[0].CallID)
			}
		}
		require.LessOrEqual(t, tokens+req.MaxOutput, limits.Window)
		require.LessOrEqual(t, result.Kept.History, limits.History)
		require.Equal(t, tokens, result.Kept.System+result.Kept.History+result.Kept.Input)
		require.Equal(t, req.Messages[0], kept[0])
		require.Equal(t, llm.User, kept[1].Role)
		require.Equal(t, req.Messages[question:], kept[len(kept)-len(req.Messages)+question:])
	}
}

func TestHistoryGivesWayBeforePassagesAndThoseFromTheLastUp(t *testing.T) {
	passage := func(name string) string { return `<retrieved id="` + name + `">` + words(100) + "</retrieved>\n" }
	req := conversation(3)
	req.MaxOutput = 10
	req.Messages[0] = say(llm.System, "Be brief.\n"+passage("a"))
	req.Messages[7] = say(llm.User, passage("b")+passage("c")+"Why?")
	within := func(limits budget.Limits) []string { return texts(fit(t, req, budget.Options{Limits: limits}).Request) }

	assert.Equal(t, []string{"Be brief.\n" + passage("a"), passage("b") + passage("c") + "Why?"}, within(budget.Limits{Window: 380}))
	assert.Equal(t, []string{"Be brief.\n" + passage("a"), passage("b") + "Why?"}, within(budget.Limits{Window: 270}))
	assert.Equal(t, []string{"Be brief.\n", "Why?"}, within(budget.Limits{Window: 50}))
	assert.Equal(t, append(texts(req)[:7], "Why?"), within(budget.Limits{Layers: budget.Layers{Context: 150}}))
	assert.Contains(t, req.Messages[7].Text(), passage("c"), "the caller's request is not changed")
}

func TestSystemPromptAndQuestionAreRefusedRatherThanCut(t *testing.T) {
	for what, limits := range map[string]budget.Limits{
		"system budget":  {Layers: budget.Layers{System: 5}},
		"input budget":   {Layers: budget.Layers{Input: 5}},
		"context window": {ModelWindow: 20},
	} {
		_, err := budget.Fit(t.Context(), conversation(1), budget.Options{Limits: limits})
		require.ErrorContains(t, err, what)
		assert.ErrorContains(t, err, "system=7, history=54, context=0, input=22, output=0")
	}
}

func TestEstimateAloneDoesNotRefuseARequest(t *testing.T) {
	otherModel, withImage, hugeSystem := conversation(1), conversation(1), conversation(1)
	hugeSystem.Messages[0] = say(llm.System, words(250_000))
	otherModel.Model = "claude-haiku-4-5"
	withImage.Messages[3].Parts = []llm.Part{{Kind: llm.Image}}
	for _, req := range []*llm.Request{otherModel, withImage, hugeSystem} {
		assert.Len(t, fit(t, req, budget.Options{Limits: budget.Limits{ModelWindow: 20}}).Request.Messages, 2)
	}
}

func TestOutputBudgetOnlyLowersTheLimit(t *testing.T) {
	for asked, want := range map[int]int{0: 100, 500: 100, 50: 0} {
		req := conversation(0)
		req.MaxOutput = asked
		assert.Equal(t, want, fit(t, req, budget.Options{Limits: budget.Limits{Layers: budget.Layers{Output: 100}}}).Request.SetMaxOutput)
	}
}

func TestCutDropsEarlierSignedReasoningAndKeepsThatOfTheToolLoop(t *testing.T) {
	thought := llm.Part{Kind: llm.Reasoning, Raw: []byte(`{"signature":"s"}`)}
	req := conversation(10)
	req.SignedReasoning = true
	req.Messages = append(req.Messages, tool(llm.Assistant, llm.ToolCall, "1", "{}"), tool(llm.Tool, llm.ToolResult, "1", "ok"))
	for i, m := range req.Messages {
		if m.Role == llm.Assistant {
			req.Messages[i].Parts = append([]llm.Part{thought}, m.Parts...)
		}
	}
	assert.Same(t, req, fit(t, req, budget.Options{Limits: history(5000, budget.Window)}).Request)

	kept := fit(t, req, budget.Options{Limits: history(300, budget.Window)}).Request.Messages
	require.Greater(t, len(kept), 5)
	for i, m := range kept {
		assert.Equal(t, i == len(kept)-2, m.Has(llm.Reasoning), "message %d", i)
	}
}

// summarizer numbers its summaries, and is their store too.
type summarizer struct {
	asked  []string
	stored map[string]string
	err    error
}

func (s *summarizer) summarize(_ context.Context, _, text string, _ int) (string, error) {
	s.asked = append(s.asked, text)
	return fmt.Sprint("summary #", len(s.asked), "."), s.err
}

func (s *summarizer) Latest(_ context.Context, digests []string) (int, string, error) {
	for i, digest := range slices.Backward(digests) {
		if summary, ok := s.stored[digest]; ok {
			return i, summary, nil
		}
	}
	return -1, "", nil
}

func (s *summarizer) Save(_ context.Context, digest, summary string) error {
	s.stored[digest] = summary
	return nil
}

func TestSummaryIsMadeOnceAndExtended(t *testing.T) {
	for _, strategy := range []budget.Strategy{budget.Summary, budget.Hybrid} {
		s := &summarizer{stored: map[string]string{}}
		for turns := range 40 {
			options := budget.Options{Limits: history(600, strategy), Summarize: s.summarize, Summaries: s}
			made := len(s.asked)
			result := fit(t, conversation(turns), options)
			if len(s.asked) > made {
				assert.Equal(t, strategy == budget.Summary, len(result.Request.Messages) == 4, "only hybrid keeps recent turns")
			}
			assert.Equal(t, texts(result.Request), texts(fit(t, conversation(turns), options).Request))
			if made > 0 {
				assert.Contains(t, result.Request.Messages[1].Text(), fmt.Sprint("summary #", len(s.asked), "."))
			}
		}
		require.Greater(t, len(s.asked), 2)
		assert.Contains(t, s.asked[2], "summary #2.")
		for turn := range 20 {
			assert.Equal(t, 1, strings.Count(strings.Join(s.asked, ""), fmt.Sprint("question ", turn, " ")), "turn %d", turn)
		}
	}
}

func TestSavedCutGivesTheSamePromptsAsTheWholeConversation(t *testing.T) {
	for _, strategy := range []budget.Strategy{budget.Window, budget.Summary, budget.Hybrid} {
		stateless, stateful := &summarizer{stored: map[string]string{}}, &summarizer{}
		var cut budget.Cut
		for turns := range 40 {
			limits := history(500, strategy)
			want := fit(t, conversation(turns), budget.Options{Limits: limits, Summarize: stateless.summarize, Summaries: stateless})
			tail := conversation(turns)
			tail.Messages = slices.Delete(tail.Messages, 1, 1+cut.Messages)
			got := fit(t, tail, budget.Options{Limits: limits, Summarize: stateful.summarize, From: cut})
			require.Equal(t, texts(want.Request), texts(got.Request))
			require.Equal(t, want.Trimmed, got.Trimmed)
			require.Equal(t, 2*turns+1-got.Cut.Messages, got.Remaining)
			cut = got.Cut
		}
	}
}

func TestFailedSummaryFallsBackToTheWindowAndLosesNothing(t *testing.T) {
	s := &summarizer{err: errors.New("overloaded")}
	result := fit(t, conversation(12), budget.Options{Limits: history(600, budget.Summary), Summarize: s.summarize})
	assert.ErrorIs(t, result.SummaryError, s.err)
	assert.False(t, result.Summarized)
	assert.InDelta(t, 300, result.Kept.History, 100)
	assert.Zero(t, result.Cut, "the next request summarizes from the start")
}

func TestLongConversationIsSummarizedOverSeveralRequests(t *testing.T) {
	s := &summarizer{stored: map[string]string{}}
	options := budget.Options{Limits: history(3000, budget.Hybrid), Summarize: s.summarize, Summaries: s}
	first := fit(t, conversation(1200), options)
	assert.Len(t, s.asked, 4)
	assert.Less(t, first.Cut.Messages, first.TrimmedMessages)
	second := fit(t, conversation(1200), options)
	assert.Equal(t, second.Cut.Messages, second.TrimmedMessages)
}
