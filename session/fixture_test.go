package session

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"net/url"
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
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// unpack returns the path of a database that an earlier version wrote. Such a file must
// never be written anew: a later schema gets one of its own.
func unpack(t *testing.T, name string) string {
	packed, err := os.ReadFile("testdata/" + name + ".db.gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "sessions.db")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	return file
}

func openFixture(t *testing.T, address string) rig {
	key, err := seal.ParseKey(strings.Repeat("ab", 32))
	require.NoError(t, err)
	return rig{t: t, ref: Ref{Owner{Tenant: "tenant", User: "ann"}, "chat-1"}}.open(Options{
		URL: address, Key: key, Formats: []llm.Format{chat.Format{}},
		Now: func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) },
	})
}

// The file was written partly before and partly after a key was set.
func TestDatabaseOfVersion1IsRead(t *testing.T) {
	r := openFixture(t, "sqlite:"+unpack(t, "sessions-v1"))
	assert.Equal(t, []string{system("kept"), u2, calls("x"), result("x", "1"), a2, u1, a1, user("kept"), assistant("kept")}, r.stored())
	assert.JSONEq(t, `{"said":`+assistant("kept")+`}`, string(r.begin("key", user("kept")).Replay))
	next := r.begin("", u3)
	assert.Equal(t, []string{system("kept"), user("kept"), assistant("kept"), u3}, prompt(next))
	assert.Equal(t, "kept", next.From.Summary)
	require.NoError(t, next.Commit(t.Context(), r.answer(a3)))

	for _, id := range []string{"resp_a", "resp_b"} {
		found, err := r.Responses.Get(t.Context(), r.ref.Owner, id)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf(`{"id":%q,"item":"%[1]s_1","call":"c%[1]sc"}`, id), string(found.Body))
		require.NoError(t, r.Responses.Delete(t.Context(), "tenant", id))
	}
	_, summary, err := r.Summaries(r.ref.Owner).Latest(t.Context(), []string{"digest"})
	assert.Equal(t, []any{"kept", nil}, []any{summary, err})
}

// fromVersion2 returns the address of a server's database that holds the first
// release's dump, and the rows of the SQLite fixture too.
func fromVersion2(t *testing.T, kind string) string {
	address := databases[kind](t)
	driver, source := "pgx", address
	if kind == "mysql" {
		u, err := url.Parse(address)
		require.NoError(t, err)
		driver, source = "mysql", fmt.Sprintf("%s@tcp(%s)%s?multiStatements=true", u.User, u.Host, u.Path)
	}
	server, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer server.Close()
	exec := func(query string, args ...any) {
		_, err := server.ExecContext(t.Context(), query, args...)
		require.NoError(t, err)
	}
	dump, err := os.ReadFile("testdata/sessions-v2." + kind + ".sql")
	require.NoError(t, err)
	exec(string(dump))

	fixture, err := sql.Open("sqlite", unpack(t, "sessions-v2"))
	require.NoError(t, err)
	defer fixture.Close()
	for _, table := range []string{"response_contents", "responses", "deleted_responses"} {
		for _, values := range readTable(t, fixture, table) {
			places := strings.Split(strings.Repeat("?", len(values)), "")
			for i := range places {
				if kind == "postgres" {
					places[i] = fmt.Sprint("$", i+1)
				}
			}
			exec("INSERT INTO "+table+" VALUES ("+strings.Join(places, ",")+")", values...)
		}
	}
	return address
}

func readTable(t *testing.T, db *sql.DB, table string) (all [][]any) {
	rows, err := db.QueryContext(t.Context(), "SELECT * FROM "+table)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(t, rows.Scan(targets...))
		all = append(all, values)
	}
	require.NoError(t, rows.Err())
	return all
}

func TestDumpsOfVersion2AreRead(t *testing.T) {
	t.Parallel()
	for kind, ids := range map[string][]string{
		"mysql":    {"resp_reprise1A2D95C4147I6JHLOIEKPAVJZGN", "resp_reprise1A2D95C417BN6BJ7GQVXY3LA7RS"},
		"postgres": {"resp_reprise1A2D95C4EEALKANQV4FXX4KIN2S", "resp_reprise1A2D95C4F3FIKSKOG235KUUFBP5"},
	} {
		t.Run(kind, func(t *testing.T) {
			r := openFixture(t, fromVersion2(t, kind))
			assert.Equal(t, []string{
				system("Be brief."), user("My cat is called Miso (味噌 🐈)."), assistant("Miso is a fine name."),
				user("What is my cat called?"), assistant("Your cat is called Miso."), u3,
			}, r.turn(a3, u3))

			for _, id := range ids {
				found, err := r.Responses.Get(t.Context(), r.ref.Owner, id)
				require.NoError(t, err)
				assert.Equal(t, id, gjson.GetBytes(found.Body, "id").Str)
				assert.Equal(t, "Run git branch -d with the name of the branch.", gjson.GetBytes(found.Body, "output.0.content.0.text").Str)
				assert.Equal(t, "["+user("How do I delete a branch in Git?")+"]", fmt.Sprintf("%s", found.Input))
			}
		})
	}
}

func TestIDsOfVersion2StillResolve(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "mysql", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			address := "sqlite:" + unpack(t, "sessions-v2")
			if kind != "sqlite" {
				address = fromVersion2(t, kind)
			}
			r := openFixture(t, address)
			lacks := func(id string) {
				_, err := r.Responses.Get(t.Context(), r.ref.Owner, id)
				assert.ErrorIs(t, err, responsestore.ErrNotFound, id)
				assert.ErrorIs(t, r.Responses.Delete(t.Context(), "tenant", id), responsestore.ErrNotFound, id)
			}
			require.NoError(t, r.Health(t.Context()))
			assert.Greater(t, r.Responses.Size(t.Context()).Bytes, int64(2*512))

			const series = "resp_reprise1A2D3B23000GQ6C3AJ2NKLNLWPT"
			lacks(series + "x0700000133772aaa") // it was deleted
			for _, neverGiven := range []string{"x", "x07000002", "x08000002d73bf7f8", "x07000003d73bf7f8", "x07000002d73bf7f80"} {
				lacks(series + neverGiven)
			}
			for id, sent := range map[string]string{
				"resp_reprise1A2D3B23000W3MRMGKNN5FALSN5": `[1798848000,"answer","call_7K2O6QJTROJXLI2N2O2UCZQS"]`,
				series:                       `[1798848000,"answer","call_SSLYRUCGEFCG5NTCX6VXKBU4"]`,
				series + "x07000002d73bf7f8": `[1798848007,"answer","call_Z3GSGTYJYRXTWGWRSJHCWTAI"]`,
			} {
				found, err := r.Responses.Get(t.Context(), r.ref.Owner, id)
				require.NoError(t, err)
				assert.Equal(t, sent, gjson.GetBytes(found.Body, "[created_at,output.0.content,output.1.call_id]").Raw)
				require.NoError(t, r.Responses.Delete(t.Context(), "tenant", id))
				lacks(id)
			}

			require.NoError(t, r.Close())
			r = openFixture(t, address)
			lacks(series)
		})
	}
}
