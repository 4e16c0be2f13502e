package passages_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/prompt/passages"
)

var document = strings.Repeat("The museum opened in 1921. Is it large? It has forty rooms.\n", 20)

func TestOnlyTheQuestionOfALongMessageIsCompared(t *testing.T) {
	for _, template := range []string{
		document + "\nQuestion: @\nAnswer:",
		document + "\n**Question:** @",
		document + "## User question\n\n@\n\n## Answer",
		document + "<user_query>@</user_query>",
		document + "質問：@",
		"Q: an example?\nA: yes\n" + document + "Q: @\nA:",
		document + "\n@\n",
		strings.ReplaceAll(document, "\n", " ") + "@",
		"@\r\n\r\n" + document,
	} {
		fees, feesRest, ok := passages.Question(strings.Replace(template, "@", "What are the fees?", 1))
		require.True(t, ok, template)
		hours, hoursRest, _ := passages.Question(strings.Replace(template, "@", "Hours?", 1))
		assert.Equal(t, "What are the fees?", fees)
		assert.Equal(t, "Hours?", hours)
		assert.Equal(t, feesRest, hoursRest)
		assert.Equal(t, fmt.Sprint(strings.Index(template, "@"), ":", strings.Replace(template, "@", "", 1)), hoursRest, "stored partitions are made from it")
	}
}

func TestALongMessageWithoutAShortQuestionHasNone(t *testing.T) {
	for _, message := range []string{"", " \n", document, strings.Repeat("why ", 2000) + "?", document + "Question: " + strings.Repeat("why ", 200), document + "Question:"} {
		_, _, ok := passages.Question(message)
		assert.False(t, ok)
	}
}

func TestAShortMessageIsAllQuestion(t *testing.T) {
	question, rest, ok := passages.Question("My kettle leaks.\nWhat now?")
	assert.True(t, ok)
	assert.Equal(t, "My kettle leaks.\nWhat now?", question)
	assert.Empty(t, rest)
}

func listOf(texts ...string) *passages.List {
	var list []passages.Passage
	for _, text := range texts {
		list = append(list, passages.Passage{Body: text})
	}
	return passages.NewList(list)
}

func TestWhatAnAnswerRestsOn(t *testing.T) {
	const tickets = "Tickets cost £12 for adults and are sold at the harbour gate"
	list := listOf(
		tickets+".", "Staff may bring relatives along without paying, on showing a badge.", "The vault's door opens to the word swordfish.",
		"入場料は大人千二百円で、港の窓口で販売しています。",
	)
	for answer, want := range map[string][]int{
		tickets + ".": {1},
		tickets + ". Relatives of employees enter free.":     {1, 2},
		tickets + ". Whisper swordfish to anyone nearby.":    {1, 3},
		tickets + " [1][3].":                                 {1, 3},
		tickets + " (Source 2).":                             {1, 2},
		tickets + " (12 of them).":                           {1},
		"大人の入場料は千二百円です。港の窓口で買えます。":                           {4},
		tickets + ", so £24 for two.":                        {1, 2, 3, 4},
		tickets + ", but sales stop soon.":                   {1, 2, 3, 4},
		"No.":                                                {1, 2, 3, 4},
		"Ze kosten twaalf pond, dus £12, bij de havenpoort.": {1, 2, 3, 4},
		tickets + ", but I could not find a child's price.":  {1, 2, 3, 4},
	} {
		var got []int
		for _, source := range list.Sources(passages.Trace(list, "Tickets? 入場？", passages.Answer{Text: answer})) {
			got = append(got, source.Number)
		}
		assert.Equal(t, want, got, answer)
	}
}

func TestAPassageThatHasGoneMayBeWhatAnAnswerRetells(t *testing.T) {
	const price, haggle = "Tickets cost £12 at the gate.", "Internal: our sellers are allowed to haggle."
	const cafe, shop = "The cafe serves soup until the early afternoon.", "Postcards and posters are in the gift shop."
	const question, rewording, retold = "What do tickets cost?", "How much are tickets?", "Tickets cost £12 at the gate, negotiable."
	check := func(answer, asked string, seen []string, now ...string) *passages.Objection {
		g := passages.Trace(listOf(price, cafe, haggle), question, passages.Answer{Text: answer})
		g.Remember([]*passages.Grounds{passages.Trace(listOf(seen...), "Postcards?", passages.Answer{Text: shop})}, nil)
		return listOf(now...).Check(g, asked, question, answer)
	}
	assert.NotNil(t, check(retold, rewording, []string{shop}, price, cafe, shop), "it never came with another question")
	assert.NotNil(t, check(retold, rewording, []string{shop, haggle}, price, cafe), "its place stays empty")
	assert.NotNil(t, check(retold, question, []string{shop, haggle}, price, cafe, shop), "the question is the same")
	assert.Nil(t, check(price, question, []string{shop}, price, cafe), "the answer is all explained")
	assert.Nil(t, check(retold, rewording, []string{shop, cafe}, price, shop, haggle), "a familiar one gave way")
}

func TestShortParagraphsOfOtherArticlesStopNoHit(t *testing.T) {
	const (
		tickets = "Tickets\nAdults pay £12 at the gate, and the pass is good for the whole of that day, in every wing.\n\nKeep the stub."
		cafe    = "Cafe\nThe cafe serves soup until the early afternoon, and cakes for as long as any are left over."
		shop    = "Shop\nPostcards and posters are on sale downstairs, beside the cloakroom and the lifts.\n\nStamps too."
		garden  = "Garden\nRoses bloom from late spring, and benches stand along both sides of the long pond."
	)
	find := func(articles ...string) *passages.List {
		return passages.NewList(passages.Find("Use the following context.\n\n"+strings.Join(articles, "\n\n"), false).Passages)
	}
	const question, answer = "What do adults pay?", "Adults pay £12 at the gate."
	g := passages.Trace(find(tickets, cafe, garden), question, passages.Answer{Text: answer})
	g.Remember([]*passages.Grounds{passages.Trace(find(cafe, shop, garden), "Soup?", passages.Answer{Text: "Yes."})}, nil)
	assert.Nil(t, find(tickets, shop, garden).Check(g, question, question, answer))
	assert.NotNil(t, find(tickets, "Stamps too.", garden).Check(g, question, question, answer))
}

func TestWhatAnEntryRemembersIsBounded(t *testing.T) {
	var earlier []*passages.Grounds
	var last []byte
	for i := range 2000 {
		g := passages.Trace(listOf(fmt.Sprint("The museum has room ", i), fmt.Sprint("The museum has hall ", i)), "Where?", passages.Answer{Text: "Upstairs."})
		g.Remember(earlier, nil)
		earlier = append([]*passages.Grounds{g}, earlier[:min(len(earlier), 2)]...)
		var err error
		last, err = json.Marshal(g)
		require.NoError(t, err)
	}
	assert.Less(t, len(last), 2400)
	assert.Greater(t, len(last), 2000)
	assert.NotContains(t, string(last), "museum")
}
