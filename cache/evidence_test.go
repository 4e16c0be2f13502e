package cache

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARequestThatIsActedOnUsesUpStrictness(t *testing.T) {
	e, now := newEvidence(), time.Now()
	e.tighten("shop", now)
	for range 2 * strictDecisions {
		e.strictness("shop", now)
	}
	for range strictDecisions {
		assert.Equal(t, 1, e.strictness("shop", now))
		e.useStrictness("shop")
	}
	assert.Zero(t, e.strictness("shop", now))
}
