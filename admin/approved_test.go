package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const (
	wrongFee = "The delivery fee is 9.99 for every order."
	rightFee = "Shipping costs 12.99, and is free above fifty."
	askFee   = "How much is the delivery fee?"
	noCache  = "Cache-Control: no-cache"
)

// eachDeployment gives a test the server that the operator uses, and the one
// that clients use: the same, or another replica.
func eachDeployment(t *testing.T, test func(t *testing.T, operator, clients server), settings ...string) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		s := start(t, settings...)
		test(t, s, s)
	})
	t.Run("replicas", func(t *testing.T) {
		t.Parallel()
		s := start(t, append(settings, "REDIS_URL="+testenv.Redis(t), "SESSION_DB=sqlite:"+t.TempDir()+"/sessions.db")...)
		test(t, s, server{s.Replica(), t})
	})
}

func (s server) correct(id, answer string) admin.Amended {
	s.t.Helper()
	return api[admin.Amended](s, http.MethodPatch, "/entries/"+id, admin.Amendment{Answer: &answer})
}

func (s server) loadFAQ(in admin.FAQRequest, pairs ...string) {
	s.t.Helper()
	in.APIKey = servertest.Key
	for i := 0; i < len(pairs); i += 2 {
		in.Rows = append(in.Rows, admin.FAQRow{Question: pairs[i], Answer: pairs[i+1]})
	}
	status, reply := s.admin(http.MethodPost, "/api/v1/faq", in)
	require.Equal(s.t, http.StatusOK, status, reply)
	require.Contains(s.t, reply, `"result"`)
}

func entryOf(r *servertest.Reply) string { return r.Header.Get("Reprise-Entry") }

func TestACorrectionOutlastsAuditsKeyChecksAndRestarts(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.answerWith(wrongFee)
		id := entryOf(s.Ask(fake.Chat, askFee).Is("miss"))
		s.Advance(24*time.Hour + time.Minute) // it has expired, and so has the key's check
		operator.correct(id, rightFee)
		for i := range 12 {
			if i%4 == 0 {
				s.Advance(2 * time.Hour)
			}
			if i == 6 {
				s.Server = s.Restart()
			}
			question := []string{askFee, "how much is the delivery fee", "Hello, how much is the delivery fee please?"}[i%3]
			assert.Equal(t, rightFee, s.Post(fake.Chat, fake.Body(fake.Chat, servertest.Model, i%8 == 0, "", question)).Is("approved").Text(), i)
		}
		assert.Equal(t, 4, s.Provider.Calls(), "the key is still checked")
		assert.EqualValues(t, 6, s.Metric("reprise_requests_total", "outcome=approved"))

		s.Advance(2 * time.Hour)
		s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Status: http.StatusUnauthorized} })
		assert.Equal(t, http.StatusUnauthorized, s.Ask(fake.Chat, askFee).Status, "a revoked key gets nothing")
	}, "AUDIT_EVERY=1")
}

func TestApprovedAnswersAreServedAfterTheCacheFileWasDamaged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, "DATA_DIR="+dir)
	s.correct(entryOf(s.Ask(fake.Chat, askFee)), rightFee)
	s.loadFAQ(admin.FAQRequest{}, "When do you open?", "We open at nine.")
	s.Server = s.Restart("DATA_DIR=" + t.TempDir())
	file, err := os.ReadFile(dir + "/cache.db")
	require.NoError(t, err)
	clear(file[:100])
	require.NoError(t, os.WriteFile(dir+"/cache.db", file, 0o600))

	s.Server = s.Restart("DATA_DIR=" + dir)
	assert.Contains(t, s.Log(), "saved=2")
	assert.Equal(t, rightFee, s.Ask(fake.Chat, askFee).Is("approved").Text())
	assert.Equal(t, "We open at nine.", s.Ask(fake.Chat, "When do you open?").Is("approved").Text())
	require.Eventually(t, func() bool {
		return s.Ask(fake.Chat, "Hi, when do you open", "Cache-Control: no-store").Outcome() == "approved"
	}, 5*time.Second, 20*time.Millisecond)
}

func TestShadowModeLeavesACorrectionAndCountsTheDisagreement(t *testing.T) {
	t.Parallel()
	s := start(t, "MODE=shadow")
	s.answerWith(wrongFee)
	id := entryOf(s.Ask(fake.Chat, askFee))
	s.correct(id, rightFee)
	s.Ask(fake.Chat, "how much is the delivery fee").Is("miss")
	s.Ask(fake.Chat, askFee).Is("miss")
	s.Settle()
	answers := get[admin.ApprovedAnswers](s, "/approved").Answers
	require.Len(t, answers, 1)
	assert.Equal(t, rightFee, answers[0].Answer)
	assert.Equal(t, admin.Use{Compared: 2, Disagreed: 2}, answers[0].Use)
}

func TestACorrectionTakesOverTheEntriesThatHeldTheOldAnswer(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.answerWith(wrongFee)
		questions := []string{askFee, "What is the delivery fee?", "Is the delivery fee high?", "Tell me the fee for delivery", "How much is the fee?"}
		var id string
		for i, question := range questions {
			id = entryOf(s.Ask(servertest.ChatAPIs[i%3], question, noCache))
		}
		s.Ask(fake.Chat, "Bake rye bread")
		s.Ask(fake.Chat, askFee, "Authorization: Bearer sk-other")
		assert.Equal(t, 4, operator.correct(id, rightFee).TookOver)

		for _, question := range []string{askFee, "how much is the delivery fee"} {
			assert.Equal(t, wrongFee, s.Ask(fake.Chat, question, noCache).Is("miss").Text())
			assert.Equal(t, rightFee, s.Ask(fake.Chat, question).Is("approved").Text())
		}
		for i, question := range questions {
			assert.Equal(t, rightFee, s.Ask(servertest.ChatAPIs[i%3], question, "Cache-Control: max-age=1").Is("approved").Text())
		}
		assert.Equal(t, wrongFee, s.Ask(fake.Chat, "Bake rye bread").Is("exact").Text())
		assert.Equal(t, wrongFee, s.Ask(fake.Chat, askFee, "Authorization: Bearer sk-other").Is("exact").Text())
	})
}

func TestAPinOutranksAnAnswerThatWasStoredBeforeIt(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.answerWith(wrongFee)
	s.Ask(fake.Chat, "how much is the delivery fee").Is("miss")
	s.answerWith(rightFee)
	api[admin.Amended](s, http.MethodPatch, "/entries/"+entryOf(s.Ask(fake.Chat, askFee, noCache)), admin.Amendment{Pinned: new(true)})
	assert.Equal(t, rightFee, s.Ask(fake.Chat, "how much is the delivery fee").Is("approved").Text())
}

func TestBrokenJSONAndAnEditOfAnOlderRevisionAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.answerWith(`{"fee": 9.99}`)
	id := entryOf(s.Ask(fake.Chat, askFee))
	opened := get[admin.EntryView](s, "/entries/"+id)
	status, reply := s.admin(http.MethodPatch, "/api/v1/entries/"+id, admin.Amendment{Answer: new(`{"fee": 12.99`)})
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "not valid JSON")
	s.correct(id, `{"fee": 12.99}`)
	status, _ = s.admin(http.MethodPatch, "/api/v1/entries/"+id, admin.Amendment{Answer: new(`{"fee": 1}`), Revision: opened.Revision})
	assert.Equal(t, http.StatusConflict, status)
	assert.JSONEq(t, `{"fee": 12.99}`, s.Ask(fake.Chat, askFee).Is("approved").Text())
}

func TestAnFAQServesAnyFirstQuestionInPlainText(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.answerWith("Ask our staff about that.")
		s.Ask(fake.Chat, askFee).Is("miss")
		s.Ask(fake.Chat, askFee).Is("exact")
		operator.loadFAQ(admin.FAQRequest{}, askFee, rightFee)
		operator.loadFAQ(admin.FAQRequest{Namespace: "outlet"}, askFee, "Nothing at all.")
		set := func(request []byte, path, raw string) []byte {
			request, err := sjson.SetRawBytes(request, path, []byte(raw))
			require.NoError(t, err)
			return request
		}
		for i, api := range servertest.ChatAPIs {
			if i == 2 {
				s.Server = s.Restart()
				s.Advance(2 * time.Hour)
			}
			ask := func(system string, turns ...string) []byte {
				return set(fake.Body(api, fmt.Sprint("model-", i), i == 1, system, turns...), "metadata.user_id", fmt.Sprintf(`"user-%d"`, i))
			}
			for _, request := range [][]byte{
				fake.Body(api, servertest.Model, false, "", askFee),
				ask("Today is 2 January 2027. Be kind.", "how much is the delivery fee"),
				ask("", "hi", "Hello! How can I help?", askFee),
			} {
				assert.Equal(t, rightFee, s.Post(api, request, "Reprise-Tags: web", "Reprise-Namespace: shop").Is("approved").Text())
			}
			assert.Equal(t, "Nothing at all.", s.Post(api, ask("", askFee), "Reprise-Namespace: outlet").Is("approved").Text())

			forced := map[string]string{fake.Chat: `"required"`, fake.Responses: `{"type":"function","name":"f"}`, fake.Anthropic: `{"type":"any"}`}
			structured := map[string]string{fake.Chat: "response_format", fake.Responses: "text.format", fake.Anthropic: "output_config.format"}
			for _, request := range [][]byte{
				ask("Translate the user's message into French.", askFee),
				ask("", "I live on an island.", "Noted.", askFee),
				set(ask("", askFee), "tool_choice", forced[api]),
				set(ask("", askFee), "logprobs", "true"),
				set(ask("", askFee), structured[api], `{"type":"json_schema","schema":{}}`),
				ask("", "How much is the delivery fee for 3 parcels?"),
			} {
				s.Post(api, request).Is("miss")
			}
			s.Post(api, ask("", askFee), noCache).Is("miss")
			s.Post(api, ask("", askFee), "Authorization: Bearer sk-other").Is("miss")
		}
	})
}

func TestWarmingAgainUpdatesAnFAQAndCanDropWhatIsGone(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.answerWith("We open at nine, every day.")
		s.Ask(fake.Chat, "When do you open?")
		s.Ask(fake.Chat, "When do you open?")
		s.Settle()
		topics := get[admin.Topics](s, "/topics").Topics
		require.Len(t, topics, 1)
		assert.EqualValues(t, 2, topics[0].Asked)
		post[admin.EntryView](s, "/approved", admin.Approval{Entry: topics[0].Entry.ID.String()})
		assert.Empty(t, get[admin.Topics](s, "/topics").Topics)

		operator.loadFAQ(admin.FAQRequest{}, askFee, wrongFee, "Can I return it?", "Within a month.")
		operator.loadFAQ(admin.FAQRequest{}, askFee, rightFee)
		assert.Equal(t, rightFee, s.Ask(fake.Chat, askFee).Is("approved").Text())
		s.Ask(fake.Chat, "Can I return it?").Is("approved")
		operator.loadFAQ(admin.FAQRequest{Prune: true}, askFee, rightFee)
		s.Ask(fake.Chat, "Can I return it?").Is("miss")
		s.Ask(fake.Anthropic, "When do you open?").Is("approved") // it came from no file

		status, reply := operator.admin(http.MethodPost, "/api/v1/faq", admin.FAQRequest{APIKey: servertest.Key, File: []byte("Q,A\nNew?,Yes.\nBad?,\n")})
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, reply, "line 3")
		s.Ask(fake.Chat, "New?").Is("miss")
	})
}

func TestAMissThatAgreesTeachesAWordingUntilItsAskerIsErased(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		operator.loadFAQ(admin.FAQRequest{}, askFee, rightFee)
		const agreeing, other = "How much is the fee that I pay for my delivery?", "How big is the delivery van?"
		as := func(user, question string, headers ...string) *servertest.Reply {
			return s.Post(fake.Chat, chat("", question, `"user":"`+user+`"`), headers...)
		}
		s.answerWith("Dear Ann: shipping costs 12.99, and is free above fifty.")
		as("ann", agreeing, "Cache-Control: no-store").Is("miss")
		as("ann", agreeing).Is("miss")
		s.answerWith("Our vans hold two hundred boxes.")
		as("ann", other).Is("miss")
		as("bob", other).Is("miss")
		assert.Equal(t, rightFee, as("bob", agreeing).Is("approved").Text())
		assert.Len(t, get[admin.ApprovedAnswers](operator, "/approved").Answers[0].Wordings, 2)

		operator.loadFAQ(admin.FAQRequest{}, askFee, wrongFee)
		assert.Equal(t, wrongFee, as("cy", agreeing).Is("approved").Text())
		post[admin.Erased](operator, "/erase", admin.EraseRequest{User: "ann"})
		as("dee", agreeing).Is("miss")
		as("dee", askFee).Is("approved")
	})
}

func TestAPurgeByTextRemovesWhatASearchFinds(t *testing.T) {
	eachDeployment(t, func(t *testing.T, operator, s server) {
		s.answerWith(wrongFee)
		s.Ask(fake.Chat, "Bake rye bread")
		s.answerWith(rightFee)
		s.Ask(fake.Chat, "Define tides")
		operator.loadFAQ(admin.FAQRequest{}, askFee, "It is ９.９９.")
		price := admin.Selection{Text: new("9.99")}
		assert.Len(t, post[admin.EntryPage](operator, "/entries/search", admin.Search{Selection: price}).Entries, 2)
		for _, dryRun := range []bool{true, false} {
			assert.Equal(t, admin.Purged{Entries: 2, Approved: 1, DryRun: dryRun}, post[admin.Purged](operator, "/purge", admin.PurgeRequest{Selection: price, DryRun: dryRun}))
		}
		s.Ask(fake.Chat, "Bake rye bread").Is("miss")
		s.Ask(fake.Chat, askFee).Is("miss")
		s.Ask(fake.Chat, "Define tides").Is("exact")
	})
}
