package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/fake/rag"
)

const (
	ragSet        = "rag-support"
	supportPrompt = "You are the support assistant of Acme Bank."
	namedUsers    = 500
)

// shape is a way in which an application sends a set's questions.
type shape struct {
	name, set string
	// minKept is the share of the bare questions' hits that it must keep.
	minKept  rig.Share
	settings []string
	dress    []func(*call)
}

// call is a request that is being put together.
type call struct {
	number   int
	random   *rand.Rand
	passages []rag.Passage

	api, system, user string
	turns             []string
	documents         []rag.Part
}

func shapes() (all []shape) {
	common, clock := "REPRISE_SHARE=common", "REPRISE_IGNORE=clock"
	for _, l := range rag.Layouts {
		all = append(all, shape{l.Name, ragSet, 0.8, nil, []func(*call){withPassages(l)}})
	}
	all = append(all,
		shape{"anthropic-documents", ragSet, 0.8, nil, []func(*call){withDocuments}},
		shape{"greeting-en", ragSet, 0.95, nil, []func(*call){withGreeting(english)}},
		shape{"greeting-id", "support-id", 0.95, nil, []func(*call){withGreeting(indonesian)}},
		shape{"greeting-ja", "support-ja", 0.95, nil, []func(*call){withGreeting(japanese)}},
		shape{"mentions", ragSet, 0.95, nil, []func(*call){withMentions}},
		shape{"named-users", ragSet, 0.8, []string{common}, []func(*call){withUser}},
		shape{"clock-line", ragSet, 0.95, []string{clock}, []func(*call){withClock("Current time: %s\n", time.RFC3339)}},
		shape{"clock-sentence", ragSet, 0.95, []string{clock}, []func(*call){withClock(clockInSentence, "Monday, 2 January 2006 at 3:04 PM")}},
	)
	return append(all, shape{"all-at-once", ragSet, 0.6, []string{common, clock}, []func(*call){
		withPassages(rag.Layouts[0]), withGreeting(english), withMentions, withUser, withClock(clockInSentence, time.DateTime),
	}})
}

func withPassages(l rag.Layout) func(*call) {
	return func(c *call) { c.system, c.turns[0] = l.Fill(c.passages, c.turns[0]) }
}

func withDocuments(c *call) {
	c.api, c.documents = fake.Anthropic, rag.Documents(c.passages, c.turns[0])
}

// greetings are what users say first, and what models reply.
type greetings struct{ user, model []string }

var (
	english = greetings{
		[]string{"hi", "Hello", "Hey there!", "good morning", "Hi, can you help me?"},
		[]string{"Hello! How can I help?", "Hi there! What can I do for you today?", "Hello, and welcome. How may I assist you?"},
	}
	indonesian = greetings{
		[]string{"halo", "Hai kak", "Selamat pagi", "permisi, mau tanya"},
		[]string{"Halo! Ada yang bisa saya bantu?", "Selamat datang! Apa yang bisa kami bantu hari ini?"},
	}
	japanese = greetings{
		[]string{"こんにちは", "すみません", "おはようございます。", "はじめまして！"},
		[]string{"こんにちは！どのようなご用件でしょうか？", "こんにちは。何かお手伝いできることはありますか？"},
	}
)

func withGreeting(g greetings) func(*call) {
	return func(c *call) {
		c.turns = append([]string{g.user[c.random.IntN(len(g.user))], g.model[c.random.IntN(len(g.model))]}, c.turns...)
	}
}

func withMentions(c *call) {
	c.system += "\nDetect the customer's language and translate your answer into it. Summarise long policies. Customers can extract statements as CSV."
}

func withUser(c *call) { c.user = fmt.Sprint("user-", c.random.IntN(namedUsers)) }

const clockInSentence = "You are on the help desk, where it is now %s, and you keep things short. "

// withClock moves on by some minutes with each request, so that a set spans every day of the week.
func withClock(format, layout string) func(*call) {
	return func(c *call) {
		now := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC).Add(time.Duration(c.number) * 613 * time.Second)
		c.system = fmt.Sprintf(format, now.Format(layout)) + c.system
	}
}

func (c *call) body(t testing.TB) []byte {
	body, err := fake.Body(c.api, rig.Model, false, c.system, c.turns...), error(nil)
	if c.documents != nil {
		body, err = sjson.SetBytes(body, "messages.0.content", c.documents)
	} else if c.user != "" {
		body, err = sjson.SetBytes(body, "user", c.user)
	}
	require.NoError(t, err)
	return body
}

// build returns the set's first-time traffic in this shape.
func (sh shape) build(s source, _ string) []scenario {
	retrieved := map[string][]rag.Passage{}
	if sh.set == ragSet {
		library := load[rag.Passage](s, "rag-passages")
		for _, row := range load[struct {
			Text string `json:"text"`
			Top  []int  `json:"top"`
		}](s, ragSet) {
			retrieved[row.Text] = nil
			for _, n := range row.Top {
				retrieved[row.Text] = append(retrieved[row.Text], library[n])
			}
		}
	}
	scenarios, random := supportTraffic(s, sh.set), s.random()
	for i := range scenarios[0].steps {
		st := &scenarios[0].steps[i]
		c := &call{number: i, random: random, passages: retrieved[st.text], api: fake.Chat, system: supportPrompt, turns: []string{strings.TrimSpace(st.text)}}
		for _, dress := range sh.dress {
			dress(c)
		}
		st.api, st.body = c.api, c.body(s.t)
	}
	return scenarios
}

func (sh shape) measure(t *testing.T) tally {
	return set{name: sh.name, build: sh.build}.measure(t, *rig.Binary, sh.settings...)
}

// applicationShapes holds each shape's hits against those of the same questions,
// in the same orders, sent bare. A run that -rows cuts short has no targets.
func applicationShapes(t *testing.T) {
	rig.Table("Hits for applications", "shape", "set", "hits", "bare", "share of bare", "wrong hits")
	bare := map[string]tally{}
	for _, sh := range shapes() {
		rig.Run(t, sh.name, func(t *testing.T) {
			base, measured := bare[sh.set]
			if !measured {
				base = shape{name: "bare", set: sh.set}.measure(t)
				bare[sh.set] = base
			}
			got := sh.measure(t)
			kept := rig.Share(got.hits.n) / rig.Share(max(base.hits.n, 1))
			share, wrong := kept.String(), fmt.Sprintf("%d (bare %d)", got.wrong.n, base.wrong.n)
			if *rig.Rows == 0 {
				rig.AtMost(t, max(got.unmatched.share(), base.unmatched.share()), maxUnmatched)
				share, wrong = rig.AtLeast(t, kept, sh.minKept), rig.AtMost(t, got.wrong.n, base.wrong.n)
			}
			rig.Row(sh.name, sh.set, got.hits.counts(), base.hits.n, share, wrong)
		})
	}
}
