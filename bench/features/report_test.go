package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestReportFailsOnSteepGrowthAndOnAMissingSize(t *testing.T) {
	write := func(milliseconds ...time.Duration) (string, error) {
		var p report
		for s, ms := range milliseconds {
			for _, took := range []time.Duration{time.Hour, ms * time.Millisecond, 0} {
				p.timer("Redis", size{300, "entries"}, scale(s))("warm", result{took: took})
			}
		}
		var out strings.Builder
		err := p.write(&out)
		return out.String(), err
	}
	table, err := write(1, 10, 100)
	assert.NoError(t, err)
	assert.Contains(t, table, "| warm | 300 entries | 1.0 / 10.0 / 100.0 |")
	_, err = write(1, 10, 1000)
	assert.ErrorContains(t, err, "warm (Redis) takes 100 times as long")
	_, err = write(1, 10)
	assert.ErrorContains(t, err, "not timed at every size")
}
