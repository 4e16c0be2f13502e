package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func run(steps int, each time.Duration) string {
	var out strings.Builder
	line := Start(&out, "embedding", steps)
	now := line.started
	line.now = func() time.Time { return now }
	for range steps {
		now = now.Add(each)
		line.Step()
	}
	line.End()
	return out.String()
}

func TestShortWorkShowsNothing(t *testing.T) {
	assert.Empty(t, run(100, time.Millisecond))
}

func TestLongWorkShowsTheCountAndTheTimeLeft(t *testing.T) {
	assert.Equal(t, "embedding: 3 of 5, about 2s left\nembedding: 5 of 5\n", run(5, time.Second))
}

func TestADownloadIsShownInBytes(t *testing.T) {
	var out strings.Builder
	line := StartBytes(&out, "model", 3_000_000)
	now := line.started
	line.now = func() time.Time { return now }
	for _, size := range []int{0, 1_000_000} {
		now = now.Add(5 * time.Second)
		n, err := line.Write(make([]byte, size))
		assert.NoError(t, err)
		assert.Equal(t, size, n)
	}
	assert.Equal(t, "model: 0 B of 3.0 MB\nmodel: 1.0 MB of 3.0 MB, about 20s left\n", out.String())
}
