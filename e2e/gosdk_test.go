package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/reprise-proxy/reprise/internal/fake"
)

// callGo is the driver for the official Go SDKs.
func callGo(j job) (r result, err error) {
	ctx := context.Background()
	watch := func(req *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		for name, value := range j.Headers {
			req.Header.Set(name, value)
		}
		resp, err := next(req)
		if err == nil {
			r.Status = resp.Header.Get("Cache-Status")
		}
		return resp, err
	}
	client := openai.NewClient(option.WithBaseURL(j.URL+"/v1"), option.WithAPIKey(j.Key),
		option.WithMaxRetries(0), option.WithMiddleware(watch))

	var final any
	switch j.API {
	case fake.Chat:
		final, err = goChat(ctx, client, j)
	case fake.Responses:
		final, r.Deltas, err = goResponses(ctx, client, j)
	case fake.Embeddings:
		final, err = goEmbeddings(ctx, client, j)
	case fake.Anthropic:
		final, err = goMessages(ctx, anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(),
			anthropicoption.WithBaseURL(j.URL), anthropicoption.WithAPIKey(j.Key),
			anthropicoption.WithMaxRetries(0), anthropicoption.WithMiddleware(watch)), j)
	}
	if err != nil {
		return r, err
	}
	r.Final, err = json.Marshal(final)
	return r, err
}

func goChat(ctx context.Context, client openai.Client, j job) (*openai.ChatCompletion, error) {
	var params openai.ChatCompletionNewParams
	if err := json.Unmarshal(j.Params, &params); err != nil {
		return nil, err
	}
	if !j.Stream {
		return client.Chat.Completions.New(ctx, params)
	}
	var whole openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(ctx, params)
	defer stream.Close()
	for stream.Next() {
		if !whole.AddChunk(stream.Current()) {
			return nil, errors.New("the accumulator refused " + stream.Current().RawJSON())
		}
	}
	return &whole.ChatCompletion, stream.Err()
}

func goResponses(ctx context.Context, client openai.Client, j job) (final *responses.Response, deltas string, err error) {
	var params responses.ResponseNewParams
	if err := json.Unmarshal(j.Params, &params); err != nil {
		return nil, "", err
	}
	if !j.Stream {
		final, err = client.Responses.New(ctx, params)
		return final, "", err
	}
	var whole responses.ResponseAccumulator
	stream := client.Responses.NewStreaming(ctx, params)
	defer stream.Close()
	for stream.Next() {
		deltas += stream.Current().Delta
		if j.eventsOnly {
			final = new(stream.Current().Response)
			continue
		}
		// The accumulator takes the same events under their WebSocket type.
		var event responses.ResponsesServerEventUnion
		if err := json.Unmarshal([]byte(stream.Current().RawJSON()), &event); err != nil {
			return nil, "", err
		}
		if err := whole.AddEvent(event); err != nil {
			return nil, "", err
		}
	}
	if !j.eventsOnly {
		final, err = whole.ReconstructedResponse()
	}
	return final, deltas, cmp.Or(stream.Err(), err)
}

func goEmbeddings(ctx context.Context, client openai.Client, j job) (*openai.CreateEmbeddingResponse, error) {
	var params openai.EmbeddingNewParams
	if err := json.Unmarshal(j.Params, &params); err != nil {
		return nil, err
	}
	return client.Embeddings.New(ctx, params)
}

func goMessages(ctx context.Context, client anthropic.Client, j job) (*anthropic.Message, error) {
	var params anthropic.MessageNewParams
	if err := json.Unmarshal(j.Params, &params); err != nil {
		return nil, err
	}
	if !j.Stream {
		return client.Messages.New(ctx, params)
	}
	var whole anthropic.Message
	stream := client.Messages.NewStreaming(ctx, params)
	defer stream.Close()
	for stream.Next() {
		if err := whole.Accumulate(stream.Current()); err != nil {
			return nil, err
		}
	}
	return &whole, stream.Err()
}
