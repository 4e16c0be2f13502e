package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALogThatNobodyReadsHoldsNothingUpAndCountsWhatItDrops(t *testing.T) {
	reader, stuck := io.Pipe()
	w := newLogWriter(stuck)
	const lines = 3 * maxLogBacklog / 1024
	line := strings.Repeat("x", 1023) + "\n"
	for range lines {
		_, err := io.WriteString(w, line)
		require.NoError(t, err)
	}
	go func() { w.Close(); stuck.Close() }()
	text, err := io.ReadAll(reader)
	require.NoError(t, err)

	written, dropped := strings.Count(string(text), line), 0
	for notice := range strings.Lines(strings.ReplaceAll(string(text), line, "")) {
		var n int
		_, err := fmt.Sscanf(notice, "reprise: dropped %d", &n)
		require.NoError(t, err)
		dropped += n
	}
	require.Positive(t, dropped)
	require.Equal(t, lines, written+dropped)
}
