package admin_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/admin"
)

func clockIsBlamed(t *testing.T, b browser) {
	s := start(t)
	for minute := range 5 {
		for _, question := range tenQuestions {
			s.miss(chat(fmt.Sprintf("You help.\nCurrent time: 09:%02d", minute), question))
		}
	}
	b.open(s.AdminURL, "misses")
	b.await(`document.querySelector(".item h2")?.textContent === "80%"`)
	b.see("changing at line 2", "REPRISE_IGNORE=clock", "would have served about 40 requests")
	b.seeNo("as the cache fills")
	b.check("clock")
}

func fixedPromptsAreNotBlamed(t *testing.T, b browser) {
	s := start(t)
	for application := range 4 {
		for _, question := range tenQuestions[:3] {
			s.miss(chat(fmt.Sprintf("You are application %d.\nBe brief.", application), question))
		}
	}
	b.open(s.AdminURL, "misses")
	b.see("No field, end-user id or part of the prompt keeps changing.", "0 of 12 lookups")
}

func twoLinesGetOneSetting(t *testing.T, b browser) {
	s := start(t)
	for i := range 5 {
		s.miss(chat(fmt.Sprintf("Load: %d\nBe brief.\nQueue length %[1]d", i), "Where is my order?"))
	}
	b.open(s.AdminURL, "misses")
	b.see("changing at line 1", "changing at line 3")
	assert.True(t, b.holds(script(`[...document.querySelectorAll("code")].map((e) => e.textContent).join() === [%s, %[1]s].join()`,
		`REPRISE_IGNORE_CONTEXT='Load: \d+|Queue length \d+'`)))
	b.check("two-lines")
}

func decisionsAreSearchedAndPaged(t *testing.T, b browser) {
	s := start(t, "RECENT_DECISIONS=160")
	s.miss(chat("", "Is the walrus in stock?"), "X-Request-Id: first-of-all")
	ask := func(from, to int) {
		for i := from; i < to; i++ {
			s.miss(chat("", fmt.Sprintf("Where is order %d?", i)))
		}
	}
	ask(0, 110)
	b.open(s.AdminURL, "decisions")
	b.count("main li", 100)
	b.press("Show more")
	b.count("main li", 111)
	b.seeNo("Show more")
	for _, words := range []string{"FIRST-of-all", "stock first-of"} {
		b.enter("text", "no such words")
		b.press("Search")
		b.count("main li", 0)
		b.enter("text", words)
		b.press("Search")
		b.see("1 found", "Is the walrus in stock?")
	}
	b.check("search")
	ask(110, 130)
	b.press("Search")
	b.see("0 found among this replica’s last 120 requests", "Another 11")
}

func decisionsGiveGrounds(t *testing.T, b browser) {
	s := start(t)
	s.miss(chat("", tenQuestions[0]))
	s.miss(chat("", tenQuestions[3]))
	s.miss(chat("", tenQuestions[0], `"temperature":0.2`))
	s.Do(http.MethodGet, "/v1/models?key=hidden", nil)
	s.miss(chat("You are polite. Translate the user's text into French.", "Good morning"))
	s.answerWith("The Harbour plan costs £9.99 a month.")
	for _, price := range []string{"9.99", "12.99"} {
		s.miss(chat("Answer from these.\n<document>Returns are accepted within thirty days.</document>\n<document>The Harbour plan costs £"+price+" a month.</document>",
			"What does the Harbour plan cost?"))
	}
	b.open(s.AdminURL, "decisions")
	for _, parts := range [][]string{
		{"too_far", "Asked" + tenQuestions[3], "Nearest" + tenQuestions[0]},
		{"pass", "GET /v1/models"},
		{`differed in the field "temperature"`},
		{"Task set byTranslate the user's text into French"},
		{"Rests onPassage 2: The Harbour plan costs £9.99"},
		{"Stopped byPassage 2"},
	} {
		b.await(script(`[...document.querySelectorAll("main li")].some((e) => %s.every((part) => e.textContent.includes(part)))`, parts))
	}
	b.seeNo("hidden")
	b.check("grounds")
	b.visit("Misses", "Why is my hit rate low?")
	b.see("Translate the user's text into French", "Reprise-Match: semantic")
}

func pairsArePagedAndUndone(t *testing.T, b browser) {
	s := start(t, "MODE=shadow")
	for i := range 301 {
		s.pairUp(fmt.Sprint("parcel", i))
	}
	newest := get[admin.Reviews](s, "/reviews").Reviews[0]
	b.open(s.AdminURL, "review")
	b.see("301 to review, 0 labelled.")
	b.press("Wrong")
	b.see("300 to review, 1 labelled.", "The entry is removed.")
	assert.False(t, s.has(newest))
	b.press("Undo")
	b.see("301 to review, 0 labelled.", "The entry is back.")
	assert.True(t, s.has(newest))
	b.press("Right")
	b.see("300 to review, 1 labelled.")
	for shown := 50; shown < 301; shown += 50 {
		b.count("article", shown)
		b.press("Show more")
	}
	b.count("article", 301)
	b.see("Reply for parcel0")
	b.seeNo("Show more")
	b.choose("select", "labelled")
	b.count("article", 1)
	b.check("labelled")
}

func ageMayBeInDays(t *testing.T, b browser) {
	s := start(t, "TTL=30d")
	s.miss(chat("", tenQuestions[0]))
	s.Advance(8 * 24 * time.Hour)
	s.miss(chat("", tenQuestions[1]))
	b.open(s.AdminURL, "entries")
	b.see("2 entries found")
	b.press("Filters")
	b.enter("older_than", "7d")
	b.press("Search")
	b.see("1 entry found", tenQuestions[0])
}
