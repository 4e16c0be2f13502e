package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/metrics"
)

const (
	summaryTimeout = 30 * time.Second
	// After a summary has timed out, a tenant's requests do not wait for another
	// for summaryPause.
	summaryPause = 5 * time.Minute
	// reasoningRoom lets a model think before it writes the summary.
	reasoningRoom = 2000
)

// summarize is a budget.Summarizer. It asks the provider that the request goes
// to, with the request's credential, so the caller pays and the conversation
// is shown to nobody new.
func (x *exchange) summarize(ctx context.Context, instructions, text string, maxTokens int) (string, error) {
	if x.summaryPauses.holds(cache.Digest(x.Tenant), x.Now()) {
		return "", errors.New("summaries are paused after a timeout")
	}
	ctx, cancel := context.WithTimeout(ctx, summaryTimeout)
	defer cancel()
	model := x.req.Model
	if x.SummaryModel != "" && x.upstream.origin == x.Upstream.origin {
		model = x.SummaryModel
	}
	// The service is made directly, since a client would add OPENAI_API_KEY.
	service := openai.NewChatCompletionService(option.WithBaseURL(x.upstream.origin), option.WithMaxRetries(0),
		option.WithHTTPClient(summaryClient{x, maxTokens + reasoningRoom}))
	reply, err := service.New(ctx, openai.ChatCompletionNewParams{
		Model:    model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(instructions), openai.UserMessage(text)},
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		x.summaryPauses.set(cache.Digest(x.Tenant), x.Now().Add(summaryPause))
	}
	summary := ""
	if err == nil {
		x.Metrics.Ledger.Cost(model, metrics.CostSummary, llm.Usage{
			Input: int(reply.Usage.PromptTokens), Output: int(reply.Usage.CompletionTokens),
			CacheRead: int(reply.Usage.PromptTokensDetails.CachedTokens),
		})
		if len(reply.Choices) > 0 {
			summary = reply.Choices[0].Message.Content
		}
	}
	x.Metrics.Summarized(summary != "")
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		// The provider's message may quote the key or the conversation.
		err = fmt.Errorf("the provider answered a request for a summary with %d", refusal.StatusCode)
	}
	return summary, err
}

// summaryClient sends the SDK's call in the caller's name, to the Chat
// Completions endpoint beside the one that the caller used.
type summaryClient struct {
	*exchange
	maxOutput int
}

func (c summaryClient) Do(call *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(call.Body)
	if err != nil {
		return nil, err
	}
	// The format knows by which name a model takes its limit.
	req, err := chat.Format{}.Parse(body)
	if err != nil {
		return nil, err
	}
	req.SetMaxOutput = c.maxOutput
	if body, err = req.Format.Encode(req); err != nil {
		return nil, err
	}

	const endpoint = "/chat/completions"
	path := c.r.URL.Path
	if !strings.HasSuffix(path, endpoint) {
		path = path[:strings.LastIndexByte(path, '/')] + endpoint
	}
	out := c.outbound(call.Context(), http.MethodPost, c.upstream.locate(&url.URL{Path: path, RawQuery: c.r.URL.RawQuery}), body)
	if key := out.Header.Get("X-Api-Key"); key != "" && out.Header.Get("Anthropic-Version") != "" && out.Header.Get("Authorization") == "" {
		// Anthropic's compatible endpoint takes its key as OpenAI's does.
		out.Header.Set("Authorization", "Bearer "+key)
		out.Header.Del("X-Api-Key")
	}
	for _, name := range []string{"Idempotency-Key", "X-Request-Id", "Anthropic-Version", "Anthropic-Beta"} {
		out.Header.Del(name) // these speak of the caller's own request
	}
	out.Header.Set("Content-Type", jsonType)
	out.Header.Set("Accept", jsonType)
	resp, err := c.Transport.RoundTrip(out)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, c.MaxAnswer)
	}
	return resp, err
}
