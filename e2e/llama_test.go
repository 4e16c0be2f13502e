package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// startLlama returns the URL of a real llama-server, without /v1.
func startLlama(t *testing.T) string {
	program, model := testenv.Program(t, "llama-server"), testenv.Variable(t, "TEST_GGUF")
	address, err := launch.FreeAddress()
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	server := exec.CommandContext(t.Context(), program, "--model", model, "--host", host, "--port", port,
		"--ctx-size", "2048", "--parallel", "1", "--threads", "1", "--temp", "0", "--log-verbosity", "1")
	server.Stderr = t.Output()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // killed when the test's context ends

	url := "http://" + address
	require.Eventually(t, func() bool {
		resp, err := http.Get(url + "/health")
		if err != nil {
			return false
		}
		resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	}, 2*time.Minute, 50*time.Millisecond, "llama-server did not become ready")
	return url
}

func TestEachChatAPIWorksAgainstLlamaServer(t *testing.T) {
	const question = "What is the capital of France?"
	textPath := map[string]string{
		fake.Chat: "choices.0.message.content", fake.Responses: "output.0.content.0.text", fake.Anthropic: "content.0.text",
	}
	url := startReprise(t, startLlama(t)+"/v1")
	eachSDK(t, func(t *testing.T, sdk driver) {
		for _, api := range chatAPIs {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) {
					same, other := ask(url, api, stream, question, ""), ask(url, api, !stream, question, "")
					same.Headers = map[string]string{"Reprise-Namespace": t.Name()}
					other.Headers = same.Headers

					// llama-server's Responses events lack the indices that every
					// accumulator needs. Reprise's replay of them has them.
					reader := sdk
					if same.eventsOnly = api == fake.Responses && stream; same.eventsOnly {
						reader = callGo
					}

					first := reader.expect(t, miss, same)
					text := first.get(textPath[api]).Str
					require.Contains(t, text, "Paris")
					requireSame(t, first, reader.expect(t, hit, same))
					require.Equal(t, text, sdk.expect(t, hit, other).get(textPath[api]).Str)
				})
			}
		}
	})
}
