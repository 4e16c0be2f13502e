package session

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
)

// openFixture opens a database that an earlier version wrote. Such a file must
// never be written anew: a later schema gets one of its own.
func openFixture(t *testing.T, name string) rig {
	packed, err := os.ReadFile("testdata/" + name + ".db.gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "sessions.db")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	key, err := seal.ParseKey(strings.Repeat("ab", 32))
	require.NoError(t, err)
	return rig{t: t, ref: Ref{Owner{"tenant", "ann"}, "chat-1"}}.open(Options{
		URL: "sqlite:" + file, Key: key, Formats: []llm.Format{chat.Format{}},
		Now: func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) },
	})
}

// The file was written partly before and partly after a key was set.
func TestDatabaseOfVersion1IsRead(t *testing.T) {
	r := openFixture(t, "sessions-v1")
	assert.Equal(t, []string{system("kept"), u2, calls("x"), result("x", "1"), a2, u1, a1, user("kept"), assistant("kept")}, r.stored())
	assert.JSONEq(t, `{"said":`+assistant("kept")+`}`, string(r.begin("key", user("kept")).Replay))
	next := r.begin("", u3)
	assert.Equal(t, []string{system("kept"), user("kept"), assistant("kept"), u3}, prompt(next))
	assert.Equal(t, "kept", next.From.Summary)
	require.NoError(t, next.Commit(t.Context(), r.answer(a3)))

	for _, id := range []string{"resp_a", "resp_b"} {
		r.assertFinds(hit{id, fmt.Sprintf(`{"id":%q,"item":"%[1]s_1","call":"c%[1]sc"}`, id)})
		require.NoError(t, r.DeleteResponse(t.Context(), "tenant", id))
	}
	_, summary, err := r.Summaries(r.ref.Owner).Latest(t.Context(), []string{"digest"})
	assert.Equal(t, []any{"kept", nil}, []any{summary, err})
}

func TestDatabaseOfVersion2IsRead(t *testing.T) {
	r := openFixture(t, "sessions-v2")
	const series = "resp_reprise1A2D3B23000GQ6C3AJ2NKLNLWPT"
	r.assertLacks(series + "x0700000133772aaa") // it was deleted
	for id, sent := range map[string]string{
		"resp_reprise1A2D3B23000W3MRMGKNN5FALSN5": `[1798848000,"answer","call_7K2O6QJTROJXLI2N2O2UCZQS"]`,
		series:                       `[1798848000,"answer","call_SSLYRUCGEFCG5NTCX6VXKBU4"]`,
		series + "x07000002d73bf7f8": `[1798848007,"answer","call_Z3GSGTYJYRXTWGWRSJHCWTAI"]`,
	} {
		found, err := r.Response(t.Context(), r.ref.Owner, id)
		require.NoError(t, err)
		assert.Equal(t, sent, gjson.GetBytes(found.Body, "[created_at,output.0.content,output.1.call_id]").Raw)
	}
}
