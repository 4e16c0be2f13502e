package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
)

func TestACorrectionLeavesOtherProductsNamespacesAndEndUsers(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.answerWith("Please look that up on our web site.")
	stored := func(question, user string, headers ...string) string {
		return entryOf(s.Post(fake.Chat, chat("", question, `"user":"`+user+`"`), append(headers, noCache)...))
	}
	basic := stored("How much is the Basic plan?", "ann")
	stored("How much is the Basic plan?", "bob")
	stored("How much is the Basic plan?", "ann", "Reprise-Namespace: abroad")
	stored("How much is the Pro plan?", "ann")
	assert.Equal(t, 1, s.correct(basic, "The Basic plan is 9.99 a month.").TookOver, "only Bob's")

	order := stored("Where is order 17 now?", "ann")
	stored("Where is order 17 now?", "bob")
	stored("Where is order 18 now?", "ann")
	assert.Zero(t, s.correct(order, "Ann, it is on its way to Elm Street.").TookOver)

	for _, namespace := range []string{"uk", "us"} {
		s.loadFAQ(admin.FAQRequest{Namespace: namespace}, askFee, wrongFee)
	}
	s.correct(entryOf(s.Ask(fake.Chat, askFee, "Reprise-Namespace: uk")), rightFee)
	assert.Equal(t, wrongFee, s.Ask(fake.Chat, askFee, "Reprise-Namespace: us").Is("approved").Text())
}

func TestAMissInFlightIsNotStoredOverACorrection(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.answerWith(wrongFee)
	id := entryOf(s.Ask(fake.Chat, askFee))
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		body := strings.NewReader(`{"answer":"` + rightFee + `"}`)
		s.Admin.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPatch, s.AdminURL+"/api/v1/entries/"+id, body))
		return fake.Reply{Text: wrongFee}
	})
	s.Ask(fake.Chat, "how much is the delivery fee", noCache).Is("miss")
	assert.Equal(t, rightFee, s.Ask(fake.Chat, "how much is the delivery fee").Is("approved").Text())
}

func TestACorrectionServesRewordingsOnAReplicaThatNeverSawItsEntry(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.Ask(fake.Chat, "Bake rye bread")
		operator.answerWith(wrongFee)
		operator.correct(entryOf(operator.Ask(fake.Chat, askFee)), rightFee)
		assert.Eventually(t, func() bool {
			return s.Ask(fake.Chat, "how much is the delivery fee", "Cache-Control: no-store").Text() == rightFee
		}, 30*time.Second, 50*time.Millisecond)
	})
}

func TestAQuestionThatDisagreedWithAnFAQStillMissesAfterAnImport(t *testing.T) {
	t.Parallel()
	const other = "How big is the delivery van?"
	from := start(t)
	from.loadFAQ(admin.FAQRequest{}, askFee, rightFee)
	from.answerWith("Our vans hold two hundred boxes.")
	from.Ask(fake.Chat, other).Is("miss")
	_, exported := from.admin(http.MethodGet, "/api/v1/export", nil)
	require.Contains(t, exported, "faq_wording")

	to := server{from.Restart(), t}
	post[admin.Purged](to, "/purge", admin.PurgeRequest{All: true})
	status, reply := to.admin(http.MethodPost, "/api/v1/import", exported)
	require.Equal(t, http.StatusOK, status, reply)
	to.Ask(fake.Chat, "Bake rye bread")
	to.Ask(fake.Chat, askFee).Is("approved")
	to.Post(fake.Chat, chat("", other, `"user":"bob"`)).Is("miss")
}
