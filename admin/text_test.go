package admin

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func bracketed(spans []Span) (text string) {
	for _, span := range spans {
		if span.Differs {
			span.Text = "[" + span.Text + "]"
		}
		text += span.Text
	}
	return text
}

var unmarked = strings.NewReplacer("[", "", "]", "").Replace

func TestCompareMarksTheWordsThatDiffer(t *testing.T) {
	for _, pair := range [][2]string{
		{"How do I [lock] my card?", "how do I [unlock] my card?"},
		{"[Can you please] cancel order [41]", "Cancel order [42]"},
		{"パスワードを[変更]でき[ます]か", "パスワードを[再設定]でき[ない]か"},
		{"２ＧＢの[プラン]", "2GBの[データ]"},
	} {
		a, b := compare(unmarked(pair[0]), unmarked(pair[1]))
		assert.Equal(t, pair, [2]string{bracketed(a), bracketed(b)})
	}
}

func TestCompareLosesNoText(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "b ", " ", "\n", "変", "が", "e\u0301", "?", "🙂", "\xff"}
	text := func() (s string) {
		for range random.IntN(600) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 50 {
		x, y := text(), text()
		a, b := compare(x, y)
		assert.Equal(t, []string{x, y}, []string{unmarked(bracketed(a)), unmarked(bracketed(b))})
	}
}

func TestExcerptReadsTheStartOfALongLiteral(t *testing.T) {
	for pad := range 6 {
		start := strings.Repeat("x", pad)
		assert.True(t, strings.HasPrefix(excerpt([]byte(start+strings.Repeat(`\u5909`, 1000))), start+strings.Repeat("変", 70)))
	}
}
