package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// agent runs a coding agent once against the server at url, and returns what it
// printed. With resume, it continues its last conversation.
type agent func(url, prompt string, resume bool) string

// agentRunner returns a function that runs a file of the agents' npm packages in
// a new home folder. Nothing of the developer's environment but PATH reaches it,
// and a proxy refuses whatever it sends to another host.
func agentRunner(t *testing.T, file string) func(env []string, args ...string) string {
	file = filepath.Join(testenv.Variable(t, "TEST_AGENTS"), file)
	node, home := testenv.Program(t, "node"), t.TempDir()
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Logf("refused a connection to %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	return func(env []string, args ...string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, node, append([]string{file}, args...)...)
		cmd.Dir, cmd.Stderr, cmd.WaitDelay = home, &stderr, time.Second
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+home, "TMPDIR="+t.TempDir(),
			"HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL, "NO_PROXY=127.0.0.1")
		output, err := cmd.Output()
		require.NoError(t, err, "%s\n%s", output, &stderr)
		return strings.TrimSpace(string(output))
	}
}

func codex(t *testing.T) agent {
	run := agentRunner(t, "@openai/codex/bin/codex.js")
	return func(url, prompt string, resume bool) string {
		args := []string{"exec", "--skip-git-repo-check"}
		for _, setting := range []string{
			`model_provider="reprise"`,
			fmt.Sprintf(`model_providers.reprise={name="Reprise",base_url="%s/v1",env_key="API_KEY",request_max_retries=0,stream_max_retries=0}`, url),
			"check_for_update_on_startup=false", "analytics.enabled=false", "feedback.enabled=false", `otel.metrics_exporter="none"`,
			"features.plugins=false", "features.apps=false", "features.daemon_auto_start=false", "features.daemon_updates=false",
			"features.unbounded_connection_retries=false",
		} {
			args = append(args, "-c", setting)
		}
		if resume {
			args = append(args, "resume", "--last")
		}
		return run([]string{"API_KEY=test-key"}, append(args, prompt)...)
	}
}

func claudeCode(t *testing.T) agent {
	run := agentRunner(t, "@anthropic-ai/claude-code/cli-wrapper.cjs")
	return func(url, prompt string, resume bool) string {
		args := []string{"--print", prompt}
		if resume {
			args = append(args, "--continue")
		}
		return run([]string{
			"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=test-key", "CLAUDE_CODE_MAX_RETRIES=0",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		}, args...)
	}
}

// directivesOf returns the text of a request's tools and system messages.
func directivesOf(r *fake.Request) (texts []string) {
	for _, path := range []string{
		"tools.#.description", "system.#.text", `messages.#(role=="system")#.content`,
		"input.#.tools|@flatten", `input.#(role=="developer")#.content|@flatten|#.text`,
	} {
		for _, value := range gjson.GetBytes(r.Body, path).Array() {
			if value.IsArray() {
				value = value.Get("0.text")
			}
			if text := value.String(); !strings.HasPrefix(text, "x-anthropic-billing-header:") {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func TestCodingAgentsHitAndKeepTheirInstructionsUnderABudget(t *testing.T) {
	for name, newAgent := range map[string]func(*testing.T) agent{"Codex": codex, "Claude Code": claudeCode} {
		t.Run(name, func(t *testing.T) {
			ask := newAgent(t)
			provider, upstream := startProvider(t)
			provider.Respond(func(*fake.Request) fake.Reply {
				return fake.Reply{Text: fmt.Sprintf("Answer %d.", provider.Calls()) + strings.Repeat(" lava", 1500)}
			})
			url := startReprise(t, upstream+"/v1", "REPRISE_HISTORY_TOKENS=4000")

			ask(upstream, "Name a volcano.", false)
			directives := directivesOf(provider.Last())
			require.Greater(t, len(strings.Join(directives, "")), 20_000, "they are larger than the budget")

			first := ask(url, "Name a volcano.", false)
			require.Equal(t, directives, directivesOf(provider.Last()))
			require.Equal(t, first, ask(url, "Name a volcano.", false))
			require.Equal(t, 2, provider.Calls(), "a second run is a hit")

			for range 3 {
				answer := ask(url, "And another?", true)
				require.Contains(t, answer, fmt.Sprintf("Answer %d.", provider.Calls()))
				require.Subset(t, directivesOf(provider.Last()), directives)
			}
			require.Contains(t, string(provider.Last().Body), "Answer 4.")
			require.NotContains(t, string(provider.Last().Body), "Answer 2.", "the history was cut")
		})
	}
}
