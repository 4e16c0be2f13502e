package session

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

func TestAddedMessagesAreReadInPages(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		all := []string{system("s")}
		for i := range 60 {
			all = append(all, user(fmt.Sprint(i)), assistant(fmt.Sprint(i)))
		}
		for _, want := range []int{len(all), 0} {
			added, err := r.add("import", all...)
			require.NoError(t, err)
			assert.Equal(t, want, added)
		}
		_, err := r.add("import", u1)
		refused(t, err, "idempotency_key_reused")
		_, err = r.add("", u1, result("x", "1"))
		refused(t, err, "tool_result_without_call")

		var paged []string
		for page, more := (Page{Limit: 50}), true; more; {
			var records []Record
			records, more, err = r.Read(t.Context(), r.ref, page)
			require.NoError(t, err)
			paged, page.After = append(paged, r.read(page)...), records[len(records)-1].Seq
		}
		assert.Equal(t, all, paged)
		assert.Equal(t, all[len(all)-3:], r.read(Page{Limit: 3, Last: true}))
	})
}

func TestAddedQuestionCanBeAnswered(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		_, err := r.add("k", u1)
		require.NoError(t, err)
		require.NoError(t, r.begin("k", u1).Commit(t.Context(), r.answer(calls("x", "y"))))
		_, err = r.add("", result("x", "1"))
		require.NoError(t, err)
		_, err = r.add("", result("y", "2"))
		require.NoError(t, err)
		assert.Equal(t, []string{u1, calls("x", "y"), result("x", "1"), result("y", "2")}, r.turn(a1))
	})
}

func TestListShowsOnlyTheOwnersSessions(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		for _, r := range []rig{r.as("t", "u", "b"), r.as("t", "u", "a"), r.as("t", "u", "C"), r.as("t", "v", "d"), r.as("x", "u", "e")} {
			r.turn(a1, u1)
		}
		page, more, err := r.List(t.Context(), Owner{Tenant: "t", User: "u"}, "", 2)
		require.NoError(t, err)
		assert.Equal(t, []any{"C", "a", true}, []any{page[0].ID, page[1].ID, more})
		page, more, err = r.List(t.Context(), Owner{Tenant: "t", User: "u"}, "a", 2)
		require.NoError(t, err)
		assert.Equal(t, []any{1, "b", false}, []any{len(page), page[0].ID, more})
	})
}

// saveAll puts text in every place that can hold it.
func (r rig) saveAll(text string) {
	ctx := r.t.Context()
	r.turn(a1, u1)
	turn := r.begin("key", system(text), user(text))
	turn.SetCut(budget.Cut{Messages: 2, Summary: text}, 1)
	require.NoError(r.t, turn.Commit(ctx, r.answer(assistant(text))))
	require.NoError(r.t, r.Health(ctx))
	_, err := r.hit(text, text)
	require.NoError(r.t, err)
	require.NoError(r.t, r.Summaries(r.ref.Owner).Save(ctx, "digest", text))
}

// readFolder returns the contents of a folder's files.
func readFolder(t *testing.T, folder string) (contents string) {
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(folder, file.Name()))
		require.NoError(t, err)
		contents += string(data)
	}
	return contents
}

func TestEraseRemovesAllOfOneEndUser(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r.as("t", "ann", "s").saveAll("ann's first")
		r.as("x", "ann", "s").saveAll("ann's second")
		r.as("t", "bob", "s").saveAll("bob's")
		_, err := r.Erase(t.Context(), Owner{Tenant: "t"})
		refused(t, err, "no_user")

		erased, err := r.Erase(t.Context(), Owner{Tenant: "t", User: "ann"})
		require.NoError(t, err)
		assert.Equal(t, Counts{1, 1}, erased)
		assert.NotContains(t, r.everything(), "ann's first")
		assert.Contains(t, r.everything(), "ann's second")

		_, err = r.Erase(t.Context(), Owner{User: "ann"})
		require.NoError(t, err)
		assert.NotContains(t, r.everything(), "ann")
		assert.Len(t, r.as("t", "bob", "s").stored(), 5)
		if path := r.db.SplitPath(responsestore.Name); path != "" {
			assert.NotContains(t, readFolder(t, filepath.Dir(path)), "ann's")
		}
	})
}

func TestEncryptedDataNeedsItsKeyAndSurvivesAMove(t *testing.T) {
	key, err := seal.ParseKey(strings.Repeat("ab", 32))
	require.NoError(t, err)
	onAll(t, func(t *testing.T, keyless rig) {
		r := keyless.replica(func(o *Options) { o.Key = key })
		keyless.turn(a3, u3)
		r.saveAll("confidential")
		assert.NotContains(t, r.everything(), "confidential")
		_, err := keyless.try("", u2)
		assert.ErrorIs(t, err, seal.ErrWrongKey)

		taken := r.as("new", "ann", "chat-1")
		moved, err := r.Move(t.Context(), "tenant", "new")
		require.NoError(t, err)
		assert.Equal(t, Counts{1, 1}, moved)
		assert.Empty(t, r.stored())
		assert.Empty(t, r.query("SELECT digest FROM chat_summaries WHERE tenant = 'tenant'"), "an erasure would miss them")
		assert.Equal(t, []string{system("confidential"), u3, a3}, taken.stored()[:3])
		assert.Equal(t, "confidential", taken.begin("", u2).From.Summary)
		response, err := r.Responses.Get(t.Context(), Owner{Tenant: "new"}, r.query("SELECT id FROM responses")[0])
		require.NoError(t, err)
		assert.Equal(t, user("confidential"), string(response.Input[0]))
	})
}

func TestMaskingCoversAllThatIsSavedButNotThePrompt(t *testing.T) {
	r := newRig(t, Options{URL: databases["sqlite"](t), Mask: true})
	const text = "pay with 4111 1111 1111 1111"
	r.saveAll(text)
	assert.Equal(t, user(text), r.turn(a1, user(text), assistant(text), user(text))[3])
	assert.NotContains(t, r.everything(), "4111 1")
	assert.Equal(t, []string{user("pay with [card]"), assistant("pay with [card]"), user("pay with [card]"), a1}, r.stored()[3:])
}

func TestRetentionDeletesIdleSessions(t *testing.T) {
	onAll(t, func(t *testing.T, forever rig) {
		r := forever.replica(func(o *Options) { o.Retention = 24 * time.Hour })
		r.as("t", "idle", "s").saveAll("idle")
		r.turn(a1, u1)
		r.pass(20 * time.Hour)
		r.turn(a2, u2)
		r.pass(20 * time.Hour)
		require.NoError(t, r.sweep(t.Context()))
		assert.NotContains(t, r.everything(), "idle")
		assert.Len(t, r.stored(), 4)
	})
}

func TestLatestSummaryIsFoundForItsOwnerOnly(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		require.NoError(t, r.Health(t.Context()))
		for _, pair := range [][2]string{{"b", "second"}, {"a", "first"}, {"b", "a rival"}} {
			require.NoError(t, r.Summaries(r.ref.Owner).Save(t.Context(), pair[0], pair[1]))
		}
		index, summary, err := r.Summaries(r.ref.Owner).Latest(t.Context(), []string{"a", "b", "c"})
		assert.Equal(t, []any{1, "second", nil}, []any{index, summary, err})
		index, _, err = r.Summaries(Owner{Tenant: "tenant", User: "bob"}).Latest(t.Context(), []string{"a", "b"})
		assert.Equal(t, []any{-1, nil}, []any{index, err})
	})
}

func TestNewerSchemaIsRefused(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		require.NoError(t, r.Health(t.Context()))
		require.NoError(t, r.call(t.Context(), func(tx tx) error {
			return tx.Exec("INSERT INTO reprise_schema (version_id, is_applied) VALUES (999, true)")
		}))
		older := r.replica(nil)
		assert.ErrorIs(t, older.Health(t.Context()), sqldb.ErrNewerSchema)
		_, err := older.try("", u1)
		assert.ErrorIs(t, err, sqldb.ErrNewerSchema)
	})
}

func TestReplicasCanStartTogether(t *testing.T) {
	for _, kind := range []string{"mysql", "postgres", "pgbouncer"} {
		t.Run(kind, func(t *testing.T) {
			options := Options{URL: databases[kind](t)}
			var group sync.WaitGroup
			for _, r := range []rig{newRig(t, options), newRig(t, options), newRig(t, options)} {
				group.Go(func() { assert.NoError(t, r.Health(t.Context())) })
			}
			group.Wait()
		})
	}
}

// relay stands before a test's database, and hangs up on everyone unless up.
func relay(t *testing.T, address string, up *atomic.Bool) string {
	target, err := url.Parse(address)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	pipe := func(to io.WriteCloser, from io.Reader) {
		defer to.Close()
		buffer := make([]byte, 1<<16)
		for n, err := from.Read(buffer); err == nil && up.Load(); n, err = from.Read(buffer) {
			_, _ = to.Write(buffer[:n])
		}
	}
	go func(host string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", host); err == nil {
				go pipe(server, client)
				go pipe(client, server)
			}
		}
	}(target.Host)
	target.Host = listener.Addr().String()
	return target.String()
}

func TestStoreHealsWhenTheDatabaseReturns(t *testing.T) {
	for _, kind := range []string{"mysql", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			var up atomic.Bool
			r := newRig(t, Options{URL: relay(t, databases[kind](t), &up)})
			heal := func() {
				up.Store(true)
				require.Eventually(t, func() bool { return r.Health(t.Context()) == nil }, time.Minute, 10*time.Millisecond)
			}
			_, err := r.try("", u1)
			require.Error(t, err)
			heal()
			r.turn(a1, u1)

			cut := r.begin("", u2)
			up.Store(false)
			require.Error(t, cut.Commit(t.Context(), r.answer(a2)))
			require.Error(t, cut.End(t.Context(), Aborted))
			require.Error(t, r.Health(t.Context()))
			heal()
			assert.Equal(t, []string{u1, a1, u3}, r.turn(a3, u3))
		})
	}
}

func TestBadAddressIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, address := range []string{"", "sqlite:", "oracle://u:hunter2@h/d", "mysql://u:hunter2@h", "mysql://u:hunter2@h/d?timeout=x", "postgres://u:hunter2@h:port/d"} {
		err := CheckURL(address)
		require.ErrorContains(t, err, "must be memory", address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSQLiteFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	folder := t.TempDir()
	newRig(t, Options{URL: "sqlite:" + filepath.Join(folder, "s.db")}).turn(a1, u1)
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		info, err := file.Info()
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm(), file.Name())
	}
}
