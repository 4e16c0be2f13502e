package server_test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestTheVerifierJudgesARemoteEmbeddersNeighboursIfItsModelIsOnDisk(t *testing.T) {
	remote := httptest.NewServer(fake.New())
	t.Cleanup(remote.Close)
	settings := []string{"EMBEDDER=text-embedding-3-small", "EMBEDDER_URL=" + remote.URL + "/v1"}
	const reworded = "In Git, how do I remove a branch?"
	s := servertest.Start(t, settings...)
	s.Ask(fake.Chat, "How do I delete a branch in Git?").Is("miss")
	s.Ask(fake.Chat, "How can I delete a branch in Git?").Is("semantic")
	s.Ask(fake.Chat, reworded, "Cache-Control: no-store").Is("miss")

	english := embed.LocalOptions{EnglishOnly: true}
	if testenv.Strict() {
		require.NoError(t, embed.Pull(t.Context(), english))
	} else if !embed.OnDisk(english) {
		testenv.Missing(t, "the English embedding model")
	}
	// The entry has no reading yet, like one that an earlier version stored.
	s = s.Restart("MODEL_DIR=" + embed.DefaultModelDir())
	s.Ask(fake.Chat, reworded).Is("semantic")
	s.Ask(fake.Chat, "How do I rename a branch in Git?").Is("miss")
}

func TestAToolCallVotesAgainstItsNeighboursAlsoAfterARestart(t *testing.T) {
	s := servertest.Start(t)
	s.Ask(fake.Chat, "How do I cancel my order?").Is("miss")
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{ToolCalls: []fake.ToolCall{{Name: "cancel", Arguments: "{}"}}}
	})
	s.Ask(fake.Chat, "How can I cancel my order?", "Cache-Control: no-cache").Is("miss")
	for range 2 {
		s.Ask(fake.Chat, "How do I cancel my order, please?").Is("semantic")
		assert.Contains(t, s.Ask(fake.Chat, "how can i cancel my order", "Cache-Control: no-store").Header.Get("Cache-Status"), "not_shared")
		s = s.Restart()
	}
}
