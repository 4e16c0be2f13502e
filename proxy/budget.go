package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

const budgetHeader = "Reprise-Budget"

// readBudget sets x.limits for a request with a session or a budget. It answers
// the request itself if the header is wrong.
func (x *exchange) readBudget(inSession bool) bool {
	lines := x.r.Header[budgetHeader]
	if !inSession && lines == nil && !x.Budget.Any() {
		return true
	}
	limits := x.Budget
	if lines != nil {
		var err error
		if limits, err = limits.With(strings.Join(lines, ",")); err != nil {
			x.reject(http.StatusBadRequest, "invalid_header", "header "+budgetHeader+": "+err.Error())
			return false
		}
	}
	if !inSession && x.controls.noStore {
		limits.Strategy = budget.Window // a summary would have to be stored
	}
	model, _ := x.Prices.Lookup(x.req.Model)
	if limits.ModelWindow = model.Context; model.MaxInput > 0 {
		limits.ModelWindow = min(model.MaxInput+x.req.MaxOutput, cmp.Or(model.Context, budget.MaxLimit))
	}
	x.limits = &limits
	return true
}

// fit returns the request as its budget allows it, or nil once it has answered.
func (x *exchange) fit(ctx context.Context) *llm.Request {
	if x.limits == nil {
		return x.req
	}
	options := budget.Options{Limits: *x.limits, Summarize: x.summarize}
	if x.turn != nil {
		options.From = x.turn.From
	} else {
		options.Summaries = x.Sessions.Summaries(x.owner())
	}
	result, err := budget.Fit(ctx, x.req, options)
	if err != nil {
		x.reject(http.StatusBadRequest, "context_length_exceeded", sentence(err))
		return nil
	}
	x.failure = cmp.Or(x.failure, result.SummaryError)
	if x.turn != nil {
		x.turn.SetCut(result.Cut, result.Remaining)
	}
	req := result.Request
	if req != x.req {
		if req, err = x.rewrite(req); err != nil {
			x.reject(http.StatusBadRequest, "invalid_message", sentence(err))
			return nil
		}
	}
	x.reportBudget(result)
	return req
}

// rewrite returns an edited request as if a client had sent it so.
func (x *exchange) rewrite(edited *llm.Request) (*llm.Request, error) {
	body, err := x.format.Encode(edited)
	if err != nil {
		return nil, err
	}
	return x.format.Parse(body)
}

func (x *exchange) reportBudget(result *budget.Result) {
	x.Metrics.Fitted(result.Kept, result.Trimmed)
	header := x.w.Header()
	header.Set("Reprise-Tokens", result.Kept.String())
	if result.TrimmedMessages == 0 && result.Trimmed.Context == 0 {
		return
	}
	trimmed := fmt.Sprintf("messages=%d, history=%d, context=%d", result.TrimmedMessages, result.Trimmed.History, result.Trimmed.Context)
	if result.Summarized {
		trimmed += ", summarized"
	}
	header.Set("Reprise-Trimmed", trimmed)
}
