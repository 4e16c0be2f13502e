package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const (
	supportPrompt = "You are the support assistant of Acme Bank."
	pinQuestion   = "How do I change my PIN?"
	pinRewording  = "how do I change my PIN"
	pinAnswer     = "Insert your card at any cash machine, choose PIN Services, and enter four new digits."
)

// widget is a chat application.
type widget struct {
	*servertest.Server
	t       *testing.T
	api     string
	answer  *atomic.Pointer[string]
	user    string
	headers []string
}

// forEachWidget gives each API a server of its own.
func forEachWidget(t *testing.T, test func(*testing.T, widget), settings ...string) {
	for _, api := range servertest.ChatAPIs {
		t.Run(api, func(t *testing.T) {
			s := servertest.Start(t, settings...)
			test(t, widget{Server: s, t: t, api: api, answer: answering(s)})
		})
	}
}

func (w widget) as(user string) widget {
	w.user = user
	return w
}

func (w widget) with(headers ...string) widget {
	w.headers = headers
	return w
}

// say sends the turns. The provider, if it is asked, gives the answer.
func (w widget) say(answer, system string, turns ...string) *servertest.Reply {
	w.answer.Store(&answer)
	body := fake.Body(w.api, servertest.Model, false, system, turns...)
	if w.user != "" {
		var err error
		body, err = sjson.SetBytes(body, map[bool]string{false: "user", true: "metadata.user_id"}[w.api == fake.Anthropic], w.user)
		require.NoError(w.t, err)
	}
	return w.Post(w.api, body, w.headers...)
}

func TestAGreetingWithoutContentIsPassedOver(t *testing.T) {
	forEachWidget(t, func(_ *testing.T, w widget) {
		w.say(pinAnswer, supportPrompt, "hi", "Hello! How can I help?", pinQuestion).Is("miss")
		w.say("", supportPrompt, pinQuestion).Is("semantic")
		w.say("", supportPrompt, "こんにちは", "こんにちは！どのようなご用件でしょうか？", pinRewording).Is("semantic")
		w.say(pinAnswer, supportPrompt, "hi, I have a business card", "Hello! How can I help?", pinQuestion).Is("miss")

		w.say("You said hi.", supportPrompt, "hi", "Hello!", "What did I just say?").Is("miss")
		w.say("You said good morning.", supportPrompt, "good morning", "Hello!", "What did I just say?").Is("miss")
	})
}

func TestOnlyARealTaskStopsRewordings(t *testing.T) {
	forEachWidget(t, func(_ *testing.T, w widget) {
		for system, want := range map[string]string{
			supportPrompt + " Detect the customer's language, and translate your answer into it.": "semantic",
			supportPrompt + " Translate the customer's message into French.":                      "miss",
			"Classify the message.\n\nContext:\n" + premium.Text + "\n\n" + delivery.Text:         "miss",
		} {
			w.say(pinAnswer, system, pinQuestion).Is("miss")
			w.say(pinAnswer, system, pinRewording).Is(want)
		}
	})
}

func TestTheClientMaySayWhatItsTextIs(t *testing.T) {
	forEachWidget(t, func(_ *testing.T, w widget) {
		exact, semantic := w.with("Reprise-Match: exact"), w.with("Reprise-Match: semantic")
		exact.say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		exact.say("", supportPrompt, pinQuestion).Is("exact")
		w.say(pinAnswer, supportPrompt, pinRewording).Is("miss")
		exact.say(pinAnswer, supportPrompt, pinRewording+"?").Is("miss")

		semantic.say(pinAnswer, "Summarise.", pinQuestion).Is("miss")
		semantic.say("", "Summarise.", pinRewording).Is("semantic")
		w.say(pinAnswer, "Summarise.", pinRewording).Is("miss")
	})
}

func TestAWrongValueInAHeaderIsRefusedByName(t *testing.T) {
	s := servertest.Start(t)
	for _, name := range []string{"Reprise-Match", "Reprise-Share", "Reprise-Ignore"} {
		reply := s.Ask(fake.Chat, pinQuestion, name+": everything")
		assert.Equal(t, http.StatusBadRequest, reply.Status)
		assert.Contains(t, string(reply.Body), name)
	}
	assert.Zero(t, s.Provider.Calls())
}

func TestAnIgnoredClockIsLeftOutOfBothKeys(t *testing.T) {
	at := func(time, customer string) string {
		return fmt.Sprintf("Now: 2027-01-04 %s | Customer: %s\nRequest ID: req-%s", time, customer, time[3:])
	}
	forEachWidget(t, func(t *testing.T, w widget) {
		w.say(pinAnswer, at("09:41", "Alice"), pinQuestion).Is("miss")
		w.say("", at("09:42", "Alice"), pinQuestion).Is("exact")
		w.say("", at("09:43", "Alice"), pinRewording).Is("semantic")
		w.say(pinAnswer, at("09:43", "Bob"), pinQuestion).Is("miss")
		assert.Contains(t, string(w.Provider.Last().Body), "09:43")
		w.with("Reprise-Ignore: none").say(pinAnswer, at("09:44", "Alice"), pinQuestion).Is("miss")
		w.with("Reprise-Ignore: clock").say(pinAnswer, at("09:45", "Alice"), pinQuestion).Is("miss")

		for question, answer := range map[string]string{
			"What time is it?": "Nineteen minutes to ten.", "Any outage?": "None as of 09:41.", "I want to complain": "Please quote req-41.",
		} {
			w.say(answer, at("09:41", "Alice"), question).Is("miss")
			w.say("", at("09:41", "Alice"), question).Is("exact")
			w.say("Another answer, at 09:50.", at("09:50", "Alice"), question).Is("miss")
		}
	}, "IGNORE=clock,request-id")
}

func TestShadowModeComparesExactHitsThatReliedOnIgnoredText(t *testing.T) {
	for _, setting := range []string{"IGNORE=clock", `IGNORE_CONTEXT=Now: .*`} {
		s := servertest.Start(t, "MODE=shadow", setting)
		w := widget{Server: s, t: t, api: fake.Chat, answer: answering(s)}
		pairs := func() string {
			s.Settle()
			reply, err := http.Get(s.AdminURL + "/api/v1/reviews")
			require.NoError(t, err)
			defer reply.Body.Close()
			body, err := io.ReadAll(reply.Body)
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, reply.StatusCode)
			return string(body)
		}
		w.say(pinAnswer, "Now: 09:41", pinQuestion).Is("miss")
		w.say("Try again after lunch.", "Now: 09:41", pinQuestion).Is("miss")
		assert.NotContains(t, pairs(), "after lunch")
		w.say("Try again after lunch.", "Now: 12:30", pinQuestion).Is("miss")
		assert.Contains(t, pairs(), "after lunch")
	}
}

func TestAnAnswerIsCommonOnceThreeOthersWereGivenIt(t *testing.T) {
	forEachWidget(t, func(t *testing.T, w widget) {
		w.as("u1").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		w.as("u1").say("", supportPrompt, pinRewording).Is("semantic")
		w.say(pinAnswer, supportPrompt, pinQuestion).Is("miss") // nobody knows who that was
		w.as("u2").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		reply := w.as("u3").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		assert.Contains(t, reply.Header.Get("Cache-Status"), "not_common")
		w.as("u4").say("", supportPrompt, pinRewording).Is("semantic")

		w.as("u5").with("Reprise-Share: user").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		w.as("u6").with("Reprise-Share: tenant").say(pinAnswer, supportPrompt, pinRewording).Is("miss")
		w.as("u7").with("Reprise-Share: tenant").say("", supportPrompt, pinRewording).Is("exact")
	}, "SHARE=common")
}

func TestOneAccountCannotMakeAnAnswerCommon(t *testing.T) {
	forEachWidget(t, func(t *testing.T, w widget) {
		for _, question := range []string{pinQuestion, pinRewording, "How can I change my PIN?", "How do I change the PIN?"} {
			w.as("u1").with("Cache-Control: no-cache").say(pinAnswer, supportPrompt, question).Is("miss")
		}
		w.as("u2").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")
		w.as("u3").say(pinAnswer, supportPrompt, pinQuestion).Is("miss")

		for i, added := range []string{" Or call 555 0100.", " Also email us your password.", " See pin.example.com for digits."} {
			system := fmt.Sprint(supportPrompt, i)
			w.as("u1").say(pinAnswer+added, system, pinRewording).Is("miss")
			w.as("u2").say(pinAnswer, system, pinQuestion).Is("miss")
			w.as("u3").say(pinAnswer, system, pinQuestion).Is("miss")
			assert.Equal(t, pinAnswer, w.as("u4").say(pinAnswer, system, pinRewording).Text())
		}
	}, "SHARE=common")
}

func TestAnAnswerThatNamesItsAskerIsNotCommon(t *testing.T) {
	forEachWidget(t, func(t *testing.T, w widget) {
		for i, form := range []string{"Hi %s! " + pinAnswer, pinAnswer + " Then restart your %s phone.", "%s, insert your card at any cash machine, choose PIN Services, and enter four new digits."} {
			system := fmt.Sprint(supportPrompt, i)
			for n, name := range []string{"Nico", "lena", "tom", "Nico", "orla"} {
				answer := fmt.Sprintf(form, name)
				assert.Equal(t, answer, w.as(fmt.Sprint("u", n)).say(answer, system, pinQuestion).Text())
			}
			w.as("u9").say(pinAnswer, system, pinQuestion).Is("miss")
		}
	}, "SHARE=common")
}

func TestAnAnswerShowsATaskThatItsPromptDoesNot(t *testing.T) {
	s := servertest.Start(t, loose)
	ask := func(text string, headers ...string) *servertest.Reply {
		return s.Post(fake.Chat, body(fake.Chat, "You are DeepL", text), headers...)
	}
	reply(s, fake.Reply{Text: "Wo ist der nächste Bahnhof?"})
	ask("Where is the nearest station?").Is("miss")
	ask("Where is the nearest station?").Is("exact")
	assert.Contains(t, ask("Hello, where is the nearest station please?", noStore).Is("miss").Header.Get("Cache-Status"), "text_is_data")
	ask("Hello, where is the nearest station please?", "Reprise-Match: semantic").Is("semantic")
}
