package match_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

func TestLikeStepsToAnotherEndDoNotFitARow(t *testing.T) {
	cancel := match.Pair{Question: "How do I cancel my order?", Answer: "To cancel your order, sign in, open My Orders, select the order and press Cancel. We email a confirmation."}
	alerts := match.Pair{Question: "How do I turn on price alerts?", Answer: "To turn on price alerts, go to Settings, then Notices, and switch price alerts on."}
	for _, c := range []struct {
		row, asked match.Pair
		fits       bool
	}{
		{cancel, match.Pair{Question: "How do I place an order?", Answer: "To place your order, sign in, open your cart, select the items and press Order. We email a confirmation."}, false},
		{cancel, match.Pair{Question: "Call off my purchase", Answer: "To cancel your purchase, sign in, open My Orders, select the order and press Cancel."}, true},
		{alerts, match.Pair{Question: "Stop the price alerts", Answer: "To turn off price alerts, go to Settings, then Notices, and switch price alerts off."}, false},
		{alerts, match.Pair{Question: "Enable price alerts", Answer: alerts.Answer}, true},
	} {
		assert.Equal(t, c.fits, match.Fit(c.row, c.asked) >= match.SureFit, c.asked.Question)
	}
}

func TestQuestionsContrastInANumberOrAWordThatMatters(t *testing.T) {
	contrast := func(a, b string) bool {
		return match.Contrast(match.NewQuestion(a).WithReading(read(t, a)), match.NewQuestion(b).WithReading(read(t, b)))
	}
	assert.True(t, contrast("How do I lock my card?", "How do I unlock my card?"))
	assert.True(t, contrast("Where is order 17?", "Where is order 18?"))
	assert.False(t, contrast("How much is the delivery fee?", "What is the delivery fee?"))
	assert.False(t, contrast("How much is the delivery fee?", "How much is the shipping fee?"))
}

func TestAnApprovedAnswerIsNotServedForTheOppositeDirection(t *testing.T) {
	const answer = "Plug in the cable, open Gallery Sync and press Import all."
	served := func(asked string) bool {
		q, rows := neighboursOf(t, asked, "How do I move photos from my phone to my laptop? => "+answer+
			"\nGetting my phone's pictures on my laptop => "+answer+"\nPhone and laptop photo transfer => "+answer)
		claims := slices.Repeat([]match.Claim{{Answer: answer, Weight: 1, Written: true}}, len(rows))
		return match.DecideFAQ(q, rows, claims, defaults, func(text string) *verifier.Reading { return read(t, text) }).Serve
	}
	assert.True(t, served("I need to transfer images from a phone to a laptop"))
	assert.False(t, served("I need to transfer images from a laptop to a phone"))
}

func TestApprovedAnswersThatReadAlikeDoNotSupportEachOther(t *testing.T) {
	q, rows := neighboursOf(t, rewording, busyLibrary)
	assert.True(t, match.Decide(q, rows, defaults).Serve)
	var claims []match.Claim
	for i := range rows {
		claims = append(claims, match.Claim{Answer: fmt.Sprint("answer ", i), Weight: 1, Written: true})
	}
	assert.False(t, match.DecideFAQ(q, rows, claims, defaults, func(string) *verifier.Reading { return nil }).Serve)
}
