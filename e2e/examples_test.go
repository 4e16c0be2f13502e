package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// startWithModel starts a server that matches rewordings with the real English model.
func startWithModel(t *testing.T, upstream string, settings ...string) *launch.Server {
	t.Helper()
	english := embed.LocalOptions{EnglishOnly: true}
	if testenv.Strict() {
		require.NoError(t, embed.Pull(t.Context(), english))
	} else if !embed.OnDisk(english) {
		testenv.Missing(t, "the English embedding model")
	}
	path, err := binary()
	require.NoError(t, err)
	server, err := launch.Start(path, upstream, append(settings, "REPRISE_EMBEDDER=local-english", "REPRISE_EMBEDDER_TIMEOUT=10s", "REPRISE_STORE_TIMEOUT=10s")...)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

// shopAnswer is what a model might say to the examples' questions.
func shopAnswer(r *fake.Request) fake.Reply {
	for topic, text := range map[string]string{
		"Premium":  "The Premium plan costs £9.99 a month.",
		"parcels":  "Parcels leave our warehouse within two days.",
		"password": "You can reset your password under Settings, Security.",
	} {
		if strings.Contains(r.Question, topic) {
			return fake.Reply{Text: text}
		}
	}
	return fake.Reply{}
}

func TestTheExamplesReachTheirStatedResults(t *testing.T) {
	bash := testenv.Program(t, "bash")
	testenv.Program(t, "curl")
	provider, upstream := startProvider(t)
	provider.Respond(shopAnswer)
	server := startWithModel(t, upstream+"/v1")
	path, err := binary()
	require.NoError(t, err)
	commands := t.TempDir()
	require.NoError(t, os.Symlink(path, filepath.Join(commands, "reprise")))

	for name, calls := range map[string]int{"faq": 1, "rag": 3, "widget": 5, "batch": 3} {
		t.Run(name, func(t *testing.T) {
			before := provider.Calls()
			script := exec.CommandContext(t.Context(), bash, filepath.Join("..", "examples", name+".sh"))
			script.Env = append(launch.Environ(), "OPENAI_API_KEY=key-of-"+name, "BASE_URL="+server.URL+"/v1",
				"REPRISE_ADMIN_LISTEN="+strings.TrimPrefix(server.AdminURL, "http://"),
				"PATH="+commands+string(os.PathListSeparator)+os.Getenv("PATH"))
			output, err := script.CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Equal(t, calls, provider.Calls()-before)
		})
	}
}
