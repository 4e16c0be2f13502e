package main

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

func startBare(t *testing.T) string {
	upstream, err := url.Parse(rig.Serve(t, &instantProvider{}).URL)
	require.NoError(t, err)
	return rig.Serve(t, bareProxy(upstream)).URL
}

func TestEveryShapeGetsItsWholeAnswerInTheFormItAsked(t *testing.T) {
	c, err := dial(startBare(t))
	require.NoError(t, err)
	defer c.Close()
	for _, s := range shapes() {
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
	c := contender{startBare(t), smallChat.template(""), numbered(orderQuestion), exactHit}
	require.ErrorContains(t, c.loop(time.Now().Add(time.Minute), func(reply) {}), exactHit)
}
