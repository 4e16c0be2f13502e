package match_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
)

var scraps = append(strings.Fields(`how why I my not from to if hello thanks please a A US is was renew library book loan extend
	3 1.5 5MB - -- ( ) " ' `+"`"+` . , ? ! ~ : / 「 」 。 の を は か ない 返品 日 カード ー 환불 에서 안 tidak cara é ² 🙏 Question: <query>`),
	" ", "\n", "\xff", "\xe3\x81", "\x00", "\u200b", "\u0301")

func babble(random *rand.Rand, most int) string {
	var b strings.Builder
	for range random.IntN(most) {
		b.WriteString(scraps[random.IntN(len(scraps))])
		if random.IntN(3) > 0 {
			b.WriteByte(' ')
		}
	}
	return b.String()
}

// exercise runs every function on two texts and checks what must hold for any.
func exercise(t *testing.T, a, b string) {
	match.IsEnglish(a)

	agreement := match.Agreement(a, b)
	require.True(t, agreement >= 0 && agreement <= 1, "%q, %q", a, b)
	require.Equal(t, agreement, match.Agreement(b, a))

	q, known := match.NewQuestion(a), match.NewKnown(b, a)
	d := match.Decide(q, []match.Neighbour{{Known: known, Similarity: 0.95}}, defaults)
	require.NotEmpty(t, d.Reason.Explain())
	if match.DecideByWords(q, known).Serve {
		require.True(t, d.Serve, "%q, %q", a, b)
	}
}

func TestAnyTextIsHandled(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		most := 8
		if i%10 == 0 {
			most = 400
		}
		exercise(t, babble(random, most), babble(random, most))
	}
}

func FuzzAnyText(f *testing.F) {
	f.Add("How do I renew (my) 'book' --now?", "返品は3日で、できますか")
	f.Fuzz(exercise)
}

func TestADifferentNumberIsNeverServed(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for range 1000 {
		before, after, n := babble(random, 6)+" ", " "+babble(random, 6), random.IntN(1000)
		a, b := before+strconv.Itoa(n)+after, before+strconv.Itoa(n+1+random.IntN(1000))+after
		require.False(t, unverified(a, b).Serve, "%q, %q", a, b)
	}
}

func TestTighteningNeverAddsAHit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	q, all := neighboursOf(t, rewording, busyLibrary)
	served := 0
	for range 200 {
		neighbours := slices.DeleteFunc(slices.Clone(all), func(match.Neighbour) bool { return random.IntN(8) == 0 })
		floor := random.Float64()
		loose, tight := match.Decide(q, neighbours, defaults), match.Decide(q, neighbours, defaults.AtLeast(floor).Stricter(random.IntN(4)))
		if tight.Serve {
			served++
			require.True(t, loose.Serve)
			require.GreaterOrEqual(t, neighbours[tight.Candidate].Similarity, floor)
		}
	}
	assert.Greater(t, served, 20)
}

func TestBrokenSimilaritiesServeNothing(t *testing.T) {
	q, neighbours := neighboursOf(t, rewording, busyLibrary)
	assert.Equal(t, -1, match.Decide(q, nil, defaults).Candidate)
	for _, similarity := range []float64{math.NaN(), -1} {
		for i := range neighbours {
			neighbours[i].Similarity = similarity
		}
		assert.False(t, match.Decide(q, neighbours, defaults).Serve)
	}
}
