package duration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/internal/duration"
)

func TestParseTakesDaysAndWeeksBesideTheUsualUnits(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"7d": 7 * day, "2w": 14 * day, "1.5d": 36 * time.Hour, "1w2d3h": 9*day + 3*time.Hour, "-1d": -day, "250ms": 250 * time.Millisecond, "0": 0,
	} {
		got, err := duration.Parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "d", "7", "7days", "1.2.3d", ".w", "999999999d"} {
		_, err := duration.Parse(text)
		assert.Error(t, err, text)
	}
}
