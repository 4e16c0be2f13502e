package admin_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestThePlaygroundPredictsWhatARealRequestThenGets(t *testing.T) {
	for _, mode := range []string{"serve", "shadow"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := start(t, "MODE="+mode, "AUDIT_EVERY=4", "TTL=90m", "SIMILARITY_THRESHOLD=0.6")
			s.answerWith("Open Settings, and follow the link there.")
			random := rand.New(rand.NewPCG(7, 1))
			pick := func(options ...string) string { return options[random.IntN(len(options))] }
			reasons := map[string]bool{}
			for range 400 {
				api := pick(servertest.ChatAPIs...)
				question := pick("", "Hello, ") + pick("how do I reset my password", "where is my parcel", "what is 15% of 80") + pick("?", " please?")
				request := fake.Body(api, servertest.Model, random.IntN(2) == 0, "", question)
				path, value, _ := strings.Cut(pick(`metadata.user_id="ann"`, `metadata.user_id="ann"`, `service_tier="auto"`, "temperature=1.5"), "=")
				request, err := sjson.SetRawBytes(request, path, []byte(value))
				require.NoError(t, err)
				name, header, _ := strings.Cut(pick("Accept: */*", "Accept: */*", "Accept: */*", "Cache-Control: no-cache", "Cache-Control: no-store",
					"Cache-Control: max-age=1000", "Reprise-Threshold: 0.99", "Origin: https://app.example", "X-Team: a"), ": ")
				switch random.IntN(60) {
				case 0:
					s.Advance(41 * time.Minute)
				case 1:
					s.Do(http.MethodPost, "/reprise/v1/entries/"+s.Ask(api, "Bake rye bread").Header.Get("Reprise-Entry")+"/feedback", nil)
				}

				sample := admin.Sample{Caller: admin.Caller{APIKey: servertest.Key, Headers: map[string]string{name: header}}, Path: fake.Path(api), Body: string(request)}
				predicted := post[admin.Lookup](s, "/lookup", admin.LookupRequest{Sample: sample})
				got := s.Post(api, request, name+": "+header, "Anthropic-Version:"+map[string]string{fake.Anthropic: "2023-06-01"}[api])
				require.EqualValues(t, predicted.Outcome, got.Outcome(), "%s %s", request, got.Header.Get("Cache-Status"))
				if !predicted.Outcome.IsHit() {
					require.Contains(t, got.Header.Get("Cache-Status"), fmt.Sprint("detail=", predicted.Reason))
				} else {
					require.Equal(t, predicted.Entry.String(), got.Header.Get("Reprise-Entry"))
				}
				reasons[string(predicted.Reason)] = true
			}
			require.GreaterOrEqual(t, len(reasons), 8, "%v", reasons)
		})
	}
}
