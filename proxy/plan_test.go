package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

var handbook = strings.Repeat("Customers may return an unused item within thirty days for a full refund. ", 400) + "That is all."

func clocked(api, model string, minute int) []byte {
	return fake.Body(api, model, false, fmt.Sprintf("Current time: 2027-01-02T10:%02d:00Z\n\n%s", minute, handbook), question)
}

func TestAClockGoesBehindTheStaticText(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for minute := range 3 {
			s.Post(api, clocked(api, model, minute)).Is("miss")
			sent := string(s.Provider.Last().Body)
			require.Greater(t, strings.Index(sent, fmt.Sprintf("10:%02d:00Z", minute)), strings.Index(sent, "That is all."))
		}
		s = s.Restart("REORDER=off")
		s.Post(api, clocked(api, model, 9)).Is("miss")
		require.Equal(t, clocked(api, model, 9), s.Provider.Last().Body)
	})
}

// refuse makes the provider answer 400 to any request that holds the word.
func refuse(s *servertest.Server, word string) {
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		if bytes.Contains(r.Body, []byte(word)) {
			return fake.Reply{Status: http.StatusBadRequest, Text: "Unknown field " + word}
		}
		return fake.Reply{}
	})
}

func TestARefusedMarkerIsRetriedOnceWithoutAndThenLeftOut(t *testing.T) {
	s := servertest.Start(t, "PROFILE=anthropic")
	refuse(s, "cache_control")
	const requests = 8
	for minute := range requests {
		s.Post(fake.Anthropic, clocked(fake.Anthropic, "claude-sonnet-4-6", minute)).Is("miss")
	}
	require.Equal(t, requests+1, s.Provider.Calls())
	require.EqualValues(t, 1, s.Metric("reprise_prefix_plans_total", "action=refused"))
}

func TestReasoningSignedUnderTheClientsOwnLayoutIsRetriedInIt(t *testing.T) {
	s := servertest.Start(t)
	request := with(t, clocked(fake.Anthropic, model, 0), "thinking", `{"type":"enabled","budget_tokens":1024}`)
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		if !bytes.Equal(r.Body, request) {
			return fake.Reply{Status: http.StatusBadRequest, Text: "Invalid signature in thinking block"}
		}
		return fake.Reply{}
	})
	s.Post(fake.Anthropic, request).Is("miss")
	require.Equal(t, 2, s.Provider.Calls())
}

func TestAClockUnderAHeadingMovesOnlyOnceItHasChanged(t *testing.T) {
	s := servertest.Start(t)
	for i, minute := range []int{0, 0, 0, 1, 2} {
		request := body(fake.Chat, fmt.Sprintf("# Policy\n\nCurrent time: 2027-01-02T10:%02d:00Z\n\n## Returns\n\n%s", minute, handbook), question)
		s.Post(fake.Chat, request, noCache).Is("miss")
		require.Equal(t, minute == 0, bytes.Equal(request, s.Provider.Last().Body), "request %d", i)
	}
}

func TestAProviderThatRefusesToReportUsageIsNotAskedAgain(t *testing.T) {
	s := servertest.Start(t)
	refuse(s, "stream_options")
	s.Post(fake.Chat, streamed(fake.Chat, "Define tides")).Is("miss").Text()
	second := streamed(fake.Chat, "Bake rye bread")
	s.Post(fake.Chat, second).Is("miss").Text()
	require.Equal(t, 3, s.Provider.Calls())
	require.Equal(t, second, s.Provider.Last().Body)
}
