package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

var forecast = regexp.MustCompile(`(sun|rain) in \pL+`)

// forecaster calls the tool for two cities, then repeats what it returned.
func forecaster(r *fake.Request) fake.Reply {
	if results := forecast.FindAllString(string(r.Body), -1); results != nil {
		return fake.Reply{Text: strings.Join(results, ", ")}
	}
	return fake.Reply{Reasoning: "Two cities, so two calls.", Text: "Let me look.", ToolCalls: weatherCalls}
}

func TestAToolLoopRunsTwiceWithTheSameResult(t *testing.T) {
	loops := python(t, "frameworks.py")
	provider, url := start(t)
	provider.Respond(forecaster)
	for framework, apis := range map[string][]string{"agents": {fake.Responses, fake.Chat}, "langchain": chatAPIs} {
		for _, api := range apis {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/stream=%t", framework, api, stream), func(t *testing.T) {
					run := func(weather string) (providerCalls int) {
						before := provider.Calls()
						r := loops.call(t, job{URL: url, API: api, Stream: stream, Params: fmt.Appendf(nil,
							`{"framework":%q,"question":%q,"weather":%q}`, framework, t.Name(), weather)})
						require.Equal(t, weather+" in Yogyakarta, "+weather+" in 京都", r.get("@this").Str)
						return provider.Calls() - before
					}
					require.Equal(t, 2, run("sun"))
					require.Less(t, run("sun"), 2, "the first turn must be a hit")
					// The provider must accept a turn that builds on replayed calls.
					require.Equal(t, 1, run("rain"))
				})
			}
		}
	}
}
