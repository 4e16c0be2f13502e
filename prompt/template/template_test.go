package template_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/fake/rag"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/template"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

func request(t testing.TB, system string, turns ...string) *llm.Request {
	req, err := chat.Format{}.Parse(fake.Body(fake.Chat, "m", false, system, turns...))
	require.NoError(t, err)
	return req
}

func split(t testing.TB, l rag.Layout, passages []rag.Passage, question string) template.Prompt {
	system, user := l.Fill(passages, question)
	return template.Split(request(t, system, user), true)
}

func templateOf(p template.Prompt) string {
	var b bytes.Buffer
	p.Context.WriteContext(&b)
	return b.String() + p.Rest
}

func library(n int) (passages []rag.Passage) {
	for i := range n {
		passages = append(passages, rag.Passage{
			Title: fmt.Sprint("Room ", string(rune('A'+i%26))),
			Text:  fmt.Sprintf("The museum's room %d opened in %d. It shows clocks, maps and coins from the harbour, and has step-free access.", i, 1900+i),
		})
	}
	return passages
}

// custom are layouts that applications write for themselves.
var custom = []rag.Layout{
	{Name: "markdown", System: "# Role\nYou help visitors.\n\n## Relevant documents\n{passages}\n\n## Rules\nNever guess, and never promise a visitor anything that the museum has not confirmed in writing beforehand.", User: "{question}", Each: "### {title}\n{text}", Between: "\n\n"},
	{Name: "list", System: "Answer from these sources:\n{passages}", User: "{question}", Each: "{n}. {text}", Between: "\n"},
	{Name: "scores", User: "{passages}\n\nUser: {question}\nAssistant:", Each: "[Document {n}] (score: 0.{n}1)\n{text}", Between: "\n\n"},
	{Name: "fence", User: "Use this context:\n```\n{passages}\n```\n{question}", Each: "{text}", Between: "\n"},
	{Name: "retrieved", User: "{passages}\n<question>{question}</question>", Each: `<retrieved score="0.{n}">{text}</retrieved>`},
	{Name: "plain element", System: "Answer from the context below:\n\n<context>\n{passages}\n</context>", User: "{question}", Each: "{text}", Between: "\n\n"},
	{Name: "order after", User: "Context:\n{passages}\nAnswer the question using only the context above.\nQuestion: {question}", Each: "{text}", Between: "\n\n"},
	{Name: "source lines", System: "Help the visitor.\n\n{passages}", User: "{question}", Each: "Source: {file}\nContent: {text}", Between: "\n\n"},
	{Name: "examples", User: "Cite the sources. For example:\nSource 1:\nGrass is green.\nQuery: Is it?\nAnswer: Yes [1].\nHere are the sources:\n------\n{passages}\n------\nQuery: {question}\nAnswer: ", Each: "file_path: {file}\n\nSource {n}:\n{text}\n", Between: "\n\n"},
	{Name: "faq", User: "Context:\n{passages}\n\nQuestion: {question}\nAnswer:", Each: "Question: What of {title}?\nAnswer: {text}", Between: "\n\n"},
	{Name: "question twice", System: "Context:\n{passages}\n\nQuestion: {question}\nAnswer:", User: "{question}", Each: "{text}", Between: "\n\n"},
	{Name: "printed documents", User: "Answer from this context:\n[{passages}]\n\nQuestion: {question}", Each: "Document(metadata={'source': '{file}'}, page_content='{text}')", Between: ", "},
	{Name: "windows", User: "Context:\r\n{passages}\r\n\r\nQuestion: {question}\r\n", Each: "{text}", Between: "\r\n\r\n"},
	{Name: "indonesian", User: "Jawab berdasarkan konteks berikut.\n\nKonteks:\n{passages}\n\nPertanyaan: {question}\nJawaban:", Each: "{text}", Between: "\n\n"},
	{Name: "japanese", User: "以下の資料をもとに答えてください。\n\n【参考資料】\n{passages}\n\n質問：{question}", Each: "資料{n}：{text}", Between: "\n"},
	{Name: "unlisted language", User: "Taustatiedot ovat alla.\n---------------------\n{passages}\n---------------------\nKysymys: {question}\nVastaus: ", Each: "{text}", Between: "\n\n"},
}

func TestEveryLayoutSplitsIntoTemplatePassagesAndQuestion(t *testing.T) {
	all := library(6)
	for _, l := range append(custom, rag.Layouts...) {
		t.Run(l.Name, func(t *testing.T) {
			a := split(t, l, all[:4], "Where are the maps?")
			b := split(t, l, []rag.Passage{all[5], all[3], all[0]}, "i want to see coins")
			assert.Equal(t, "Where are the maps?", a.Question)
			assert.Equal(t, "i want to see coins", b.Question)
			assert.Equal(t, templateOf(a), templateOf(b))
			require.Len(t, a.Passages, 4)
			require.Len(t, b.Passages, 3)
			assert.Equal(t, a.Passages[0].Digest(), b.Passages[2].Digest(), "first, then last")
			assert.Equal(t, a.Passages[3].Digest(), b.Passages[1].Digest(), "last, then in the middle")
			for _, text := range a.Texts {
				assert.Empty(t, text.Task())
			}
		})
	}
}

func TestShortPassagesAreFoundToo(t *testing.T) {
	maps, coins, cafe := rag.Passage{Title: "Maps", Text: "Maps hang in the old harbour wing."}, rag.Passage{Title: "Coins", Text: "Coins are shown upstairs, by the lift."},
		rag.Passage{Title: "Cafe", Text: "The cafe serves soup until three o'clock."}
	for _, l := range rag.Layouts {
		a, b := split(t, l, []rag.Passage{maps, coins}, "Where are the maps?"), split(t, l, []rag.Passage{cafe, coins, maps}, "maps, please")
		assert.Equal(t, templateOf(a), templateOf(b), l.Name)
		assert.Len(t, b.Passages, 3, l.Name)
	}
}

// The answer rests on a passage that both prompts have, and both wordings have been seen.
func TestWhatMayBeAnInstructionMustBeEqual(t *testing.T) {
	text := library(1)[0].Text
	for _, system := range []string{
		"You are a guide. @\n\n" + text, "Be kind.\n---\n" + text + " @\n---\n" + text, "Steps:\n1. " + text + "\n2. @",
		"Context:\n" + text + "\n\n" + text + "\n\n@", "Context:\n@\n\n" + text + "\n\n" + text, "<rules>" + text + " @</rules>",
		"Context:\n" + text + "\n\nCustomer profile:\n" + text + " @", "Context:\n" + text + "\n\nAnswer like this. " + text + " @",
	} {
		for _, pair := range [][2]string{{"Speak Dutch.", "Be rude."}, {"Dutch only, thanks.", "Rhyme always."}, {"Rhyme always.", ""}, {"", "Rhyme always."}} {
			a := template.Split(request(t, strings.Replace(system, "@", pair[0], 1), "Hours?"), true)
			b := template.Split(request(t, strings.Replace(system, "@", pair[1], 1), "Hours?"), true)
			if templateOf(a) != templateOf(b) {
				continue
			}
			grounds := passages.Trace(passages.NewList(a.Passages), "Hours?", passages.Answer{Text: text})
			grounds.Remember([]*passages.Grounds{passages.Trace(passages.NewList(b.Passages), "Why?", passages.Answer{})}, nil)
			assert.NotNil(t, passages.NewList(b.Passages).Check(grounds, "Hours?", "Hours?", text), "%s %q", system, pair)
		}
	}
}

func TestAQuestionIsNeverTakenForAPassage(t *testing.T) {
	const question = "tell me where the maps of the old harbour hang, and whether the way there has any steps at all"
	for _, user := range []string{
		"Context:\n{passages}\n\n{question}\n\nKeep it short.", "Context:\n{passages}\n\n{question}\nAnswer briefly.", "Context:\n```\n{passages}\n\n{question}\n```",
	} {
		p := split(t, rag.Layout{User: user, Each: "{text}", Between: "\n\n"}, library(3), question)
		assert.NotContains(t, fmt.Sprint(p.Passages), question, user)
	}
}

// Whatever the layout, a word that is put into a prompt is found again.
func TestNoWordIsLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, l := range append(custom, rag.Layouts...) {
		system, user := l.Fill(library(3), "Where are the maps?")
		for range 150 {
			texts := []string{system, user}
			i := random.IntN(2)
			at := len(strings.ToValidUTF8(texts[i][:random.IntN(len(texts[i])+1)], ""))
			texts[i] = texts[i][:at] + []string{"zq", " zq ", "\nzq\n", "\n\nzq\n\n"}[random.IntN(4)] + texts[i][at:]
			p := template.Split(request(t, texts[0], texts[1]), true)
			if p.Question != "" {
				require.Contains(t, fmt.Sprint(templateOf(p), p.Question, p.Passages), "zq", texts[i])
			}
		}
	}
}

func TestAGreetingLeavesTheTemplateOfABareQuestion(t *testing.T) {
	bare := template.Split(request(t, "Be brief.", "Where are the maps?"), true)
	greeted := template.Split(request(t, "Be brief.", "hi", "Hello! How can I help?", "Where are the maps?"), true)
	assert.Equal(t, templateOf(bare), templateOf(greeted))
}

func TestOnlyTheApplicationsClockIsMasked(t *testing.T) {
	masks := func(system, user string) bool {
		return len(template.Mask(request(t, system, user), volatile.Clock).Values) > 0
	}
	assert.True(t, masks("Today is 2027-01-04.", "Where are the maps?"))
	assert.True(t, masks("", "Current time: 09:41\nWhere are the maps?"))
	assert.False(t, masks("Today is 2027-01-04.", "What day is it?"))
	assert.False(t, masks("", "Today is 2027-01-04. Where are the maps?"))
	assert.False(t, masks("<document id=\"a\">Date: 2027-01-04\nMaps moved.</document>", "Where are the maps?"))
}

func FuzzSplit(f *testing.F) {
	for _, l := range append(custom, rag.Layouts...) {
		system, user := l.Fill(library(2), "Why?")
		f.Add(system+"\nNow: 09:41", user)
	}
	f.Fuzz(func(t *testing.T, system, user string) {
		req := request(t, strings.ToValidUTF8(system, ""), strings.ToValidUTF8(user, ""))
		if _, ok := req.Question(); ok {
			p := template.Split(template.Mask(req, volatile.Clock|volatile.RequestID).Request, true)
			assert.Contains(t, strings.ToValidUTF8(user, ""), p.Question)
		}
	})
}

func TestBeyondTheLimitsPassagesAreTemplate(t *testing.T) {
	long := []rag.Passage{{Text: strings.Repeat("Maps. ", passages.MostBytes/6)}, {Text: "Coins."}}
	for _, list := range [][]rag.Passage{library(passages.Most + 1), long} {
		p := split(t, rag.Layouts[0], list, "Where are the maps?")
		assert.Empty(t, p.Passages)
		assert.Equal(t, "Where are the maps?", p.Question)
	}
}

// BenchmarkSplit includes decoding the text and writing the template again.
// 1,000 passages are a little over 100 KB.
func BenchmarkSplit(b *testing.B) {
	for _, l := range rag.Layouts {
		for _, n := range []int{10, 100, 1000} {
			system, user := l.Fill(library(n), "Where are the maps?")
			req := request(b, system, user)
			b.Run(fmt.Sprint(l.Name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(req.Body)))
				require.Len(b, template.Split(req, true).Passages, n)
				for b.Loop() {
					template.Split(req, true)
				}
			})
		}
	}
}
