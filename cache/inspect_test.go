package cache

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARehearsalLeavesATenantAsStrictAsItWas(t *testing.T) {
	e, now := newEvidence(), time.Now()
	e.tighten("shop", now)
	for range 2 * strictDecisions {
		restore := e.preserve("shop")
		e.strictness("shop", now)
		restore()
	}
	for range strictDecisions {
		assert.Equal(t, 1, e.strictness("shop", now))
	}
	assert.Zero(t, e.strictness("shop", now))
}
