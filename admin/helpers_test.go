package admin_test

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

type server struct {
	*servertest.Server
	t testing.TB
}

func start(t testing.TB, settings ...string) server {
	return server{servertest.Start(t, settings...), t}
}

// admin calls the admin port. A body that is no string is sent as JSON.
func (s server) admin(method, path string, body any, headers ...string) (int, string) {
	s.t.Helper()
	s.Settle()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(s.t, err)
		text = string(encoded)
	}
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.AdminURL+path, strings.NewReader(text))
	require.NoError(s.t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			req.Host = value
		} else {
			req.Header.Set(name, value)
		}
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	return resp.StatusCode, string(reply)
}

func api[Out any](s server, method, path string, body any) (out Out) {
	s.t.Helper()
	status, reply := s.admin(method, "/api/v1"+path, body)
	require.Equal(s.t, http.StatusOK, status, reply)
	require.NoError(s.t, json.Unmarshal([]byte(reply), &out, json.RejectUnknownMembers(true)))
	return out
}

func get[Out any](s server, path string) Out {
	s.t.Helper()
	return api[Out](s, http.MethodGet, path, nil)
}

func post[Out any](s server, path string, body any) Out {
	s.t.Helper()
	return api[Out](s, http.MethodPost, path, body)
}

// shown returns all that the console's buffers give out.
func (s server) shown() (all string) {
	for _, path := range []string{"decisions", "reviews", "diagnosis", "labels.csv"} {
		_, reply := s.admin(http.MethodGet, "/api/v1/"+path, nil)
		all += reply
	}
	return all
}

// chat returns a request with more top-level members, such as `"user":"u1"`.
func chat(system, question string, members ...string) []byte {
	body := fake.Body(fake.Chat, servertest.Model, false, system, question)
	return []byte("{" + strings.Join(append(members, string(body[1:])), ","))
}

func (s server) answerWith(text string) {
	s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: text} })
}
