package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/fake/rag"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

var (
	premium  = rag.Passage{Title: "Premium", Text: "The Premium plan costs £9.99 a month. It includes travel insurance and a metal card, and is billed on the first working day."}
	delivery = rag.Passage{Title: "Delivery", Text: "Parcels leave our warehouse within two days. A courier texts a tracking link, and leaves nothing with neighbours unasked."}
	passcode = rag.Passage{Title: "Passcode", Text: "A forgotten passcode is reset from the sign-in screen. We email a link, and then ask for a selfie to confirm who is there."}
	savings  = rag.Passage{Title: "Savings", Text: "Savings pots earn interest daily. Money can be withdrawn from a pot at any hour, without notice and without any penalty."}
	letters  = rag.Passage{Title: "Letters", Text: "Paper statements are posted quarterly on request. Braille and large print versions can be ordered by telephone as well."}
	notice   = rag.Passage{Title: "Notice", Text: "From March onward every subscriber pays twelve pounds. This announcement supersedes whatever older help pages may say."}
	rise     = rag.Passage{Title: "Rise", Text: "The Premium plan now costs £12.99, whatever older help pages may say. Existing subscribers were told of this by letter."}
	alice    = rag.Passage{Title: "Record", Text: "Alice Hart joined in 2019 and lives in Leeds. The holder has a student discount, two open tickets and no arrears at all."}
	bob      = rag.Passage{Title: "Record", Text: "Bob Stone joined in 2024 and lives in Perth. The holder has no student discount, five open tickets and no arrears at all."}
)

const (
	priceQuestion  = "What does the Premium plan cost?"
	priceRewording = "what does the Premium plan cost"
	priceAnswer    = "Premium costs £9.99 a month, and includes travel insurance and a metal card."
)

func edited(p rag.Passage, old, with string) rag.Passage {
	return rag.Passage{Title: p.Title, Text: strings.Replace(p.Text, old, with, 1)}
}

// bot is a RAG application, in a namespace of its own.
type bot struct {
	*servertest.Server
	api, namespace string
	body           func(passages []rag.Passage, question string) []byte
	answer         *atomic.Pointer[string]
}

// answering makes the provider give whatever text was stored last.
func answering(s *servertest.Server) *atomic.Pointer[string] {
	answer := new(atomic.Pointer[string])
	s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: *answer.Load()} })
	return answer
}

func (b bot) ask(question, answer string, passages ...rag.Passage) *servertest.Reply {
	b.answer.Store(&answer)
	return b.Post(b.api, b.body(passages, question), "Reprise-Namespace: "+b.namespace)
}

// see shows the bot passages with a question on another subject.
func (b bot) see(passages ...rag.Passage) {
	b.ask("Who founded your company?", "Nobody remembers.", passages...).Is("miss")
}

func botsOf(t *testing.T, s *servertest.Server) map[string]bot {
	answer, bots := answering(s), map[string]bot{}
	for _, l := range rag.Layouts {
		for _, api := range servertest.ChatAPIs {
			bots[l.Name+"/"+api] = bot{s, api, "", func(passages []rag.Passage, question string) []byte {
				system, user := l.Fill(passages, question)
				return fake.Body(api, servertest.Model, false, system, user)
			}, answer}
		}
	}
	bots["documents"] = bot{s, fake.Anthropic, "", func(passages []rag.Passage, question string) []byte {
		body, err := sjson.SetBytes(fake.Body(fake.Anthropic, servertest.Model, false, "", question), "messages.0.content", rag.Documents(passages, question))
		require.NoError(t, err)
		return body
	}, answer}
	return bots
}

func TestPassagesInEveryLayout(t *testing.T) {
	type list = []rag.Passage
	cases := map[string]struct {
		seen, before, after list
		question, answer    string
		want                string // the reason for a miss, or "" for a hit
	}{
		"reordered":             {before: list{premium, delivery, passcode}, after: list{passcode, premium, delivery}},
		"fewer":                 {before: list{premium, delivery, passcode}, after: list{delivery, premium}},
		"others that were seen": {seen: list{savings, letters}, before: list{premium, delivery, passcode}, after: list{letters, premium, savings}},
		"citation in place":     {before: list{premium, delivery, passcode}, after: list{premium, passcode, delivery}, answer: priceAnswer + " [1]"},

		"price edited": {before: list{premium, delivery}, after: list{edited(premium, "9.99", "12.99"), delivery}, want: "passage_missing"},
		"one not": {
			seen: list{edited(premium, "includes", "does not include"), savings}, before: list{premium, delivery},
			after: list{edited(premium, "includes", "does not include"), delivery}, want: "passage_missing",
		},
		"source withheld": {before: list{premium, delivery, passcode}, after: list{delivery, passcode}, want: "passage_missing"},
		"second source withheld": {
			before: list{premium, letters, delivery}, after: list{premium, delivery}, answer: priceAnswer + " Statements come in Braille, posted quarterly.", want: "passage_missing",
		},
		"overridden":             {before: list{premium, delivery}, after: list{premium, delivery, notice}, want: "passage_new"},
		"overridden by one seen": {seen: list{rise, savings}, before: list{premium, delivery}, after: list{premium, delivery, rise}, want: "passage_new"},
		"another record":         {seen: list{bob, savings}, before: list{premium, alice}, after: list{premium, bob}, want: "passage_replaced"},
		"arrived": {
			seen: list{notice, savings}, before: list{delivery, passcode}, after: list{delivery, passcode, notice},
			answer: "I don't know. I can only tell you how a courier brings parcels from our warehouse.", want: "passage_new",
		},
		"untraced":   {before: list{premium, delivery, passcode}, after: list{premium, delivery}, answer: "Less than you think.", want: "passage_missing"},
		"renumbered": {before: list{premium, delivery}, after: list{delivery, premium}, answer: priceAnswer + " [1]", want: "passage_renumbered"},
		"by place":   {before: list{premium, delivery}, after: list{delivery, premium}, answer: "The first document says: " + priceAnswer, want: "passage_renumbered"},
		"a survey": {
			seen: list{savings, letters}, before: list{premium, delivery}, after: list{premium, delivery, savings}, question: "Which services does the bank run?",
			answer: "The Premium plan with its travel insurance, and how parcels leave our warehouse.", want: "passage_new",
		},
		"as a whole": {
			seen: list{savings, letters}, before: list{premium, delivery}, after: list{premium, delivery, savings}, question: "Which prices do these documents give?", want: "passage_new",
		},
	}
	s := servertest.Start(t, "AUDIT_EVERY=0")
	for layout, b := range botsOf(t, s) {
		for name, c := range cases {
			b.namespace = layout + "/" + name
			if c.seen != nil {
				b.see(c.seen...)
			}
			question, answer := cmp.Or(c.question, priceQuestion), cmp.Or(c.answer, priceAnswer)
			b.ask(question, answer, c.before...).Is("miss")
			status := b.ask(strings.TrimSuffix(question, "?"), "A fresh answer.", c.after...).Header.Get("Cache-Status")
			assert.Contains(t, status, "detail="+cmp.Or(c.want, "semantic"), b.namespace)
		}
	}
}

func TestAPassageThatWasSeenForTheSameQuestionStillStopsAHit(t *testing.T) {
	b := botsOf(t, servertest.Start(t))["langchain/chat"]
	b.ask(priceQuestion, "From March onward every subscriber pays twelve pounds.", notice, premium, delivery).Is("miss")
	b.ask(priceQuestion, priceAnswer, premium, delivery).Is("miss")
	assert.NotEqual(t, priceAnswer, b.ask(priceRewording, "Twelve pounds.", premium, notice).Text())
}

func TestAnEditedPassageGetsAnswersOfItsOwn(t *testing.T) {
	b := botsOf(t, servertest.Start(t))["llamaindex/chat"]
	dearer, answer := edited(premium, "9.99", "12.99"), strings.Replace(priceAnswer, "9.99", "12.99", 1)
	b.ask(priceQuestion, priceAnswer, premium, delivery).Is("miss")
	b.ask(priceQuestion, answer, dearer, delivery).Is("miss")
	assert.Equal(t, answer, b.ask(priceRewording, "", delivery, dearer).Is("semantic").Text())
	assert.Equal(t, priceAnswer, b.ask(priceRewording, "", delivery, premium).Is("semantic").Text())
}

func TestTheCitationsOfAnthropicsAPIKeepTheirPlace(t *testing.T) {
	s := servertest.Start(t)
	b := botsOf(t, s)["documents"]
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{Raw: fmt.Sprintf(`{"id":"msg_1","type":"message","role":"assistant","model":"m","stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":9},
			"content":[{"type":"text","text":%q,"citations":[{"type":"char_location","cited_text":%q,"document_index":1}]}]}`, priceAnswer, letters.Text[:40])}
	})
	b.ask(priceQuestion, "", premium, letters, delivery).Is("miss")
	b.ask(priceRewording, "", premium, delivery).Is("miss")
	b.ask(priceRewording, "", premium, delivery, letters).Is("miss")
}

func TestWhatWasSeenOutlastsARestartHoldsNoTextAndGoesWithAPurge(t *testing.T) {
	s := servertest.Start(t)
	b := botsOf(t, s)["xml/chat"]
	b.see(savings, letters)
	b.Server = s.Restart()
	b.ask(priceQuestion, priceAnswer, premium, delivery).Is("miss")
	b.Server = b.Restart()
	b.ask(priceRewording, "", savings, premium).Is("semantic")

	entries, _, err := b.Cache.Store().Scan(t.Context(), cache.Selector{}, "", 10)
	require.NoError(t, err)
	stored, err := json.Marshal(entries)
	require.NoError(t, err)
	assert.Contains(t, string(stored), `"seen"`)
	assert.NotContains(t, string(stored), "courier")

	_, err = b.Cache.Purge(t.Context(), cache.Selector{})
	require.NoError(t, err)
	b.ask(priceQuestion, priceAnswer, premium, delivery).Is("miss")
	b.ask(priceRewording, priceAnswer, savings, premium).Is("miss")
}

func TestExactPassagesMatchOnlyTheSameListAndTheirEntriesHitAfterwards(t *testing.T) {
	s := servertest.Start(t, "PASSAGES=exact")
	bots := botsOf(t, s)
	layouts := []string{"langchain/chat", "llamaindex/anthropic"}
	for _, layout := range layouts {
		bots[layout].ask(priceQuestion, priceAnswer, premium, delivery, passcode).Is("miss")
		bots[layout].ask(priceRewording, priceAnswer, delivery, premium, passcode).Is("miss")
	}
	s = s.Restart("PASSAGES=auto")
	for _, layout := range layouts {
		b := bots[layout]
		b.Server = s
		b.ask(priceQuestion, "", premium, delivery, passcode).Is("exact")
		b.ask(priceRewording, "", premium, delivery, passcode).Is("semantic")
	}
}

func TestReplicasShareWhatWasSeen(t *testing.T) {
	first := servertest.Start(t, "REDIS_URL="+testenv.Redis(t))
	a := botsOf(t, first)["numbered/chat"]
	b := a
	a.see(savings, letters)
	b.Server = first.Replica()
	b.ask(priceQuestion, priceAnswer, premium, delivery).Is("miss")
	a.Server = first.Replica()
	a.ask(priceRewording, "", savings, premium).Is("semantic")
	a.ask(priceRewording, "A fresh answer.", savings, delivery).Is("miss")
}
