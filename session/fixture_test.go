package session

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
)

// The file was written with schema 1, partly before and partly after a key was
// set. It must never be written anew: a later schema gets a file of its own.
func TestDatabaseOfVersion1IsRead(t *testing.T) {
	packed, err := os.ReadFile("testdata/sessions-v1.db.gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "sessions.db")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	key, err := seal.ParseKey(strings.Repeat("ab", 32))
	require.NoError(t, err)
	r := rig{t: t, ref: Ref{Owner{"tenant", "ann"}, "chat-1"}}.open(Options{
		URL: "sqlite:" + file, Key: key, Formats: []llm.Format{chat.Format{}},
		Now: func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) },
	})

	assert.Equal(t, []string{system("kept"), u2, calls("x"), result("x", "1"), a2, u1, a1, user("kept"), assistant("kept")}, r.stored())
	assert.JSONEq(t, `{"said":`+assistant("kept")+`}`, string(r.begin("key", user("kept")).Replay))
	next := r.begin("", u3)
	assert.Equal(t, []string{system("kept"), user("kept"), assistant("kept"), u3}, prompt(next))
	assert.Equal(t, "kept", next.From.Summary)
	require.NoError(t, next.Commit(t.Context(), r.answer(a3)))

	r.assertFinds(r.hit("resp_a"))
	r.assertFinds(r.hit("resp_b"))
	_, summary, err := r.Summaries(r.ref.Owner).Latest(t.Context(), []string{"digest"})
	assert.Equal(t, []any{"kept", nil}, []any{summary, err})
}
