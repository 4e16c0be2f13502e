package match_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/cache/match"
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
