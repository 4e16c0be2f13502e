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
	match.InstructionsTreatTextAsData(a)
	match.MessageTreatsTextAsData(a)

	agreement := match.Agreement(a, b)
	require.True(t, agreement >= 0 && agreement <= 1, "%q, %q", a, b)
	require.Equal(t, agreement, match.Agreement(b, a))

	q, known := match.NewQuestion(a), match.NewKnown(b, a)
	d := match.Decide(q, []match.Neighbour{{Known: known, Similarity: 0.95}}, english)
	require.NotEmpty(t, d.Reason.Explain())
	if match.DecideByWords(q, known).Serve {
		require.True(t, d.Serve, "%q, %q", a, b)
	}

	if question, rest, ok := match.Split(a); ok && rest != "" {
		offset, around, _ := strings.Cut(rest, ":")
		at, err := strconv.Atoi(offset)
		require.NoError(t, err)
		require.Equal(t, a, around[:at]+question+around[at:])
	}
}

func TestAnyTextIsHandledAndSplitLosesNothing(t *testing.T) {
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
		require.False(t, alone(a, b, 1, match.Threshold(0.5)).Serve, "%q, %q", a, b)
	}
}

func TestTighteningNeverAddsAHit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	q, all, served := match.NewQuestion(rewording), warm(busyLibrary, 1), 0
	for range 500 {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		neighbours, similarity := slices.Clone(all[:random.IntN(len(all)+1)]), 1.0
		for i := range neighbours {
			similarity -= random.Float64() / 8
			neighbours[i].Similarity = similarity
		}
		floor := random.Float64()
		loose, tight := match.Decide(q, neighbours, english), match.Decide(q, neighbours, english.AtLeast(floor).Stricter(random.IntN(4)))
		if tight.Serve {
			served++
			require.True(t, loose.Serve)
			require.GreaterOrEqual(t, neighbours[tight.Candidate].Similarity, floor)
		}
	}
	assert.Greater(t, served, 20)
}

func TestBrokenSimilaritiesServeNothing(t *testing.T) {
	assert.Equal(t, -1, ask(rewording, nil).Candidate)
	assert.False(t, ask(rewording, warm(busyLibrary, math.NaN())).Serve)
	assert.False(t, ask(rewording, warm(busyLibrary, -1)).Serve)
}
