package embed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"golang.org/x/sync/singleflight"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

const (
	// Some servers cut a long input short without saying so. Most models read
	// 512 tokens or more, and OpenAI's 8,192; a token is at least a byte.
	maxRemoteBytes = 500
	maxOpenAIBytes = 8000

	maxRemoteCalls = 256
	remoteTimeout  = 10 * time.Second
)

// RemoteOptions configures an OpenAI-compatible embedder.
type RemoteOptions struct {
	// URL is the base URL, as in https://api.openai.com/v1.
	URL, Model, APIKey string
	// OnUsage, if set, is told the tokens that each call was billed for.
	OnUsage func(tokens int)
}

// Remote embeds at an OpenAI-compatible endpoint.
type Remote struct {
	options  RemoteOptions
	service  openai.EmbeddingService
	maxBytes int
	recent   bounded.Table[cache.Key, cache.Vector]
	flights  singleflight.Group
	calls    chan struct{} // holds a value for each call under way
}

var _ cache.Embedder = (*Remote)(nil)

// NewRemote makes no call, and reads no OPENAI_* variable.
func NewRemote(o RemoteOptions) *Remote {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxRemoteCalls, maxRemoteCalls
	r := &Remote{
		options: o,
		// Unlike openai.NewClient, a bare service ignores the environment.
		service: openai.NewEmbeddingService(
			option.WithBaseURL(o.URL),
			option.WithAPIKey(o.APIKey),
			option.WithMaxRetries(0),
			option.WithHTTPClient(&http.Client{Transport: transport}),
		),
		maxBytes: maxRemoteBytes,
		recent:   newRecent(),
		calls:    make(chan struct{}, maxRemoteCalls),
	}
	if strings.Contains(o.Model, "text-embedding-3-") || strings.Contains(o.Model, "text-embedding-ada-") {
		r.maxBytes = maxOpenAIBytes
	}
	return r
}

// Embed shares one call between equal texts. The call outlives a caller who
// gives up, so that the vector that is paid for is remembered.
func (r *Remote) Embed(ctx context.Context, text string) (cache.Vector, error) {
	if len(text) > r.maxBytes || strings.TrimSpace(text) == "" {
		return cache.Vector{}, cache.ErrUnembeddable
	}
	if vector, ok := r.recent.Get(cache.Digest(text)); ok {
		return vector, nil
	}
	if err := ctx.Err(); err != nil {
		return cache.Vector{}, err
	}
	select {
	case result := <-r.flights.DoChan(text, func() (any, error) { return r.call(strings.Clone(text)) }):
		return result.Val.(cache.Vector), result.Err
	case <-ctx.Done():
		return cache.Vector{}, ctx.Err()
	}
}

func (r *Remote) call(text string) (vector cache.Vector, err error) {
	defer catchPanic(&err)
	if vector, ok := r.recent.Get(cache.Digest(text)); ok {
		return vector, nil // another call ended while this one started
	}
	select {
	case r.calls <- struct{}{}:
		defer func() { <-r.calls }()
	default:
		return vector, cache.ErrBusy
	}
	ctx, cancel := context.WithTimeout(context.Background(), remoteTimeout)
	defer cancel()
	reply, err := r.service.New(ctx, openai.EmbeddingNewParams{
		Model:          r.options.Model,
		Input:          openai.EmbeddingNewParamsInputUnion{OfString: openai.String(text)},
		EncodingFormat: openai.EmbeddingNewParamsEncodingFormatFloat,
	})
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		// The body is left out: it may quote the question or the key.
		return vector, fmt.Errorf("embed with %s: status %d", r.options.Model, refusal.StatusCode)
	}
	if err != nil {
		return vector, fmt.Errorf("embed with %s: %w", r.options.Model, err)
	}
	if r.options.OnUsage != nil {
		r.options.OnUsage(int(max(reply.Usage.PromptTokens, 0)))
	}
	if len(reply.Data) != 1 {
		return vector, fmt.Errorf("embed with %s: got %d vectors for one text", r.options.Model, len(reply.Data))
	}
	if vector, err = unitVector(r.options.Model, reply.Data[0].Embedding); err == nil {
		r.recent.Set(cache.Digest(text), vector)
	}
	return vector, err
}
