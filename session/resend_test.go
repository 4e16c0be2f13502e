package session

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dialogue reads "a B c" as a question, an answer and a question.
func dialogue(text string) (messages []string) {
	for word := range strings.FieldsSeq(text) {
		if word == strings.ToUpper(word) {
			messages = append(messages, assistant(word))
		} else {
			messages = append(messages, user(word))
		}
	}
	return messages
}

func TestResentHistoryIsReadAsTheClientMeantIt(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	for i, c := range []struct{ name, held, sent, want string }{
		{"edited first question", "a A b B", "x A b B c", "x A b B c"},
		{"edited only question", "a A", "x A b", "x A b"},
		{"edited only answer", "a A", "a X b", "a X b"},
		{"edited middle question", "a A b B c C", "a A x B c C d", "a A x B c C d"},
		{"edited last answer", "a A b B", "a A b X c", "a A b X c"},
		{"edited last question, asked again", "a A b B", "a A x", "a A x"},
		{"back to an early question", "a A b B c C", "a A b", "a A b"},
		{"edit before a repeated exchange", "a A yes OK b B yes OK", "a A yes OK x", "a A yes OK x"},
		{"edit within a window", "a A b B c C d D", "c C x D e", "a A b B c C x D e"},
		{"edit at the start of a window", "a A b B c C d D", "x C d D e", "a A b B x C d D e"},
		{"window", "a A b B c C", "c C d", "a A b B c C d"},
		{"first exchange and a window", "a A b B c C", "a A c C d", "a A b B c C d"},
		{"turns held elsewhere", "a A", "a A b B c", "a A b B c"},
		{"added message that the client lacks", "a A note b B note", "a A b B c", "a A note b B note c"},
		{"another conversation", "a A b B", "x X y", "a A b B x X y"},
		{"another conversation with a common word", "a A yes B c C", "yes X y", "a A yes B c C yes X y"},
		{"the same start of an answer", "a { A", "b {", "a { A b {"},
	} {
		r := r.as("t", "", fmt.Sprint(i))
		_, err := r.add("", dialogue(c.held)...)
		require.NoError(t, err)
		assert.Equal(t, dialogue(c.want), r.turn(assistant("Z"), dialogue(c.sent)...), c.name)
		assert.Equal(t, dialogue(c.want+" Z z"), r.turn(a1, user("z")), c.name)
	}
}

// Each turn is what the client sends, and then the provider's answer.
func TestExamplesThatComeWithEveryTurnReplaceNothing(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	for i, c := range []struct{ name, turns, want string }{
		{"one example", "e E a A, e E b B, e E c C", "e E a A b B c"},
		{"two examples", "e E f F a A, e E f F b B, e E f F c C", "e E f F a A b B c"},
		{"a greeting", "HI a A, HI b B, HI c C", "HI a A b B c"},
		{"from a later turn on", "a A, e E b B, e E c C", "a A e E b B c"},
		{"answers like the examples'", "e YES f NO a YES, e YES f NO b NO, e YES f NO c NO", "e YES f NO a YES b NO c"},
		{"an example is asked", "e E a A, e E e E, e E b B, e E c C", "e E a A e E b B c"},
		{"the first question again", "e E a A, e E b B, e E a C", "e E a A b B a"},
		{"some change", "e E f F a A, e E g G b B", "e E f F a A g G b"},
		{"all change", "e YES a NO, f NO b NO", "e YES a NO f NO b"},
		{"a new document, acknowledged", "doc OK a A, other OK b B", "doc OK a A other OK b"},
		{"the last answer is asked for again", "e E a A, e E a B", "e E a"},
		{"with the history", "e E a A, e E a A b B", "e E a A b"},
		{"with an edited history", "e E a A, e E a A b B, e E x A b B c C", "e E x A b B c"},
		{"an edit of a history from elsewhere", "a A b B, x A b B c C", "x A b B c"},
		{"an edit of its last question", "a A b B, a A x B c C", "a A x B c"},
	} {
		r := r.as("t", "", fmt.Sprint(i))
		var got []string
		for turn := range strings.SplitSeq(c.turns, ",") {
			messages := dialogue(turn)
			got = r.turn(messages[len(messages)-1], messages[:len(messages)-1]...)
		}
		assert.Equal(t, dialogue(c.want), got, c.name)
	}
}

// The client keeps the whole conversation, and changes or shortens it at random.
// Few words are used, so that messages repeat.
func TestProviderGetsWhatAClientThatResendsEverythingSent(t *testing.T) {
	r, random := newRig(t, Options{URL: Memory}), rand.New(rand.NewPCG(3, 4))
	sent := dialogue("hi HELLO")
	r.turn(sent[1], sent[0])
	for i := range 150 {
		switch at := random.IntN(len(sent)); random.IntN(4) {
		case 0:
			sent[at] = dialogue(fmt.Sprintf("edit%d EDIT%[1]d", i))[at%2]
		case 1:
			sent = sent[:max(at-at%2, 2)]
		}
		sent = append(sent, user(fmt.Sprint("q", random.IntN(3))))
		answer := assistant(fmt.Sprint("A", random.IntN(3)))
		require.Equal(t, sent, r.turn(answer, sent...))
		sent = append(sent, answer)
	}
}

func TestEditIsKeptOnlyIfItsTurnStaysInThePrompt(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.turn(a1, u1)
		r.turn(a2, u2)
		edited := []string{u1, a1, user("2"), a2, u3}
		r.fail(Rejected, edited...)
		r.fail(Aborted, edited...)
		r.fail(Unanswered, u1, a1, u2)
		turn := r.begin("", u3)
		assert.Equal(t, []string{u1, a1, u2, a2, u3}, prompt(turn))
		require.NoError(t, turn.End(t.Context(), Aborted))

		r.fail(Unanswered, edited...)
		r.fail(Unanswered, edited...)
		edited[4] = user("3")
		assert.Equal(t, edited, r.turn(a3, edited...), "the message that got no answer is edited too")
		assert.Equal(t, append(edited, a3, u1), r.turn(a1, u1))
		assert.Equal(t, []string{"two", "second", "three"}, r.query("SELECT content FROM chat_messages WHERE status = 'replaced' ORDER BY seq"))
	})
}

func TestEditOfAToolCallOrOfWhatWasCutIsApplied(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	sent := []string{u1, calls("x"), result("x", "1"), a1, u2, a2, u3, a3}
	r.fitted(2, a3, sent[:7]...)
	assert.Equal(t, slices.Concat(sent, []string{u1}), r.as("t", "", "text-only").resendAfter(sent, u1, a1, u2, a2, u3, a3, u1))

	sent[1] = strings.Replace(sent[1], `"{}"`, `"{\"n\":1}"`, 1)
	sent = append(sent, u1)
	assert.Equal(t, sent, prompt(r.fitted(2, a1, sent...)))
	assert.Equal(t, append(sent, a1, u2), r.turn(a2, u2))
}

// resendAfter adds a history, and returns the prompt of the next turn.
func (r rig) resendAfter(history []string, messages ...string) []string {
	_, err := r.add("", history...)
	require.NoError(r.t, err)
	return r.turn(a1, messages...)
}
