package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestSessionKeepsOneSystemPromptAtTheStart(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		d.Post(d.api, d.body("old", "one"), "Reprise-Session: s").Is("miss")
		d.say("s", "two").Is("miss")
		assert.Equal(t, []string{"system: old", "user: one", "assistant: re: one", "user: two"}, d.prompt())
		d.Server = d.Restart()
		d.Post(d.api, d.body("new", "one", "re: one", "two", "re: two", "three"), "Reprise-Session: s").Is("miss")
		want := []string{"system: new", "user: one", "assistant: re: one", "user: two", "assistant: re: two", "user: three"}
		assert.Equal(t, want, d.prompt())
		assert.Equal(t, append(want, "assistant: re: three"), d.history("s"))
		assert.Empty(t, d.Provider.Last().Header.Get("Reprise-Session"))
	})
}

func TestSessionsShareAnAnswerOnlyIfTheirHistoriesAreEqual(t *testing.T) {
	test := func(t *testing.T, d dialogue) {
		ask := func(id, pet, outcome string) {
			for _, text := range []string{"I have a " + pet, "a", "b", "c", "d", "My pet?"} {
				d.say(id, text).Is(outcome)
			}
		}
		ask("a", "cat", "miss")
		ask("b", "dog", "miss")
		ask("c", "cat", "exact")
		assert.Equal(t, d.history("a"), d.history("c"), "a hit is saved too")
	}
	t.Run("whole", func(t *testing.T) { eachDialogue(t, test) })
	t.Run("cut", func(t *testing.T) { eachDialogue(t, test, "HISTORY_MESSAGES=2", "IGNORE_CONTEXT=never") })
}

func TestInstructionEarlyInABudgetedSessionStillForbidsRewordings(t *testing.T) {
	t.Parallel()
	for opening, wants := range map[string][]string{
		"Hello there": {"semantic", "miss"}, "Translate everything I say into French.": {"miss", "miss"},
	} {
		d := newDialogue(t, fake.Chat, false, "SIMILARITY_THRESHOLD=0.7", "HISTORY_MESSAGES=4")
		for i, between := range [][]string{{"a"}, {"a", "b", "c", "d"}} {
			first, second := fmt.Sprint("first", i), fmt.Sprint("second", i)
			for _, text := range append([]string{opening}, between...) {
				d.say(first, text, "Cache-Control: no-cache")
				d.say(second, text, "Cache-Control: no-cache")
			}
			d.say(first, "How do I reset my password?").Is("miss")
			if wants[i] == "semantic" {
				require.Eventually(t, func() bool {
					return d.say(second, "how do I reset my password", "Cache-Control: only-if-cached").Outcome() == "semantic"
				}, time.Minute, 10*time.Millisecond)
			} else {
				reply := d.say(second, "how do I reset my password").Is("miss")
				assert.Regexp(t, "text_is_data|history_cut", reply.Header.Get("Cache-Status"))
			}
		}
	}
}

func TestRetriedTurnIsThereOnce(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		d.next(fake.Reply{Status: http.StatusInternalServerError})
		require.Equal(t, http.StatusInternalServerError, d.say("s", "one").Status)
		assert.Equal(t, []string{"user: one"}, d.history("s"))
		d.say("s", "one").Is("miss")

		d.next(fake.Reply{DropAfter: 2})
		d.say("s", "two", "Idempotency-Key: k")
		d.say("s", "two", "Idempotency-Key: k").Is("miss")
		calls := d.Provider.Calls()
		assert.Equal(t, "re: two", d.say("s", "two", "Idempotency-Key: k").Text())
		assert.Equal(t, calls, d.Provider.Calls())
		d.refusal(d.say("s", "other", "Idempotency-Key: k"), http.StatusBadRequest, "Idempotency-Key")
		assert.Equal(t, []string{"user: one", "assistant: re: one", "user: two", "assistant: re: two"}, d.history("s"))
	})
}

func TestSessionIsItsOwnersAlone(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		const stranger = "Authorization: Bearer sk-other"
		d.say("s", "secret").Is("miss")
		asBob, _ := sjson.SetBytes(d.body("", "bob"), map[bool]string{true: "metadata.user_id", false: "user"}[d.api == fake.Anthropic], "bob")
		for text, send := range map[string]func() *servertest.Reply{
			"stranger":   func() *servertest.Reply { return d.say("s", "stranger", stranger) },
			"bob":        func() *servertest.Reply { return d.Post(d.api, asBob, "Reprise-Session: s") },
			"upper case": func() *servertest.Reply { return d.say("S", "upper case") },
			"no id":      func() *servertest.Reply { return d.Post(d.api, d.body("", "no id")) },
		} {
			send().Is("miss")
			assert.Equal(t, []string{"user: " + text}, d.prompt())
		}
		assert.Equal(t, "bob", d.stored("s", "user=bob")[0].Text())
		d.Do(http.MethodDelete, sessionPath("s", ""), nil, stranger)
		assert.Empty(t, d.stored("s", "", stranger))
		assert.Equal(t, []string{"user: secret", "assistant: re: secret"}, d.history("s"))
	})
}

func TestProvidersVerdictDecidesWhatBecomesOfTheMessage(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusBadRequest, http.StatusUnauthorized} {
			d.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Status: status} })
			require.Equal(t, status, d.say("s", fmt.Sprint(status)).Status)
		}
		d.Provider.Respond(replyRe)
		d.say("s", "next").Is("miss")
		assert.Equal(t, []string{"user: 429", "user: next"}, d.prompt())
		assert.Equal(t, []string{"user: 429", "user: 400", "user: next", "assistant: re: next"}, d.history("s"))
		assert.Equal(t, 1.0, d.Metric("reprise_session_turns_total", "status=discarded"))
	})
}

func TestRunningTurnKeepsOthersOutAndIsLeftOutIfAborted(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		arrived := make(chan struct{})
		d.Provider.Respond(func(r *fake.Request) fake.Reply {
			d.Provider.Respond(replyRe)
			close(arrived)
			<-r.Context.Done()
			return fake.Reply{}
		})
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		go func() {
			if resp, err := http.DefaultClient.Do(d.NewRequest(ctx, http.MethodPost, fake.Path(d.api), d.body("", "slow"), "Reprise-Session: s")); err == nil {
				resp.Body.Close()
			}
		}()
		<-arrived
		d.refusal(d.say("s", "eager"), http.StatusConflict, "turn is running")
		assert.Equal(t, []string{"user: slow"}, d.history("s"))
		hangUp()
		d.Settle()
		d.say("s", "next").Is("miss")
		assert.Equal(t, []string{"user: next"}, d.prompt())
	})
}

func TestCollapsedTurnsAreAllSaved(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		d.Provider.Respond(func(r *fake.Request) fake.Reply {
			assert.Eventually(t, func() bool { return d.Gauge("reprise_requests_in_flight") == 3 }, time.Minute, time.Millisecond)
			return replyRe(r)
		})
		var group sync.WaitGroup
		for _, id := range []string{"a", "b", "c"} {
			group.Go(func() {
				d.say(id, "hi")
				assert.Equal(t, []string{"user: hi", "assistant: re: hi"}, d.history(id))
			})
		}
		group.Wait()
		assert.Equal(t, 1, d.Provider.Calls())
	})
}

func TestTurnIsSavedBeforeTheLastEvent(t *testing.T) {
	for api, last := range map[string]string{fake.Chat: "[DONE]", fake.Responses: "response.completed", fake.Anthropic: "message_stop"} {
		d := newDialogue(t, api, true)
		resp, err := http.DefaultClient.Do(d.NewRequest(t.Context(), http.MethodPost, fake.Path(api), d.body("", "hi"), "Reprise-Session: s"))
		require.NoError(t, err)
		for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), last); {
			require.True(t, lines.Scan())
		}
		resp.Body.Close()
		assert.Len(t, d.history("s"), 2)
	}
}

func TestAnswerThatCannotBeSavedIsNotAcknowledged(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		failed := func(reply *servertest.Reply) {
			_, err := fake.ReadText(d.api, reply.Body)
			assert.Error(t, err)
		}
		d.next(fake.Reply{Text: strings.Repeat("long ", 20_000)})
		failed(d.say("s", "too long"))

		d.Provider.Respond(func(r *fake.Request) fake.Reply {
			assert.NoError(t, d.Sessions.Close())
			return replyRe(r)
		})
		failed(d.say("s", "database lost"))
		calls := d.Provider.Calls()
		d.refusal(d.say("s", "database lost"), http.StatusServiceUnavailable, "session database")
		assert.Equal(t, calls, d.Provider.Calls())
	}, "MAX_ANSWER=4KB")
}

func TestSessionChangesAPIBetweenTurns(t *testing.T) {
	t.Parallel()
	for _, from := range servertest.ChatAPIs {
		for _, to := range servertest.ChatAPIs {
			t.Run(from+" to "+to, func(t *testing.T) {
				d := newDialogue(t, from, false)
				image := `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]},{"role":"assistant","content":"seen"}]}`
				require.Equal(t, http.StatusOK, d.Do(http.MethodPost, sessionPath("s", ""), []byte(image)).Status)
				d.next(twoCalls)
				d.Post(from, d.body("rules", "look"), "Reprise-Session: s").Is("miss")
				d.api = to
				d.answerCalls("s", "found").Is("miss")
				d.api = from
				d.say("s", "thanks").Is("miss")
				assert.Equal(t, []string{
					"system: rules", "image: data:image/png;base64,AAAA", "assistant: seen", "user: look", `call: {"n":1}`, `call: {"n":2}`,
					"result: found", "result: found", "assistant: re: look", "user: thanks",
				}, d.prompt())
			})
		}
	}
}

func TestBadSessionInputIsNamedAndChangesNothing(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		d.refusal(d.say("../x", "hi"), http.StatusBadRequest, "session id")
		d.refusal(d.Post(d.api, withResults(t, d.api, d.stream, "x", "call_9"), "Reprise-Session: s"), http.StatusBadRequest, "call_9")
		d.refusal(d.say("s", "hi", "Content-Encoding: gzip"), http.StatusUnsupportedMediaType, "Content-Encoding")
		d.refusal(d.say("s", "hi", "Reprise-Budget: history=lots"), http.StatusBadRequest, "history")
		d.refusal(d.say("s", "hi", "Reprise-Budget: input=1"), http.StatusBadRequest, "input budget")
		assert.Zero(t, d.Provider.Calls())
		assert.Empty(t, d.history("s"))

		if d.api != fake.Chat {
			d.Do(http.MethodPost, sessionPath("s", ""), []byte(`{"role":"user","content":[{"type":"input_audio"}]}`))
			d.refusal(d.say("s", "hi"), http.StatusBadRequest, "input_audio")
			assert.Len(t, d.stored("s", "all=true"), 1)
		}
	})
}

func TestSessionDatabaseThatIsDownFailsOnlySessions(t *testing.T) {
	t.Parallel()
	blocker := filepath.Join(t.TempDir(), "not a folder")
	require.NoError(t, os.WriteFile(blocker, nil, 0o600))
	d := newDialogue(t, fake.Responses, false, "SESSION_DB=sqlite:"+filepath.Join(blocker, "sessions.db"))
	assert.Error(t, d.Health()["sessions"])
	d.refusal(d.say("s", "hi"), http.StatusServiceUnavailable, "session database")
	unstored, _ := sjson.SetBytes(d.body("", "hi"), "store", false)
	d.Post(d.api, unstored).Is("miss")
	d.Post(d.api, unstored).Is("exact")
	d.Post(d.api, d.body("", "hi")).Is("miss")

	require.NoError(t, os.Remove(blocker))
	d.say("s", "hello").Is("miss")
	assert.Eventually(t, func() bool { return d.Health()["sessions"] == nil }, time.Minute, 20*time.Millisecond)
}
