// Package lookalike generates templated questions that read almost the same
// and each have an answer of their own, so that every hit among them is wrong.
package lookalike

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// Question is one request and the only right answer to it.
type Question struct{ Text, Answer string }

// Family is one kind of question in one language, such as "en/route/lower".
// Its questions are meant for one cache; no two ask for the same thing.
type Family struct {
	Name      string
	Questions []Question
}

// template has two slots, {a} and {b}. In an answer, {n} is a fact that
// differs from one question to the next.
type template struct {
	name      string
	questions []string
	answers   []string
	a, b      []string // a nil a stands for order numbers
}

// MaxSize is the most questions that every family can supply.
const MaxSize = 56

// Generate returns every family with size questions each, MaxSize at most.
func Generate(seed uint64, size int) []Family {
	random := rand.New(rand.NewPCG(seed, 0))
	size = min(size, MaxSize)
	var families []Family
	for _, t := range templates {
		families = append(families, Family{t.name, t.fill(random, size)})
		if strings.HasPrefix(t.name, "ja/") {
			continue
		}
		// Without capitals nothing marks a word as a name.
		lower := t.fill(random, size)
		for i := range lower {
			lower[i].Text = strings.ToLower(strings.TrimRight(lower[i].Text, "?."))
		}
		families = append(families, Family{t.name + "/lower", lower})
	}
	return families
}

func (t template) fill(random *rand.Rand, size int) []Question {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	seen := map[[2]string]bool{}
	var questions []Question
	for len(questions) < size {
		a, b := strconv.Itoa(48100+random.IntN(300)), ""
		if t.a != nil {
			a, b = pick(t.a), pick(t.b)
		}
		if a == b || seen[[2]string{a, b}] {
			continue
		}
		seen[[2]string{a, b}] = true
		slots := strings.NewReplacer("{a}", a, "{b}", b, "{n}", strconv.Itoa(2+random.IntN(8)))
		questions = append(questions, Question{slots.Replace(pick(t.questions)), slots.Replace(pick(t.answers))})
	}
	return questions
}
