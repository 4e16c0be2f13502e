package proxy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const (
	model = servertest.Model

	question  = "How do I reset my account password?"
	rewording = "Hello, how do I reset my account password please?"

	// loose makes nearly any two questions neighbours, so that only keys and
	// guards stand between them, and a hit always goes through the index.
	loose   = "SIMILARITY_THRESHOLD=0.3"
	noStore = "Cache-Control: no-store"
	noCache = "Cache-Control: no-cache"
)

// eachAPI runs a test on each chat API, with a server of its own.
func eachAPI(t *testing.T, test func(t *testing.T, s *servertest.Server, api string), settings ...string) {
	t.Parallel()
	for _, api := range servertest.ChatAPIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, servertest.Start(t, settings...), api)
		})
	}
}

// eachBackEnd runs a test on each chat API and each pair of store and index.
func eachBackEnd(t *testing.T, test func(t *testing.T, s *servertest.Server, api string), settings ...string) {
	t.Run("embedded", func(t *testing.T) { eachAPI(t, test, settings...) })
	t.Run("redis", func(t *testing.T) { eachAPI(t, test, append([]string{withRedis(t)}, settings...)...) })
	t.Run("qdrant", func(t *testing.T) { eachAPI(t, test, append(withQdrant(t), settings...)...) })
}

func withRedis(t *testing.T) string { return "REDIS_URL=" + testenv.Redis(t) }

func withQdrant(t *testing.T) []string {
	return []string{"QDRANT_URL=" + standin.URL(t), "QDRANT_COLLECTION=t" + strings.ReplaceAll(time.Now().Format("150405.000000000"), ".", "")}
}

func body(api, system string, turns ...string) []byte {
	return fake.Body(api, model, false, system, turns...)
}

func streamed(api string, turns ...string) []byte { return fake.Body(api, model, true, "", turns...) }

// with sets a member of a request to raw JSON.
func with(t *testing.T, request []byte, path, raw string) []byte {
	edited, err := sjson.SetRawBytes(request, path, []byte(raw))
	require.NoError(t, err)
	return edited
}

func messagesPath(api string) string {
	if api == fake.Responses {
		return "input"
	}
	return "messages"
}

func reply(s *servertest.Server, r fake.Reply) {
	s.Provider.Respond(func(*fake.Request) fake.Reply { return r })
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 2*time.Millisecond)
}
