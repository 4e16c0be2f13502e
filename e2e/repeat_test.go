package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

func TestARepeatedToolLoopNeverReachesTheProvider(t *testing.T) {
	loops := python(t, "frameworks.py")
	provider, url := start(t)
	provider.Respond(func(r *fake.Request) fake.Reply {
		reply := forecaster(r)
		reply.Reasoning = "" // a signature is bound to the call ids, so its later turns must miss
		return reply
	})
	for _, api := range chatAPIs {
		t.Run(api, func(t *testing.T) {
			j := job{URL: url, API: api, Params: fmt.Appendf(nil, `{"framework":"langchain","question":%q,"weather":"sun"}`, t.Name())}
			loops.call(t, j)
			before := provider.Calls()
			loops.call(t, j)
			require.Equal(t, before, provider.Calls())
		})
	}
}
