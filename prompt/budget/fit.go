package budget

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
)

// Cut stands for the start of a conversation that prompts no longer hold. A
// session keeps it, so as not to read or summarize that part again.
type Cut struct {
	Messages int    `json:"messages"`
	Tokens   int    `json:"tokens"`
	Summary  string `json:"summary,omitzero"`
	// Directives holds, as JSON, those of the messages that prompts keep after all.
	Directives string `json:"directives,omitzero"`
}

// Options say how a request is fitted.
type Options struct {
	Limits Limits
	// From is what has been cut from the request already, under the same Policy.
	From Cut
	// Summarize is needed by the strategies that summarize.
	Summarize Summarizer
	// Summaries is for callers that do not keep the Cut.
	Summaries Summaries
}

// Result is a request that fits, and an account of it.
type Result struct {
	// Request is the one given if nothing had to change, or else an edited copy.
	Request *llm.Request
	// Kept and Trimmed are the tokens that were sent and left out.
	Kept, Trimmed   Layers
	TrimmedMessages int
	Summarized      bool
	// SummaryError says why history was cut without a summary of all of it.
	SummaryError error

	// Cut is the next request's From. Remaining counts the messages after it,
	// up to the end of the request that was given.
	Cut       Cut
	Remaining int
}

// defaultReserve is the room left for an answer whose length has no limit.
const defaultReserve = 4096

type fitter struct {
	Options
	req     *llm.Request
	counter Counter
	window  int

	// The request is the system prompt, history, then the input from question on.
	historyStart, question int
	history                history
	passages               []passage
	counts                 Layers
	loopTokens             int // of the tool calls and results after the question
	summaryRoom            int
}

// Fit trims req to the limits and to its model's window. History gives way
// first, then retrieved passages from the last one up. It returns an
// *OverError if the rest does not fit. req is not changed.
func Fit(ctx context.Context, req *llm.Request, options Options) (*Result, error) {
	f := &fitter{Options: options, req: req, counter: CounterFor(req.Model).Within(req.Messages)}
	earlier, err := loadDirectives(req.Format, options.From.Directives)
	if err != nil {
		return nil, fmt.Errorf("restore the instructions from earlier in the session: %w", err)
	}
	f.measure(earlier)
	f.window = min(orUnlimited(f.Limits.window()), orUnlimited(f.Limits.ModelInput)+f.counts.Output)
	if err := f.check(); err != nil {
		return nil, err
	}
	result := &Result{Kept: f.counts}
	keptPassages := f.fitPassages(result)

	// The cut that later requests keep ignores the tool loop in progress, so
	// that it never moves inside one.
	fixed := f.counts.System + result.Kept.Context + f.counts.Input + f.reserve()
	start, covered := f.cutHistory(ctx, result, f.allowance(f.window-fixed+f.loopTokens))
	if err := f.moveCut(result, covered); err != nil {
		return nil, err
	}
	summary := summaryMessages(result.Cut.Summary)
	overflows := f.historyTokens(summary, start) > f.window-fixed
	if overflows {
		summary, start = f.cutFurther(summary, start, roundDown(f.window-fixed, f.window/16))
	}

	dropped := f.history.size(0, start)
	result.Summarized = summary != nil
	result.TrimmedMessages = max(f.From.Messages+dropped.messages-len(f.history.outlasting(start)), 0)
	result.Trimmed.History = f.From.Tokens + dropped.tokens
	result.Kept.History = f.historyTokens(summary, start)
	result.Request = f.rewrite(result, summary, start, f.passages[keptPassages:], overflows)
	return result, nil
}

// historyTokens counts a summary and the turns from start on.
func (f *fitter) historyTokens(summary []llm.Message, start int) int {
	return f.counter.messages(summary) + f.history.size(start, f.history.turns()).tokens
}

// cutFurther leaves out more turns, for this request alone.
func (f *fitter) cutFurther(summary []llm.Message, start, room int) ([]llm.Message, int) {
	if f.counter.messages(summary) > room {
		summary = nil
	}
	for start < f.history.turns() && f.historyTokens(summary, start) > room {
		start++
	}
	return summary, start
}

func (f *fitter) measure(earlier []llm.Message) {
	messages := f.req.Messages
	for f.historyStart < len(messages) && messages[f.historyStart].Role == llm.System {
		f.historyStart++
	}
	f.question = max(len(messages)-1, f.historyStart)
	for f.question > f.historyStart && !OpensTurn(messages[f.question]) {
		f.question--
	}
	f.loopTokens = f.counter.messages(messages[min(f.question+1, len(messages)):])
	// Instructions placed right before the question are about it.
	for f.question > f.historyStart && messages[f.question-1].Role == llm.System {
		f.question--
	}
	inSystem := findPassages(messages, 0, f.historyStart, f.counter)
	system := f.counter.definitions(f.req) + f.counter.messages(messages[:f.historyStart]) - passageTokens(inSystem)
	// A preamble that is larger would crowd out the conversation, or have it refused.
	room := min(orUnlimited(f.Limits.window())/4, orUnlimited(f.Limits.System)-system)
	if f.From.Tokens > 0 {
		room = 0 // the first question has been cut already
	}
	f.history = newHistory(earlier, messages[f.historyStart:f.question], f.counter, room)

	inInput := findPassages(messages, f.question, len(messages), f.counter)
	f.passages = slices.Concat(inSystem, inInput)
	f.counts = Layers{
		System:  system + f.counter.messages(withoutPassages(f.history.directives)),
		History: f.From.Tokens + f.history.size(0, f.history.turns()).tokens,
		Context: passageTokens(f.passages),
		Input:   f.counter.messages(messages[f.question:]) - passageTokens(inInput),
		Output:  f.req.MaxOutput,
	}
	if limit := f.Limits.Output; limit > 0 && limit < orUnlimited(f.req.MaxOutput) {
		f.counts.Output = limit
	}
}

func (f *fitter) check() error {
	switch c := f.counts; {
	case c.System > orUnlimited(f.Limits.System):
		return &OverError{"system budget", f.Limits.System, c}
	case c.Input > orUnlimited(f.Limits.Input):
		return &OverError{"input budget", f.Limits.Input, c}
	case c.System+c.Input+c.Output > f.window:
		// An estimate is no ground to refuse what the provider may accept.
		if f.window == f.Limits.Window || f.window != unlimited && f.countedExactly() {
			return &OverError{"context window", f.window, c}
		}
	}
	return nil
}

func (f *fitter) countedExactly() bool {
	guessed := func(p llm.Part) bool {
		return p.Kind == llm.Image || p.Kind == llm.Other || p.Kind == llm.Reasoning || len(p.Attached) > 0 || len(p.Literal) > maxTokenized
	}
	uncut := slices.Concat(f.req.Messages[:f.historyStart], f.req.Messages[f.question:])
	return f.counter != estimated && !slices.ContainsFunc(uncut, func(m llm.Message) bool {
		return slices.ContainsFunc(m.Parts, guessed)
	})
}

func (f *fitter) reserve() int {
	if f.counts.Output > 0 {
		return min(f.counts.Output, f.window)
	}
	return min(defaultReserve, f.window/8)
}

// fitPassages returns how many passages stay.
func (f *fitter) fitPassages(result *Result) int {
	room := min(orUnlimited(f.Limits.Context), f.window-f.counts.System-f.counts.Input-f.reserve())
	kept := len(f.passages)
	for kept > 0 && result.Kept.Context > room {
		kept--
		result.Kept.Context -= f.passages[kept].tokens
		result.Trimmed.Context += f.passages[kept].tokens
	}
	return kept
}

// roundDown keeps the room for history the same while questions vary in length.
func roundDown(room, step int) int {
	if step == 0 || room < step {
		return max(room, 0)
	}
	return room - room%step
}

func (f *fitter) allowance(room int) allowance {
	whole := size{min(orUnlimited(f.Limits.History), roundDown(room, f.window/16)), orUnlimited(f.Limits.Messages)}
	a := allowance{whole: whole, rest: whole}
	if f.Limits.Strategy.summarizes() {
		wrapping := f.counter.messages(summaryMessages(" ")) + 1
		room := min(max(whole.tokens/5, 2*minSummaryTokens), maxSummaryTokens, whole.tokens/2-wrapping)
		if room >= minSummaryTokens {
			f.summaryRoom = room
			a.rest.tokens -= room + wrapping
		}
	}
	a.keep = size{a.rest.tokens / 2, a.rest.messages / 2}
	return a
}

// cutHistory sets the summary of result.Cut. It returns the first turn that the
// prompt keeps, and the first that the summary, if one is due, does not cover.
func (f *fitter) cutHistory(ctx context.Context, result *Result, a allowance) (start, covered int) {
	window := a
	window.keep.tokens = a.whole.tokens / 2
	if f.summaryRoom > 0 && f.Limits.Strategy == Summary {
		a.keep = size{}
	}
	cuts := f.history.cuts(a, f.From.Messages > 0)
	summary := f.From.Summary
	if len(cuts) > 0 {
		start = cuts[len(cuts)-1]
		covered = start
	}
	if len(cuts) > 0 && f.summaryRoom > 0 {
		steps := maxSteps
		if f.req.SignedReasoning && slices.ContainsFunc(f.req.Messages[f.question:], hasReasoning) {
			steps = 0 // a new summary would invalidate the reasoning in progress
		}
		summary, covered, result.SummaryError = f.summarize(ctx, summary, cuts, steps)
	}
	if covered < start {
		// Without a summary of it, keep as much as the window strategy would.
		start = max(covered, slices.Max(append(f.history.cuts(window, f.From.Messages > 0), 0)))
	}
	result.Cut.Summary = summary
	return start, covered
}

// moveCut sets the rest of result.Cut, for a cut before that turn.
func (f *fitter) moveCut(result *Result, turn int) (err error) {
	done, kept := f.history.size(0, turn), f.history.outlasting(turn)
	if turn > 0 && turn == f.history.turns() {
		// A session resumes at a user's message, so the instructions before the
		// question go with the turn that they follow.
		input := f.req.Messages[f.question:]
		if n := slices.IndexFunc(input, OpensTurn); n > 0 {
			done.messages, kept = done.messages+n, slices.Concat(kept, directives(input[:n], kept))
		}
	}
	result.Cut.Messages, result.Cut.Tokens = f.From.Messages+done.messages, f.From.Tokens+done.tokens
	result.Remaining = len(f.req.Messages) - f.historyStart - done.messages
	result.Cut.Directives, err = saveDirectives(f.req.Format, kept)
	return err
}

func (f *fitter) rewrite(result *Result, summary []llm.Message, start int, passages []passage, overflows bool) *llm.Request {
	dropped, kept := f.history.size(0, start).messages, withoutPassages(f.history.outlasting(start))
	// Signed reasoning is valid only after the very prefix that produced it.
	// Under a context budget, an earlier question may have been sent trimmed.
	prefixChanged := result.TrimmedMessages > 0 || len(passages) > 0 || f.Limits.Context > 0
	stale := f.req.SignedReasoning && prefixChanged
	if !stale && dropped == 0 && len(kept) == 0 && summary == nil && len(passages) == 0 && f.counts.Output == f.req.MaxOutput {
		return f.req
	}
	req := f.req.Clone()
	if f.counts.Output != req.MaxOutput {
		req.SetMaxOutput = f.counts.Output
	}
	removePassages(req.Messages, passages)
	earlier, input := req.Messages[f.historyStart+dropped:f.question], req.Messages[f.question:]
	if stale {
		kept, earlier = WithoutReasoning(kept), WithoutReasoning(earlier)
		if overflows {
			input = WithoutReasoning(input)
		}
	}
	conversation := slices.Concat(kept, summary, earlier, input)
	if dropped+len(kept) > 0 && req.Format == (anthropic.Format{}) {
		conversation = afterUserMessages(conversation)
	}
	req.Messages = slices.Concat(req.Messages[:f.historyStart], conversation)
	return req
}
