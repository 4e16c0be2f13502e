package embed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
)

const goodReply = `{"data":[{"index":0,"embedding":[3,4]}],"usage":{"prompt_tokens":7,"total_tokens":7}}`

// startRemote returns an embedder, and the count of its server's requests.
func startRemote(t *testing.T, o RemoteOptions, reply func(*http.Request) (status int, body string)) (*Remote, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		status, body := reply(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	o.URL = server.URL + "/v1"
	return NewRemote(o), &requests
}

func TestRemoteNormalisesRemembersAndReportsUsage(t *testing.T) {
	billed := 0
	options := RemoteOptions{Model: "small", APIKey: "sk-own", OnUsage: func(tokens int) { billed += tokens }}
	remote, _ := startRemote(t, options, func(r *http.Request) (int, string) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"model":"small","input":"質問","encoding_format":"float"}`, string(body))
		assert.Equal(t, "/v1/embeddings", r.URL.Path)
		assert.Equal(t, "Bearer sk-own", r.Header.Get("Authorization"))
		return http.StatusOK, goodReply
	})
	for range 2 {
		vector, err := remote.Embed(t.Context(), "質問")
		require.NoError(t, err)
		assert.Equal(t, cache.Vector{Model: "small", Values: []float32{0.6, 0.8}}, vector)
	}
	assert.Equal(t, 7, billed)
}

func TestRemoteSendsNothingFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"} {
		t.Setenv("OPENAI_"+name, "leaked")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Custom: leaked")
	remote, _ := startRemote(t, RemoteOptions{Model: "small"}, func(r *http.Request) (int, string) {
		for name, values := range r.Header {
			assert.NotContains(t, strings.Join(values, ""), "leaked", name)
		}
		assert.Empty(t, r.Header.Values("Authorization"))
		return http.StatusOK, goodReply
	})
	_, err := remote.Embed(t.Context(), "question")
	assert.NoError(t, err)
}

func TestRemoteFailsOnceAndQuotesNothing(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, cause string
	}{
		{500, `{"error":{"message":"cannot embed: secret"}}`, "status 500"},
		{429, `secret`, "status 429"},
		{200, `<p>secret</p>`, "small"},
		{200, `{"data":[]}`, "0 vectors"},
		{200, `{"data":[{"embedding":[]}]}`, "empty"},
		{200, `{"data":[{"embedding":[0,0]}]}`, "zero"},
		{200, `{"data":[{"embedding":[1,"secret"]}]}`, ""},
	} {
		remote, requests := startRemote(t, RemoteOptions{Model: "small"}, func(*http.Request) (int, string) { return c.status, c.body })
		_, err := remote.Embed(t.Context(), "secret")
		require.ErrorContains(t, err, c.cause, c.body)
		assert.NotContains(t, err.Error(), "secret")
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestRemoteRefusesWhatAServerMightCutShort(t *testing.T) {
	for model, limit := range map[string]int{"unknown": maxRemoteBytes, "text-embedding-3-small": maxOpenAIBytes} {
		remote, requests := startRemote(t, RemoteOptions{Model: model}, func(*http.Request) (int, string) { return http.StatusOK, goodReply })
		for _, text := range []string{strings.Repeat("x", limit+1), " \n"} {
			_, err := remote.Embed(t.Context(), text)
			assert.ErrorIs(t, err, cache.ErrUnembeddable)
		}
		_, err := remote.Embed(t.Context(), strings.Repeat("x", limit))
		assert.NoError(t, err)
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestACallerCanLeaveAHungRemoteAndTheCallIsNotWasted(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	release := make(chan struct{})
	remote, requests := startRemote(t, RemoteOptions{Model: "small"}, func(*http.Request) (int, string) {
		leave()
		<-release
		return http.StatusOK, goodReply
	})
	_, err := remote.Embed(ctx, "question")
	assert.ErrorIs(t, err, context.Canceled)
	close(release)
	_, err = remote.Embed(t.Context(), "question")
	assert.NoError(t, err)
	assert.EqualValues(t, 1, requests.Load())
}
