package prefix

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
)

func asking(text string) prompt { return prompt{system: "You help travellers.", turns: []string{text}} }

func TestAQuestionGoesBehindItsHandbookOnceThatRecurs(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		assert.True(t, r.send(asking(join(question(0), handbook))).unchanged())
		for n := 1; n < 4; n++ {
			assert.Equal(t, join(handbook, question(n)), r.send(asking(join(question(n), handbook))).lastText())
		}
	})
}

func TestLearningSettlesWithinThreeRequests(t *testing.T) {
	for head, document := range map[string]string{
		"Ticket %d was lost.":              handbook,
		"Tell me about ticket %d.":         handbook,
		"Question: ticket %d":              strings.Repeat("The desk opens at nine.\n\nThe desk shuts at five.\n\n", 40) + "Be kind.",
		"Bisakah tiket %d ditukar?":        strings.Repeat("Tiket yang sudah dibayar dapat ditukar di loket. ", 40) + "Sekian.",
		"チケット%dは払い戻せますか？":                  strings.Repeat("払い戻しは窓口で受け付けています。", 40),
		"refund for ticket %d":             join("# Handbook", "## Refunds", handbook, "Take the following steps:\n1. Ask.\n2. Pay.", policy),
		"It is %[1]d.\n\nIs %[1]d a fare?": "<handbook>\n" + handbook + "\n</handbook>",
		"Is %d a fare?":                    manual("long", 2000),
	} {
		r := newRig(t, chat.Format{}, Options{})
		var got forwarded
		for n := range 3 {
			got = r.send(asking(join(fmt.Sprintf(head, n), document)))
		}
		assert.True(t, got.lastText() == join(document, fmt.Sprintf(head, 2)), head)
	}
}

func TestTheOpeningOfSomeonesOwnWritingMustVaryMoreOftenThanPeopleEditOne(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	for n := range 6 {
		story := join(fmt.Sprintf("The train left at %d.", n), "I was not on it, and my bag was.", handbook)
		assert.Equal(t, n >= 4, r.send(asking(story)).plan.Moved, "request %d", n)
	}
}

func TestAnOpeningThatIsBeingRewordedStays(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	for _, word := range []string{"cold", "dark", "wet", "long"} {
		assert.True(t, r.send(asking(join("It was a "+word+" night, and the last train had left the station.", handbook))).unchanged())
	}
}

func TestUnderSignedReasoningAStampAndAQuestionGoBehindATitledDocument(t *testing.T) {
	document := join("# Handbook", handbook)
	for head, moves := range map[string]bool{
		join(clockAt(1), question(1)): true, question(1) + "\nI bought it today.": true, clockAt(1): true,
		join("Is this good?", "The fare was 5."): false, join(clockAt(1), "Use the following."): false,
	} {
		r := newRig(t, chat.Format{}, Options{Profile: Gemini})
		text := join(head, document, manual("meal", 100))
		got := r.send(prompt{model: "gemini-2.5-flash", turns: []string{text}})
		assert.True(t, moves && got.lastText() == join(document, manual("meal", 100), head) || !moves && got.unchanged(), head)
	}
}

func TestLearningIsPerTenantAndModel(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	r.send(asking(join(question(0), handbook)))
	other := asking(join(question(1), handbook))
	other.model = "other"
	assert.True(t, r.send(other).unchanged())
	r.tenant = "b"
	assert.True(t, r.send(asking(join(question(1), handbook))).unchanged())
}

func TestAMessageKeepsItsLayoutWhenItBecomesHistory(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		var firstTurns []forwarded
		for n := range 12 {
			firstTurns = append(firstTurns, r.send(asking(join(question(n), handbook))))
		}
		for n, first := range firstTurns {
			second := asking(join(question(n), handbook))
			second.turns = append(second.turns, "Yes.", "How?")
			assert.Equal(t, first.text(1), r.send(second).text(1))
			assert.Equal(t, n > 0, first.plan.Moved)
		}
	})
}

func TestTextWhoseOrderMattersIsNeverReordered(t *testing.T) {
	half := manual("meal", 25)
	for name, c := range map[string]struct{ system, user string }{
		"to translate":         {"", join("Can you translate for reader %d?", handbook)},
		"to summarise":         {"", join("Tolong ringkas dalam %d kata?", handbook)},
		"to summarise, ja":     {"", join("%d字で要約できますか？", handbook)},
		"data by system":       {"Translate whatever the user sends.", join("Is %d a fare?", handbook)},
		"placed by system":     {"The first line is the subject.", join("Is %d a fare?", handbook)},
		"few-shot":             {"", join("Question: is %d odd?\nAnswer: no", "Question: is 3 odd?\nAnswer: yes", handbook)},
		"numbered":             {"", join("1. Is %d a fare?", "2. Is it due?", handbook)},
		"edited paragraph":     {"", join("Is this good?", half, "The fare was %d.", handbook)},
		"edited opening":       {"", join("Is this good?", "The fare was %d.", handbook)},
		"pronoun":              {"", join("A traveller lost bag %d.", "She wants a refund.", handbook)},
		"asked about":          {"", join("The fare is %d.", "Is that too much?", handbook)},
		"head of a script":     {"", join("Why does run %d fail?\nimport os", handbook)},
		"bare code":            {"", join("Why does run %d fail?", handbook, "main()")},
		"salutation":           {"", join("Dear traveller %d,", handbook)},
		"title":                {"", join("Draft %d", handbook)},
		"heading":              {"", join("# Why fare %d?", handbook)},
		"lead-in":              {"", join("Is fare %d covered by this:", handbook)},
		"answer cue":           {"", join("Is %d a fare?", handbook, "Answer:")},
		"handbook first":       {"", join(handbook, "Is %d a fare?")},
		"ranked documents":     {"", join("Document 1: fare %d", "Document 2: "+handbook)},
		"unlisted language":    {"", join("Onko lippu %d voimassa?", strings.Repeat("Vastaa yllä olevaan kysymykseen. ", 90))},
		"label on a paragraph": {"Name: traveller %d\nThe fares are in euros.\n\n" + policy, "Hi"},
		"edited system rule":   {join("You are an agent.", "Charge %d for a bag.", policy), "Hi"},
		"system few-shot":      {join("User: book %d\nAgent: done", "User: cancel\nAgent: done", policy), "Hi"},
		"system section part":  {join("## Fees", "Be exact.", "Account: %d", policy), "Hi"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, chat.Format{}, Options{})
			for n := range 5 {
				fill := strings.NewReplacer("%d", fmt.Sprint(n)).Replace
				assert.True(t, r.send(prompt{system: fill(c.system), turns: []string{fill(c.user)}}).unchanged(), "request %d", n)
			}
		})
	}
}

func TestToolsAreSortedOnceTheyHaveComeInTwoOrders(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		offering := func(tools ...string) prompt { return prompt{tools: tools, turns: []string{"Hi"}} }
		steady, byName := offering("visa", "hotel"), []string{"bag", "meal", "seat"}
		assert.True(t, r.send(steady).unchanged())
		for _, replica := range []*rig{r, newRig(t, r.format, Options{})} {
			assert.True(t, replica.send(offering("seat", "bag", "meal")).unchanged())
			assert.True(t, replica.send(offering("seat", "bag", "meal")).unchanged())
			assert.Equal(t, byName, replica.send(offering("meal", "seat", "bag")).toolNames())
			assert.Equal(t, byName, replica.send(offering("seat", "bag", "meal")).toolNames())
		}
		assert.Equal(t, []string{"car", "taxi"}, r.send(offering("taxi", "car")).toolNames(), "a new set from the same client")
		assert.True(t, r.send(steady).unchanged())
		r.tenant = "b"
		assert.True(t, r.send(offering("taxi", "car")).unchanged())
	})
}

func TestSignedReasoningGetsALayoutThatDependsOnTheBytesAlone(t *testing.T) {
	options := Options{Profile: Anthropic, BehindHistory: true}
	warm := newRig(t, anthropic.Format{}, options)
	layoutOf := func(f forwarded, messages int) (texts []string) {
		for _, message := range f.Messages[:messages] {
			for _, part := range message.Parts {
				texts = append(texts, part.Text())
			}
		}
		return append(texts, f.toolNames()...)
	}
	for n := range 6 {
		p := prompt{
			model: "claude-sonnet-4-6", extra: map[string]any{"thinking": map[string]any{"type": "adaptive"}},
			tools:  [][]string{{"seat", "bag"}, {"bag", "seat"}}[n%2],
			system: join(clockAt(n), fmt.Sprint("Memory: seat ", n), policy),
			turns:  []string{join(question(n), []string{handbook, "# Handbook\n\n" + handbook}[n/3])},
		}
		first := newRig(t, anthropic.Format{}, options).send(p)
		assert.Equal(t, []string{"bag", "seat"}, first.toolNames())
		assert.True(t, strings.HasSuffix(first.text(0), clockAt(n)))
		assert.Equal(t, n >= 3, strings.HasSuffix(first.text(1), question(n)), "only a title shows where a document begins")
		if n == 5 {
			warm.planner.Refused(warm.tenant, p.model)
		}
		for range 3 {
			got := warm.send(p)
			assert.Equal(t, layoutOf(first, 2), layoutOf(got, 2))
			assert.Equal(t, layoutOf(first, 2), layoutOf(forwarded{Request: warm.encode(got.plan.WithoutAdditions())}, 2))
			p.turns = append(p.turns, policy, join(question(n), handbook))
		}
	}
}

func TestConcurrentRequestsAgreeOnALayout(t *testing.T) {
	planner := NewPlanner(Options{Profile: OpenAI})
	texts := make([]string, 32)
	var group sync.WaitGroup
	for i := range texts {
		group.Go(func() {
			p := asking(join(question(i%4), handbook))
			p.model = "gpt-6.1-sol"
			req, err := chat.Format{}.Parse(p.body(chat.Format{}))
			if assert.NoError(t, err) {
				texts[i] = contentOf(planner.Plan("a", req).Request.Messages[1])
			}
		})
	}
	group.Wait()
	for i, text := range texts {
		assert.Equal(t, texts[i%4], text)
	}
}

func TestATableForgetsWhatIsUnusedAndKeepsTheRest(t *testing.T) {
	var seen table[int]
	for key := range uint64(5 * tableSize) {
		seen.put(key, 1)
		seen.get(0)
	}
	_, used := seen.get(0)
	_, unused := seen.get(1)
	assert.True(t, used)
	assert.False(t, unused)
	assert.LessOrEqual(t, len(seen.young)+len(seen.old), 2*tableSize)
}
