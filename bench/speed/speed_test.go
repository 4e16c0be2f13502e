package main

import (
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

func startBare(t *testing.T) string {
	provider := httptest.NewServer(&instantProvider{})
	t.Cleanup(provider.Close)
	upstream, err := url.Parse(provider.URL)
	require.NoError(t, err)
	bare := httptest.NewServer(bareProxy(upstream))
	t.Cleanup(bare.Close)
	return bare.URL
}

func TestEveryShapeGetsItsWholeAnswerInTheFormItAsked(t *testing.T) {
	c, err := dial(startBare(t))
	require.NoError(t, err)
	defer c.Close()
	for _, s := range new(bench).shapes() {
		r, err := c.ask(s.template(tooRandom), orderQuestion(1))
		require.NoError(t, err, s.String())
		text, err := fake.ReadText(s.api, r.body)
		require.NoError(t, err, s.String())
		require.Equal(t, answerText, text)
		require.Equal(t, s.stream, r.body[0] != '{', s.String())
		require.Positive(t, r.firstToken)
	}
}

func TestAReplyWithTheWrongOutcomeVoidsTheRun(t *testing.T) {
	c := contender{startBare(t), smallChat.template(""), eachOnce(storedQuestions()), always(exactHit)}
	require.ErrorContains(t, c.exhaust(t.Context(), 2), exactHit)
}

func TestNoRewordingIsAskedTwice(t *testing.T) {
	all := slices.Concat(storedQuestions(), newWordings(), sameWordings())
	require.Equal(t, len(all), len(slices.Compact(slices.Sorted(slices.Values(all)))))
}
