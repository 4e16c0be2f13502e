package admin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestAnOperatorApprovesUploadsCorrectsAndPurgesInABrowser(t *testing.T) {
	b, s := openBrowser(t), start(t)
	s.answerWith("We open at nine, every day.")
	s.Post(fake.Chat, chat("You help <b>shoppers</b>.", "When do you open?", `"user":"user-7"`), "Reprise-Namespace: web")
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{ToolCalls: []fake.ToolCall{{Name: "track", Arguments: `{"order":5}`}}}
	})
	toolCall := entryOf(s.Ask(fake.Chat, "Where is my order?"))
	s.Settle()

	b.do(chromedp.Navigate(s.AdminURL + "/#entries/" + toolCall))
	b.see(`track({"order":5})`)
	b.visit("Approved", "Approved answers")
	b.visit("When do you open?", "Entry")
	b.see("user-7", "web", "You help <b>shoppers</b>.")
	b.visit("Approved", "Approved answers")
	b.press("Approve")
	b.see("1 approved answer", "FAQ of the namespace web", "No such question yet.")
	s.Ask(fake.Anthropic, "When do you open?", "Reprise-Namespace: web").Is("approved")

	file := filepath.Join(t.TempDir(), "faq.xlsx")
	rows := [][]any{{"Questions", "Answers"}, {"Delivery"}, {askFee, wrongFee}, {"What does shipping cost?", wrongFee}}
	require.NoError(t, os.WriteFile(file, workbook(t, func(*excelize.File) {}, rows...), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
	b.enter("api_key", servertest.Key)
	s.Settle()
	b.press("Upload")
	b.see("Loaded 2 rows", `sheet "FAQ", row 4`, "2 approved answers", "1 hit")
	b.check("approved")

	b.visit(askFee, "Entry")
	b.enter("answer", rightFee)
	s.correct(entryOf(s.Ask(fake.Chat, askFee)), "A colleague wrote 9.99 here.")
	b.press("Save correction")
	b.see("A colleague has saved this newer answer", "A colleague wrote 9.99 here.", "Unsaved edit")
	b.check("newer-edit")
	b.visit("Approved", "Approved answers")
	b.see("Your edit of that entry is not saved")
	b.visit(askFee, "Entry")
	b.press("Save correction")
	b.see("It took over 1 other entry.")
	assert.Equal(t, rightFee, s.Ask(fake.Chat, "What does shipping cost?").Is("approved").Text())

	b.visit("Entries", "Entries")
	b.enter("text", "12.99")
	b.press("Purge…")
	b.see("Purge 2 entries with text “12.99”? 2 of them are approved answers.")
	b.press("Purge")
	b.see("Purged 2 entries.")
}
