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
)

const (
	summaryTimeout = 30 * time.Second
	// After a summary has timed out, a tenant's requests do not wait for another
	// for summaryPause.
	summaryPause = 5 * time.Minute
	// reasoningRoom lets a model think before it writes the summary.
	reasoningRoom = 2000
)

// summarizer asks the provider that the request goes to, with the request's
// credential, so the caller pays and the conversation is shown to nobody new.
type summarizer struct {
	p     *Proxy
	r     *request
	model string
}

// summarize is a budget.Summarizer.
func (s summarizer) summarize(ctx context.Context, instructions, text string, maxTokens int) (string, error) {
	p, tenant := s.p, cache.Digest(s.r.caller.Tenant)
	if p.summaryPauses.holds(tenant, p.Now()) {
		return "", errors.New("summaries are paused after a timeout")
	}
	ctx, cancel := context.WithTimeout(ctx, summaryTimeout)
	defer cancel()
	client := summaryClient{summarizer: s, maxOutput: maxTokens + reasoningRoom}
	if p.SummaryModel != "" && s.r.upstream.origin == p.Upstream.origin {
		client.model, client.otherModel = p.SummaryModel, true
	}
	// The service is made directly, since a client would add OPENAI_API_KEY.
	service := openai.NewChatCompletionService(option.WithBaseURL(s.r.upstream.origin), option.WithMaxRetries(0), option.WithHTTPClient(client))
	reply, err := service.New(ctx, openai.ChatCompletionNewParams{
		Model:    client.model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(instructions), openai.UserMessage(text)},
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		p.summaryPauses.set(tenant, p.Now().Add(summaryPause))
	}
	summary, usage := "", llm.Usage{}
	if err == nil {
		usage = llm.Usage{
			Input: int(reply.Usage.PromptTokens), Output: int(reply.Usage.CompletionTokens),
			CacheRead: int(reply.Usage.PromptTokensDetails.CachedTokens),
		}
		if len(reply.Choices) > 0 {
			summary = reply.Choices[0].Message.Content
		}
	}
	p.noteSummary(s.r, client.model, usage, summary != "")
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		// The provider's message may quote the key or the conversation.
		err = fmt.Errorf("the provider answered a request for a summary with %d", refusal.StatusCode)
	}
	return summary, err
}

// summaryClient sends the SDK's call in the caller's name, to the Chat
// Completions endpoint beside the one that the caller used.
type summaryClient struct {
	summarizer
	maxOutput int
	// otherModel says that the summary's model is not the request's.
	otherModel bool
}

// path returns that endpoint. Outside its /openai/v1, Azure picks the model of
// Chat Completions by the path, though not that of Responses.
func (c summaryClient) path() string {
	const endpoint = "/chat/completions"
	path := c.r.URL.Path
	if root, _, azure := strings.Cut(path, "/openai/deployments/"); path == "/openai/responses" || azure && c.otherModel {
		if !azure {
			root = ""
		}
		return root + "/openai/deployments/" + url.PathEscape(c.model) + endpoint
	}
	if strings.HasSuffix(path, endpoint) {
		return path
	}
	return path[:strings.LastIndexByte(path, '/')] + endpoint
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

	out := c.r.outbound(call.Context(), http.MethodPost, c.r.upstream.locate(&url.URL{Path: c.path(), RawQuery: c.r.URL.RawQuery}), body)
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
	resp, err := c.p.Transport.RoundTrip(out)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, c.p.MaxAnswer)
	}
	return resp, err
}
