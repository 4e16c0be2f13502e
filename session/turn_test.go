package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

var (
	u1, u2, u3 = user("one"), user("two"), user("three")
	a1, a2, a3 = assistant("first"), assistant("second"), assistant("third")
)

func TestHistoryIsRestoredUnderTheLatestSystemPrompt(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(a1, system("old"), u1)
		assert.Equal(t, []string{system("old"), u1, a1, u2}, r.turn(a2, u2))
		r.fail(Rejected, system("refused"), user("bad"))
		r.fail(Aborted, system("given up"), user("left"))
		assert.Equal(t, system("old"), r.stored()[0])
		assert.Equal(t, []string{system("new"), u1, a1, u2, a2, u3}, r.turn(a3, system("new"), u3))
		assert.Equal(t, []string{"-1|system|new|complete", "1|user|one|complete", "2|assistant|first|complete"},
			r.query("SELECT seq, role, content, status FROM chat_messages WHERE token_count > 4 ORDER BY seq LIMIT 3"))
	})
}

func TestOnlyTheNewMessageKeepsItsCacheMarker(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	const bare = `{"role":"user","content":[{"type":"text","text":"cache_control"}]}`
	marked := strings.Replace(bare, `}]`, `,"cache_control":{"type":"ephemeral"}}]`, 1)
	r.turn(a1, marked)
	assert.Equal(t, []string{bare, a1, marked}, r.turn(a2, marked))
}

func TestMarkersAreSoughtOnlyAsDeepAsAProviderTakesThem(t *testing.T) {
	nested := func(depth int, part string) string {
		return strings.Repeat(`{"content":[`, depth) + part + strings.Repeat(`]}`, depth)
	}
	const marked = `{"cache_control":{}}`
	assert.Equal(t, nested(3, `{}`), string(withoutMarkers([]byte(nested(3, marked)), markerDepth)))
	assert.Equal(t, nested(90, marked), string(withoutMarkers([]byte(nested(90, marked)), markerDepth)), "each level would be a copy")
}

func TestResentHistoryIsNotDoubled(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(a1, u1)
		reshaped := `{"content":[{"type":"text","text":"first\n"}],"role":"assistant","refusal":null}`
		assert.Equal(t, []string{u1, a1, u2}, r.turn(a2, u1, reshaped, u2))
		assert.Equal(t, []string{u1, a1, u2, a2, u3}, r.turn(a3, a2, u3), "only the end resent")

		again := assistant("third, again")
		assert.Equal(t, []string{u1, a1, u2, a2, u3}, r.turn(again, u1, a1, u2, a2, u3), "the last answer asked for again")
		assert.Equal(t, []string{u1, a1, u2, a2, u3, again, u1}, r.turn(a1, u1))
	})
}

func TestRepeatingOneselfIsANewTurn(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(a1, u1)
		r.turn(a1, u1)
		r.turn(a1, u1, a1, u1, a1, u1)
		assert.Equal(t, []string{u1, a1, u1, a1, u1, a1}, r.stored())
	})
}

func TestOnlyAProvidersFailureLeavesTheMessageInLaterPrompts(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.fail(Unanswered, u1)
		r.fail(Aborted, user("left"))
		r.fail(Rejected, user("bad"))
		require.NoError(t, r.begin("", user("no right")).Discard(t.Context()))
		assert.Equal(t, []string{u1, u2}, r.turn(a2, u2))
		assert.Equal(t, []string{u1, user("left"), user("bad"), u2, a2}, r.stored())
		assert.Equal(t, []string{u1, user("left"), u2, a2}, r.read(Page{Limit: 9}))

		require.NoError(t, r.as("stranger", "", "s").begin("", u1).Discard(t.Context()))
		assert.Len(t, r.query("SELECT id FROM chat_sessions"), 1)
	})
}

func TestRetryNeverMakesASecondRow(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		for _, status := range []Status{Unanswered, Aborted, Rejected} {
			r.fail(status, u1)
		}
		assert.Equal(t, []string{u1}, r.turn(a1, u1))

		require.NoError(t, r.begin("k", u2).End(t.Context(), Unanswered))
		r.turn(a3, u3)
		require.NoError(t, r.begin("k", u2).Commit(t.Context(), r.answer(a2)))
		assert.JSONEq(t, `{"said":`+a2+`}`, string(r.begin("k", u2).Replay))
		_, err := r.try("k", u3)
		refused(t, err, "idempotency_key_reused")
		assert.Equal(t, []string{u1, a1, u3, a3, u2, a2}, r.stored())
		assert.Nil(t, r.begin("K", u2).Replay)
	})
}

func TestToolCallsAreRestoredOnlyWithTheirResults(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(calls("x", "y"), u1)
		_, err := r.try("", result("x", "1"), result("z", "2"))
		refused(t, err, "tool_result_without_call")
		assert.ErrorContains(t, err, `"z"`)
		_, err = r.try("", result("x", "1"))
		refused(t, err, "tool_call_without_result")
		assert.Equal(t, []string{u1, calls("x", "y")}, r.stored())

		r.fail(Unanswered, result("x", "old"), result("y", "old"))
		paired := []string{u1, calls("x", "y"), result("y", "2"), result("x", "1")}
		assert.Equal(t, paired, r.turn(calls("x"), result("y", "2"), result("x", "1")))
		assert.Equal(t, append(paired, u2), r.turn(assistant(""), u2), "the last call got no result")
		assert.Equal(t, append(paired, u2, u3), r.turn(a3, u3), "providers refuse an empty answer")
		_, err = r.try("", result("x", "late"))
		refused(t, err, "tool_result_without_call")
		assert.Equal(t, []string{"look|x"}, r.query("SELECT tool_name, tool_call_id FROM chat_messages WHERE seq = 2"))
	})
}

func TestBadInputChangesNothing(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		for _, id := range []string{"", "a b", "../x", "a/b", "é", "a\n", strings.Repeat("a", 129)} {
			_, err := r.as("t", "", id).try("", u1)
			refused(t, err, "invalid_session_id")
		}
		for bad, code := range map[string]string{
			result("x", "1"): "tool_result_without_call", message("robot", "hi"): "invalid_message", "7": "invalid_message", system("only"): "no_message",
		} {
			_, err := r.try("", bad)
			refused(t, err, code)
		}
		assert.Empty(t, r.everything())
	})
}

func TestNamesAreExactAndAnyTextSurvives(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		long := strings.Repeat("長", 200)
		rigs := []rig{r.as("t", "u", "S"), r.as("T", "u", "s")}
		for _, name := range []string{"", "u", "U", "u ", "ü", "u\x00", "u\x00x", "\xff", "😀", "😁", long, long + "!", sqldb.Name(long)} {
			rigs = append(rigs, r.as("t", name, "s"))
		}
		for i, r := range rigs {
			said := user(fmt.Sprint(i, " \x00 😀 𠮷 '\\ ?"))
			require.NoError(t, r.begin(r.ref.User, said).Commit(t.Context(), r.answer(a1)))
			assert.Equal(t, []string{said, a1}, r.stored())
		}
		broken := `{"role":"user","content":"` + "\xff" + `\ud800"}`
		r.turn(a1, broken)
		assert.Equal(t, []string{broken, a1, u2}, r.turn(a2, u2))
	})
}

func TestOneTurnRunsAtATimeAcrossReplicas(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		rigs := []rig{r, r.replica(nil), r.replica(nil)}
		var group sync.WaitGroup
		var winner atomic.Pointer[Turn]
		for i := range 9 {
			group.Go(func() {
				turn, err := rigs[i%3].try("", user(fmt.Sprint(i)))
				if !errors.Is(err, ErrBusy) && assert.NoError(t, err) {
					assert.Nil(t, winner.Swap(turn))
				}
			})
		}
		group.Wait()
		for _, r := range rigs {
			_, err := r.add("", u1)
			assert.ErrorIs(t, err, ErrBusy)
		}
		require.NoError(t, winner.Load().Commit(t.Context(), r.answer(a1)))
		assert.Len(t, rigs[1].turn(a2, u2), 3)
	})
}

// abandon leaves a turn as a killed process would.
func abandon(turn *Turn) { turn.timer.Stop() }

func TestKilledTurnYieldsToItsRetryAtOnceAndToOthersSoon(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		other := r.replica(nil)
		killed := r.begin("", u1)
		abandon(killed)
		other.turn(a1, u1)
		assert.ErrorIs(t, killed.Commit(t.Context(), r.answer(a2)), ErrLost)
		assert.ErrorIs(t, killed.End(t.Context(), Aborted), ErrLost)

		slow := r.begin("", u2)
		r.pass(leaseTime - renewInterval)
		slow.renew()
		abandon(slow)
		r.pass(leaseTime - renewInterval)
		_, err := other.try("", u3)
		require.ErrorIs(t, err, ErrBusy, "a turn that renews its lease keeps it")
		r.pass(leaseTime)
		assert.Equal(t, []string{u1, a1, u3}, other.turn(a3, u3))
		assert.Equal(t, []string{"two|aborted"}, r.query("SELECT content, status FROM chat_messages WHERE status <> 'complete'"))
	})
}

func TestClientThatHungUpDoesNotBlockItself(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	ctx, hangUp := context.WithCancel(t.Context())
	first, err := r.Begin(ctx, r.ref, r.request(u1), TurnOptions{})
	require.NoError(t, err)
	hangUp()
	go func() { assert.NoError(t, first.End(ctx, Aborted)) }()
	assert.Equal(t, []string{u2}, r.turn(a2, u2))
}

func TestClearedSessionStaysCleared(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(a1, u1)
		running := r.begin("", u2)
		require.NoError(t, r.Clear(t.Context(), r.ref))
		assert.ErrorIs(t, running.Commit(t.Context(), r.answer(a2)), ErrLost)
		assert.Empty(t, r.everything())
	})
}

// fitted runs a turn under a budget, and returns it.
func (r rig) fitted(limit int, answer string, messages ...string) *Turn {
	limits := budget.Limits{Messages: limit}
	turn, err := r.Begin(r.t.Context(), r.ref, r.request(messages...), TurnOptions{Policy: limits.Policy()})
	require.NoError(r.t, err)
	fit, err := budget.Fit(r.t.Context(), turn.Request, budget.Options{Limits: limits, From: turn.From})
	require.NoError(r.t, err)
	turn.SetCut(fit.Cut, fit.Remaining)
	require.NoError(r.t, turn.Commit(r.t.Context(), r.answer(answer)))
	return turn
}

func TestBudgetReadsOnlyTheTailButTheKeyCoversEverything(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		key := func(id, opening string, limit int) string {
			r := r.as("t", "", id)
			turn := r.fitted(limit, a1, user(opening))
			for i := range 8 {
				turn = r.fitted(limit, assistant(fmt.Sprint(i)), user(fmt.Sprint(i)))
			}
			assert.LessOrEqual(t, len(prompt(turn)), limit+3)
			assert.Equal(t, 17, turn.From.Messages+len(prompt(turn)))
			hash := sha256.New()
			req, history := turn.Condensed()
			req.WriteContext(hash)
			return string(hash.Sum(history))
		}
		cat := key("a", "I have a cat", 4)
		assert.Equal(t, cat, key("b", "I have a cat", 100))
		assert.NotEqual(t, cat, key("c", "I have a dog", 4))

		r = r.as("t", "", "a")
		resent := []string{user("I have a cat"), a1}
		for i := range 8 {
			resent = append(resent, user(fmt.Sprint(i)), assistant(fmt.Sprint(i)))
		}
		assert.Equal(t, 18, r.fitted(4, a2, append(resent, u2)...).Restored)
		assert.Len(t, prompt(r.fitted(100, a3, u3)), 21, "a larger budget brings everything back, once")
	})
}

const thought = `{"role":"assistant","content":"first","reasoning_details":[{"signature":"s"}]}`

// beginSigned begins a turn of a model that signs its reasoning.
func (r rig) beginSigned(options TurnOptions, messages ...string) *Turn {
	req := r.request(messages...)
	req.SignedReasoning = true
	turn, err := r.Begin(r.t.Context(), r.ref, req, options)
	require.NoError(r.t, err)
	return turn
}

// signed has such a turn answered, and returns its prompt.
func (r rig) signed(options TurnOptions, messages ...string) []string {
	turn := r.beginSigned(options, messages...)
	require.NoError(r.t, turn.Commit(r.t.Context(), r.answer(thought)))
	return prompt(turn)
}

func TestNewSystemPromptInvalidatesSignedReasoning(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	signed := func(messages ...string) []string { return r.signed(TurnOptions{}, messages...)[1:] }
	signed(system("old"), u1)
	assert.Equal(t, []string{u1, thought, u2}, signed(system("old"), u2))
	assert.Equal(t, []string{u1, a1, u2, a1, u3}, signed(system("new"), u3))
	assert.Equal(t, []string{u1, a1, u2, a1, u3, thought, u1}, signed(u1))
}

func TestSystemPromptThatChangesOutsideASignedTurnInvalidatesReasoning(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	add := func(prompt string) {
		_, err := r.add("", system(prompt))
		require.NoError(t, err)
	}
	r.signed(TurnOptions{}, system("old"), u1)
	add("old")
	assert.Equal(t, []string{system("old"), u1, thought, u2}, r.signed(TurnOptions{}, u2))
	add("new")
	assert.Equal(t, []string{system("new"), u1, a1, u2, a1, u3}, r.signed(TurnOptions{}, u3))

	want := []string{system("newer"), u1, a1, u2, a1, u3, a1, u1}
	assert.Equal(t, want, r.turn(a2, system("newer"), u1), "a turn that asks for no reasoning")
	assert.Equal(t, append(want, a2, u2), r.signed(TurnOptions{}, u2))
}

func TestReasoningThatIsNotSignedOutlivesItsSystemPrompt(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	const plain = `{"role":"assistant","content":"first","reasoning_content":"hm"}`
	r.turn(plain, system("old"), u1)
	assert.Equal(t, []string{system("new"), u1, plain, u2}, r.turn(a2, system("new"), u2))
}

func TestLateRetryInvalidatesReasoningSignedAfterItsFirstAttempt(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	require.NoError(t, r.beginSigned(TurnOptions{Key: "k"}, u1).End(t.Context(), Unanswered))
	assert.Equal(t, []string{u1, u2}, r.signed(TurnOptions{}, u2))
	assert.Equal(t, []string{u2, a1, u1}, r.signed(TurnOptions{Key: "k"}, u1))
	assert.Equal(t, []string{u2, a1, u1, thought, u3}, r.signed(TurnOptions{}, u3))
}

func TestLiftedBudgetInvalidatesReasoningSignedAfterItsCut(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	r.turn(a1, u1)
	cut := r.beginSigned(TurnOptions{Policy: "tight"}, u2)
	cut.SetCut(budget.Cut{Messages: 2}, 1)
	require.NoError(t, cut.Commit(t.Context(), r.answer(thought)))
	assert.Equal(t, []string{u1, a1, u2, a1, u3}, r.signed(TurnOptions{}, u3))
	assert.Equal(t, []string{u1, a1, u2, a1, u3, thought, u1}, r.signed(TurnOptions{}, u1))
}

func TestTheNextTurnMayArriveBeforeAHangUpIsNoticed(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	r.turn(a1, u1)
	synctest.Test(t, func(t *testing.T) {
		client, hangUp := context.WithCancel(t.Context())
		first, next := &Turn{store: r.Store, ref: r.ref}, &Turn{store: r.Store, ref: r.ref}
		require.NoError(t, first.claim(client))
		require.ErrorIs(t, next.claim(t.Context()), ErrBusy)
		time.AfterFunc(time.Millisecond, func() { hangUp(); first.release() })
		require.NoError(t, next.claim(t.Context()))
		next.release()
	})
}
