package prefix

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
)

func asking(text string) prompt { return prompt{system: "You help travellers.", turns: []string{text}} }

func TestAQuestionGoesBehindItsHandbookOnceThatRecurs(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		assert.True(t, r.send(asking(join(question(0), titled))).unchanged())
		for n := 1; n < 4; n++ {
			assert.Equal(t, join(titled, question(n)), r.send(asking(join(question(n), titled))).lastText())
		}
	})
}

func TestWhatStructurePermitsMovesFromTheSecondRequest(t *testing.T) {
	for head, document := range map[string]string{
		"Ticket %d was lost.":          titled,
		"Tell me about ticket %d.":     "## Refunds\n" + handbook,
		"Question: ticket %d":          strings.Repeat("The desk opens at nine.\n\nThe desk shuts at five.\n\n", 40) + "Be kind.",
		"Question: is %d a fare?":      handbook,
		"<query>Is %d a fare?</query>": handbook,
		"Bisakah tiket %d ditukar?":    "# Panduan\n\n" + strings.Repeat("Tiket yang sudah dibayar dapat ditukar di loket. ", 40) + "Sekian.",
		"チケット%dは払い戻せますか？":              "# 規定\n\n" + strings.Repeat("払い戻しは窓口で受け付けています。", 40),
		"Onko lippu %d voimassa?":      "# Ohjeet\n\n" + strings.Repeat("Lipun voi vaihtaa asemalla. ", 90) + "Kiitos.",
		"refund for ticket %d":         join("# Handbook", "## Refunds", handbook, "Take the following steps:\n1. Ask.\n2. Pay.", policy),
		"Is %d the fare?":              "<handbook>\n" + handbook + "\n</handbook>",
		"Is %d our fare?":              strings.Repeat("<doc>The desk opens at nine.</doc>\n", 60) + "<doc>Be kind.</doc>",
		"Is %d a fare?":                join("# Handbook", manual("long", 2000)),
	} {
		r := newRig(t, chat.Format{}, Options{})
		assert.True(t, r.send(asking(join(fmt.Sprintf(head, 0), document))).unchanged(), head)
		assert.True(t, r.send(asking(join(fmt.Sprintf(head, 1), document))).lastText() == join(document, fmt.Sprintf(head, 1)), head)
	}
}

func TestAQuestionStaysBeforeAnInstructionAboutItInAnyLanguage(t *testing.T) {
	for _, c := range []struct{ question, instruction string }{
		{"Can I return ticket %d?", "Do not answer that."},
		{"Return ticket %d.", "Say whether a child could have written it."},
		{"Question: can I return ticket %d?", "Do not answer that."},
		{"Kann ich Fahrkarte %d zurückgeben?", "Beantworte das nicht."},
		{"¿Puedo devolver el billete %d?", "No respondas a eso."}, //nolint:misspell // Spanish
		{"Bisakah tiket %d ditukar?", "Jangan jawab itu."},
		{"チケット%dは払い戻せますか？", "それには答えないでください。"},
		{"%d号票可以退吗？", "不要回答它。"},
		{"Можно вернуть билет %d?", "Не отвечай на это."},
		{"Voinko palauttaa lipun %d?", "Älä vastaa siihen."},
	} {
		for _, layout := range []string{"Q\n\nI\n\nR", "Q\nI\nR", "Q\nI\n\nR", "Q\n\nI\n\n# Rules\n\nR", "Q\nI\n\n<rules>\nR\n</rules>", "Q\n\n<b>I</b>\n\nR", "Q\n\n# I\n\nR", "Q\n\nI R"} {
			if labelOf(c.question) != "" && !strings.HasPrefix(layout, "Q\n\nI\n") && !strings.HasPrefix(layout, "Q\nI\n") {
				continue // its label permits the move
			}
			eachFormat(t, Options{}, func(t *testing.T, r *rig) {
				for n := range 10 {
					text := strings.NewReplacer("Q", fmt.Sprintf(c.question, n), "I", c.instruction, "R\n", manual("rule", 15)+"\n", "\nR", "\n"+manual("rule", 15), " Rules", " Rules", " R", " "+manual("rule", 15)).Replace(layout)
					p := asking(text)
					if n >= 8 {
						p.model, p.extra = sonnet, map[string]any{"thinking": map[string]any{"type": "adaptive"}}
					}
					assert.True(t, r.send(p).unchanged(), "%q in %q, request %d", c.instruction, layout, n)
				}
			})
		}
	}
}

func TestFreeTextStaysHoweverOftenItVaries(t *testing.T) {
	for _, head := range []string{"Can I return ticket %d?", "Ticket %d was lost.", "my bag %d is gone", "It is %[1]d.\n\nIs %[1]d a fare?"} {
		r := newRig(t, chat.Format{}, Options{})
		for n := range 12 {
			assert.True(t, r.send(asking(join(fmt.Sprintf(head, n), handbook))).unchanged(), head)
			assert.True(t, r.send(prompt{system: join(fmt.Sprintf(head, n), titled), turns: []string{"Hi"}}).unchanged(), head)
		}
	}
}

func TestUnderSignedReasoningAStampAndAQuestionGoBehindATitledDocument(t *testing.T) {
	document := join("# Handbook", handbook)
	for head, moves := range map[string]bool{
		join(clockAt(1), question(1)): true, question(1) + "\nDo not answer that.": false, clockAt(1): true,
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
	r.send(asking(join(question(0), titled)))
	other := asking(join(question(1), titled))
	other.model = "other"
	assert.True(t, r.send(other).unchanged())
	r.tenant = "b"
	assert.True(t, r.send(asking(join(question(1), titled))).unchanged())
}

func TestAMessageKeepsItsLayoutWhenItBecomesHistory(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		var firstTurns []forwarded
		for n := range 12 {
			firstTurns = append(firstTurns, r.send(asking(join(question(n), titled))))
		}
		for n, first := range firstTurns {
			second := asking(join(question(n), titled))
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
				if name != "title" { // one line before a titled document is a question
					withTitle := strings.Replace(fill(c.user), handbook, titled, 1)
					assert.True(t, r.send(prompt{system: fill(c.system), turns: []string{withTitle}}).unchanged(), "titled, request %d", n)
				}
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
			p := asking(join(question(i%4), titled))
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

func TestADocumentThatWasLeftBeforeItsQuestionsIsNotReadAgain(t *testing.T) {
	planner, document := NewPlanner(Options{Profile: Generic}), "# Fares\n\n"+strings.Repeat(manual("fare", 3)+"\n\n", 60)
	plan := func(text string) Plan {
		return planner.Plan("a", mustParse(t, chat.Format{}, prompt{model: "m", turns: []string{text}}.body(chat.Format{})))
	}
	require.NotEmpty(t, plan(join(document, "How is fare 1?")).draft.sections)
	for _, question := range []string{"How is fare 1?", "How is fare 2?"} {
		require.Empty(t, plan(join(document, question)).draft.sections)
	}
	require.True(t, plan(join("How is fare 3?", document)).Moved, "a question before it still moves")
}
