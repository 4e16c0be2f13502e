package admin_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const markup = `<img src=x onerror="window.injected=1"><b>bold</b></textarea><script>window.injected=1</script>`

// The cases share one browser, since starting it takes longer than most of them.
func TestConsoleInChromium(t *testing.T) {
	shared := openBrowser(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, browser)
	}{
		{"every page works and shows text as text", everyPageWorks},
		{"the overview refreshes while a chart has the focus", overviewRefreshesUnderFocus},
		{"the tiles follow the span", tilesFollowTheSpan},
		{"a hung server is noticed", hungServerIsNoticed},
		{"a hung Redis is noticed", hungRedisIsNoticed},
		{"a failing provider shows on every page", failingProviderShows},
		{"a bad or changed token leads to the sign-in form", badTokenLeadsToSignIn},
		{"a clock is blamed for all that it costs", clockIsBlamed},
		{"fixed prompts are not blamed", fixedPromptsAreNotBlamed},
		{"two changing lines get one setting", twoLinesGetOneSetting},
		{"decisions are searched and paged", decisionsAreSearchedAndPaged},
		{"decisions give their grounds", decisionsGiveGrounds},
		{"pairs are counted and paged and a label is undone", pairsArePagedAndUndone},
		{"an age may be in days", ageMayBeInDays},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, browser{t, shared.ctx}) })
	}
}

func everyPageWorks(t *testing.T, b browser) {
	s := start(t, "AUDIT_EVERY=2", "ADMIN_TOKEN=open-sesame", "SIMILARITY_THRESHOLD=0.5")
	s.answerWith("Use the link on the sign-in page. " + markup)
	for _, step := range [][2]string{
		{"How do I reset my password?", "miss"}, {"How do I reset my password?", "exact"}, {"how do I reset my password", "semantic"},
		{"How do I reset my password??", "miss"}, {"注文をキャンセルできますか", "miss"}, {markup, "miss"},
	} {
		s.Ask(fake.Chat, step[0], "Reprise-Tags: <b>faq</b>").Is(step[1])
	}
	for i := range 5 {
		s.Settle()
		s.Post(fake.Chat, chat(fmt.Sprintf("You help.\n<b>Time</b>: 09:%02d", i), "Hello?", fmt.Sprintf(`"<b>id</b>":%d`, i))).Is("miss")
	}
	s.Settle()

	b.do(chromedp.Navigate(s.AdminURL))
	b.enter("token", "wrong")
	b.press("Sign in")
	b.see("That is not the admin token.")
	b.check("sign-in")
	b.enter("token", "open-sesame")
	b.press("Sign in")

	b.see("18.2%", "of 11 lookups", "95% interval around 0%, from 1 check", "store up")
	b.await(`document.querySelectorAll(".plot rect").length > 2`)
	assert.False(t, b.holds(`document.getElementById("notice").textContent`))
	b.check("overview")
	b.await(`(document.querySelector(".plot svg").focus(), true)`)
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.await(`document.querySelector("figcaption .small").textContent`)

	b.visit("Decisions", "Recent decisions")
	b.see(markup, "注文をキャンセルできますか", "similarity")
	b.await(`document.querySelector("mark")`)
	b.check("decisions")

	b.visit("Misses", "Why is my hit rate low?")
	b.see("changing at line 2", "<b>Time</b>: 09:04", `"<b>id</b>" keeps changing`, "REPRISE_IGNORE")
	b.check("misses")

	b.visit("Playground", "Playground")
	b.enter("api_key", servertest.Key)
	b.enter("body", string(fake.Body(fake.Chat, servertest.Model, false, "", "How do I reset my password?")))
	b.enter("headers", "Reprise-Tags: <b>faq</b>")
	b.press("Explain")
	b.see("Would be an exact hit", markup)
	b.check("playground")

	b.visit("Review", "Review")
	b.press("Wrong")
	b.see("The entry is removed.")
	b.check("review")
	b.await(`(HTMLAnchorElement.prototype.click = () => {}, URL.createObjectURL = (blob) => blob.text().then((text) => window.saved = text))`)
	b.press("Export labels")
	b.await(`window.saved?.includes('"How do I reset my password?","How do I reset my password??",false')`)

	entryFlows(b, s)
}

func entryFlows(b browser, s server) {
	b.visit("Entries", "Entries")
	b.see("8 entries found", markup)
	b.check("entries")
	b.enter("text", "キャンセル")
	b.press("Search")
	b.see("1 entry found")
	b.visit("注文をキャンセルできますか", "Entry")
	b.enter("answer", "はい。"+markup)
	b.await(`document.querySelector("[name=answer]").dispatchEvent(new Event("input"))`)
	b.see("Unsaved edit")
	b.press("Pin")
	b.see("Saved and approved. It took over 0 other entries.", "Never: it is approved")
	b.check("entry")
	assert.Equal(b.t, "はい。"+markup, s.Ask(fake.Chat, "注文をキャンセルできますか", "Reprise-Tags: <b>faq</b>").Is("approved").Text())

	b.visit("Try a rewording", "Playground")
	b.enter("question", "注文をキャンセルできませんか")
	b.press("Explain")
	b.see("Would miss", "Nearest entries")
	b.check("rewording")

	b.visit("注文をキャンセルできますか", "Entry")
	b.press("Purge…")
	b.press("Purge")
	b.see("Purged 1 entry.", "0 entries found")
	b.enter("text", "")
	b.press("Filters")
	b.enter("tag", "<b>faq</b>")
	b.press("Purge…")
	b.see("Purge 2 entries with tag “<b>faq</b>”? None is approved.")
	b.check("purge")
	b.press("Cancel")
	b.press("Purge…")
	b.press("Purge")
	b.see("Purged 2 entries.")
	assert.EqualValues(b.t, 5, s.Metric("reprise_entries"))
}
