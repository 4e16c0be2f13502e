package admin_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
)

var tenQuestions = []string{
	"How do I reset my password?", "Where is my order?", "Can I pay by invoice?", "Do you ship abroad?", "Is there a student discount?",
	"How long is the warranty?", "Who do I call about repairs?", "Are gift cards refundable?", "Which sizes do you stock?", "Why was my card declined?",
}

// miss sends a request, and waits until it is recorded.
func (s server) miss(body []byte, headers ...string) {
	s.t.Helper()
	s.Post(fake.Chat, body, headers...).Is("miss")
	s.Settle()
}

func (s server) changing() []admin.Finding { return get[admin.Diagnosis](s, "/diagnosis").Changing }

// applying restarts the server with a suggested setting.
func (s server) applying(setting string) server {
	return server{s.Restart(strings.ReplaceAll(strings.TrimPrefix(setting, "REPRISE_"), "'", "")), s.t}
}

func TestDiagnosisNamesWhatKeepsChangingAndItsSettingCuresIt(t *testing.T) {
	const question = "How do I reset my password?"
	rules := strings.Repeat("Be brief and kind. ", 100)
	prompt := func(format string) func(int) []byte {
		return func(i int) []byte { return chat(fmt.Sprintf(format, 10+i), question) }
	}
	member := func(format string) func(int) []byte {
		return func(i int) []byte { return chat("", question, fmt.Sprintf(format, i)) }
	}
	for name, c := range map[string]struct {
		places, setting string
		body            func(i int) []byte
	}{
		"user":         {"end_user user", "REPRISE_SHARE=common", member(`"user":"u%d"`)},
		"field":        {"field seed", "", member(`"seed":%d`)},
		"clock":        {"prompt line 3", "REPRISE_IGNORE=clock", prompt("You help.\nC:\\new\nCurrent time: 09:%d\nBe brief.")},
		"sentence":     {"prompt line 1", `REPRISE_IGNORE_CONTEXT='This is ticket \d+'`, prompt(rules + "This is ticket %d. " + rules)},
		"clock and id": {"prompt line 1, prompt line 2", "REPRISE_IGNORE=clock,request-id", prompt("Current time: 09:%d\nRequest id: r-77%[1]d")},
		"two figures":  {"prompt line 1, prompt line 3", `REPRISE_IGNORE_CONTEXT='Load: \d+|Shard \w+'`, prompt("Load: %d\nBe brief.\nShard a%[1]df is up")},
		"clock and figure": {
			"prompt line 1, prompt line 2", `REPRISE_IGNORE_CONTEXT='Current time: \d+:\d+|Load: \d+'`, prompt("Current time: 09:%d\nLoad: %[1]d"),
		},
		"clock in the message": {"message ", "REPRISE_IGNORE=clock", func(i int) []byte {
			return chat("", fmt.Sprintf("Current time: 09:%d\n\n%s\n\n%s", 10+i, rules, question))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			for i := range 5 {
				s.miss(c.body(i))
			}
			var places []string
			for _, found := range s.changing() {
				places = append(places, found.Kind+" "+found.Name)
				assert.Equal(t, c.setting, found.Setting)
				assert.EqualValues(t, 4, found.Requests)
			}
			require.Equal(t, c.places, strings.Join(places, ", "))
			if strings.HasPrefix(c.setting, "REPRISE_IGNORE") {
				s = s.applying(c.setting)
				s.miss(c.body(6))
				s.Post(fake.Chat, c.body(7)).Is("exact")
			}
		})
	}
}

func TestTheEstimatedGainIsWhatTheSettingThenGains(t *testing.T) {
	for name, body := range map[string]func(round int, question string) []byte{
		"clock": func(round int, q string) []byte {
			return chat(fmt.Sprintf("You help.\nCurrent time: 09:%02d", round), q)
		},
		"common": func(round int, q string) []byte {
			return chat("You help.", q, fmt.Sprintf(`"user":"person-%d"`, round))
		},
	} {
		t.Run(name, func(t *testing.T) {
			hitsAt := func(s server) int64 {
				s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: "Our help page explains that step by step."} })
				for round := range 5 {
					for _, question := range tenQuestions {
						s.Post(fake.Chat, body(round, question))
						s.Settle()
					}
				}
				return get[admin.Stats](s, "/stats").Requests.Hits()
			}
			s := start(t)
			require.Zero(t, hitsAt(s))
			changing := s.changing()
			require.Len(t, changing, 1)
			assert.EqualValues(t, 40, changing[0].Requests)
			assert.Positive(t, changing[0].Gain)
			assert.Equal(t, changing[0].Gain, hitsAt(start(t, "AUDIT_EVERY=0", strings.TrimPrefix(changing[0].Setting, "REPRISE_"))))
		})
	}
}

func TestApplicationsWithFixedPromptsGiveNoFinding(t *testing.T) {
	for _, prompts := range [][]string{
		{"You sell shoes.", "You are a patient tutor.\nUse examples.", "Answer for the help desk.", "You are the bank's assistant.", "You book flights.", "Be a chef."},
		{"You serve shop 1.", "You serve shop 2.", "You serve shop 3.", "You serve shop 4.", "You serve shop 5.", "You serve shop 6."},
	} {
		s := start(t)
		for _, question := range tenQuestions[:3] {
			for i, prompt := range prompts {
				s.miss(chat(prompt, question, fmt.Sprintf(`"max_tokens":%d`, 100*(i+1))))
			}
		}
		assert.Empty(t, s.changing())
	}
}

func TestRetrievedPassagesAreNotBlamed(t *testing.T) {
	s := start(t)
	for i := range 25 {
		s.miss(chat(fmt.Sprintf("Answer from these.\n<document>Plan %d costs %d pounds.</document>\n<document>Returns take %[1]d days.</document>", i, 7*i), "What does it cost?"))
	}
	assert.Empty(t, s.changing())
}

func TestASuggestedPatternRemovesOnlyWhatChanged(t *testing.T) {
	for line, left := range map[string]string{
		"Load: 0.%d. Answer in French.":                 ". Answer in French.",
		"Queue %d | Customer: Alice":                    " | Customer: Alice",
		"Customer: Alice, seq %d, plan 7, batch b%[1]d": "Customer: Alice, , plan 7, ",
		"整理番号%d番のお客様は田中様です":                             "番のお客様は田中様です",
	} {
		s := start(t)
		for i := range 5 {
			s.miss(chat(fmt.Sprintf(line, i), "Hello?"))
		}
		pattern := strings.Split(s.changing()[0].Setting, "'")[1]
		assert.Equal(t, left, regexp.MustCompile(pattern).ReplaceAllString(fmt.Sprintf(line, 77), ""))
	}
}

func TestNoPatternIsSuggestedThatWouldMatchAFixedLineToo(t *testing.T) {
	s := start(t)
	for i := range 5 {
		s.miss(chat(fmt.Sprintf("Stock: %d\nSell nothing below Minimum Stock: 40", i), "Hello?"))
	}
	changing := s.changing()
	require.Len(t, changing, 1)
	assert.Empty(t, changing[0].Setting)
}

func TestNothingIsSuggestedForALineWhoseWordsChange(t *testing.T) {
	s := start(t)
	for i := range 21 {
		s.miss(chat(fmt.Sprintf("Now: 09:%02d | Customer: %cda", i, 'A'+i), "Where is my order?"))
	}
	changing := s.changing()
	require.Len(t, changing, 1)
	assert.Empty(t, changing[0].Setting)
	assert.Zero(t, changing[0].Gain)
}

func TestHeadersThatKeepChangingGetOneSetting(t *testing.T) {
	s := start(t, "IGNORE_HEADERS=x-region")
	ask := func(i int) string {
		defer s.Settle()
		return s.Ask(fake.Chat, "Where is my order?", fmt.Sprint("X-Shop-Visit: ", i), fmt.Sprint("X-Shop-Shard: ", i), fmt.Sprint("X-Region: ", i)).Outcome()
	}
	for i := range 5 {
		require.Equal(t, "miss", ask(i))
	}
	changing := s.changing()
	require.Len(t, changing, 2)
	for _, found := range changing {
		assert.Equal(t, "REPRISE_IGNORE_HEADERS=x-region,x-shop-shard,x-shop-visit", found.Setting)
	}
	s = s.applying(changing[0].Setting)
	assert.Equal(t, []string{"miss", "exact"}, []string{ask(6), ask(7)})
}
