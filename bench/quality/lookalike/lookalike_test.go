package lookalike

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryFamilySuppliesDistinctFilledQuestions(t *testing.T) {
	for _, family := range Generate(1, 1000) {
		texts := map[string]bool{}
		for _, q := range family.Questions {
			texts[q.Text] = true
			assert.NotContains(t, q.Text+q.Answer, "{")
		}
		assert.Len(t, texts, MaxSize, family.Name)
	}
}

func TestTheSeedDecidesTheQuestions(t *testing.T) {
	assert.Equal(t, Generate(1, 10), Generate(1, 10))
	assert.NotEqual(t, Generate(1, 10), Generate(2, 10))
}
