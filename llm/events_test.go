package llm_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

// readAll returns the relayed bytes, and name=data for each event that has data.
func readAll(r io.Reader, maxEvent int) (raw string, data []string, partials int, err error) {
	var relayed strings.Builder
	for events := llm.NewEventReader(r, maxEvent); ; {
		event, err := events.Next()
		if err != nil {
			return relayed.String(), data, partials, err
		}
		relayed.Write(event.Raw)
		if event.Partial {
			partials++
		}
		if len(event.Data) > 0 {
			data = append(data, event.Name+"="+string(event.Data))
		}
	}
}

func TestEveryLegalStreamIsReadAndRelayedWhole(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	for name, c := range map[string]struct {
		stream string
		want   []string
	}{
		"plain":         {"event: a\ndata: 1\n\ndata:2\n\n", []string{"a=1", "=2"}},
		"CRLF":          {"event: a\r\ndata: 1\r\n\r\ndata: 2\r\n\r\n", []string{"a=1", "=2"}},
		"CR":            {"event: a\rdata: 1\r\rdata: 2\r\r", []string{"a=1", "=2"}},
		"comments":      {"\n: hi\n\n:\ndata: 1\n: mid\nid: 7\n\n: bye", []string{"=1"}},
		"several lines": {"data: 1\ndata\ndata:  3\n\n", []string{"=1\n\n 3"}},
		"BOM":           {"\uFEFFdata: 1\n\n", []string{"=1"}},
		"no last blank": {"data: 1\n\ndata: 2", []string{"=1", "=2"}},
		"2 MB line":     {"data: " + long + "\n\ndata: 2\n\n", []string{"=" + long, "=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, limit := range []int{1, 3, 1 << 22} {
				limit += len(c.stream) / 1000
				raw, data, partials, err := readAll(chunked([]byte(c.stream), rand.New(rand.NewPCG(1, 2)), limit), 4<<20)
				assert.Equal(t, io.EOF, err)
				assert.True(t, raw == c.stream, "the relayed bytes differ")
				assert.Equal(t, c.want, data)
				assert.Zero(t, partials)
			}
		})
	}
}

func TestAnEventOverTheLimitIsRelayedInPiecesAndTheNextIsRead(t *testing.T) {
	stream := "data: 1\n\ndata: " + strings.Repeat("x", 9000) + "\ndata: tail\n\ndata: 2\n\n"
	raw, data, partials, err := readAll(strings.NewReader(stream), 100)
	assert.Equal(t, io.EOF, err)
	assert.Equal(t, stream, raw)
	assert.Equal(t, []string{"=1", "=2"}, data)
	assert.Greater(t, partials, 1)
}

func TestAnEventCutByAnErrorIsNotTakenAsWhole(t *testing.T) {
	broken := errors.New("reset")
	raw, data, partials, err := readAll(io.MultiReader(strings.NewReader("data: 1\n\ndata: [DONE]"), iotest.ErrReader(broken)), 100)
	assert.Equal(t, broken, err)
	assert.Equal(t, "data: 1\n\ndata: [DONE]", raw)
	assert.Equal(t, []string{"=1"}, data)
	assert.Equal(t, 1, partials)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAnEventDoesNotWaitForTheNext(t *testing.T) {
	for _, first := range []string{"data: 1\n\n", "data: 1\r\n\r\n", "data: 1\r\r", ": keep-alive\n"} {
		stall := readerFunc(func([]byte) (int, error) { t.Errorf("read past %q", first); return 0, io.EOF })
		event, err := llm.NewEventReader(io.MultiReader(strings.NewReader(first), stall), 100).Next()
		require.NoError(t, err)
		assert.Equal(t, first, string(event.Raw))
	}
}

func TestBufferedCountsOnlyWholeEvents(t *testing.T) {
	events := llm.NewEventReader(strings.NewReader("data: 1\n\ndata: 2\n\ndata: 3\n"), 100)
	for _, want := range []bool{true, false} {
		_, err := events.Next()
		require.NoError(t, err)
		assert.Equal(t, want, events.Buffered())
	}
}
