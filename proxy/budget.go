package proxy

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

const budgetHeader = "Reprise-Budget"

// limits returns nil for a request without a session or a budget.
func (p *Proxy) limits(r *request, req *llm.Request) (*budget.Limits, error) {
	lines := r.Header[budgetHeader]
	if !r.inSession() && lines == nil && !p.Budget.Any() {
		return nil, nil
	}
	limits := p.Budget
	if lines != nil {
		var err error
		if limits, err = limits.With(strings.Join(lines, ",")); err != nil {
			return nil, failure.New(http.StatusBadRequest, "invalid_header", "header "+budgetHeader+": "+err.Error())
		}
	}
	if !r.inSession() && r.controls.NoStore {
		limits.Strategy = budget.Window // a summary would have to be stored
	}
	model, _ := p.Models.Lookup(req.Model)
	limits.ModelWindow, limits.ModelInput = model.Context, model.MaxInput
	return &limits, nil
}

// fit returns the request as its budget allows it. The result is nil if it has
// no budget.
func (p *Proxy) fit(ctx context.Context, r *request, conv *conversation) (*llm.Request, *budget.Result, error) {
	if conv.limits == nil {
		return conv.request, nil, nil
	}
	options := budget.Options{Limits: *conv.limits, Summarize: summarizer{p, r, conv.request.Model}.summarize}
	if conv.turn != nil {
		options.From = conv.turn.From
	} else {
		options.Summaries = p.Sessions.Summaries(r.owner(conv.request))
	}
	result, err := budget.Fit(ctx, conv.request, options)
	if err != nil {
		return nil, nil, failure.BadRequest("context_length_exceeded", err)
	}
	if conv.turn != nil {
		conv.turn.SetCut(result.Cut, result.Remaining)
	}
	if result.Request == conv.request {
		return conv.request, result, nil
	}
	req, err := result.Request.Reparse()
	if err != nil {
		return nil, nil, failure.BadRequest("invalid_message", err)
	}
	return req, result, nil
}

func setBudgetHeaders(header http.Header, result *budget.Result) {
	if result == nil {
		return
	}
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
