package session

import (
	"database/sql"
	"encoding/json/jsontext"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

var databases = map[string]func(testing.TB) string{
	"memory":    func(testing.TB) string { return Memory },
	"sqlite":    func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "a b?#%", "sessions.db") },
	"mysql":     testenv.MySQL,
	"postgres":  testenv.Postgres,
	"pgbouncer": testenv.PgBouncer,
}

// rig is a Store with a clock that the test moves.
type rig struct {
	*Store
	t     *testing.T
	clock *atomic.Int64
	ref   Ref
}

// onAll runs a test on an empty database of each kind.
func onAll(t *testing.T, test func(*testing.T, rig)) {
	t.Parallel()
	for kind, address := range databases {
		t.Run(kind, func(t *testing.T) { test(t, newRig(t, Options{URL: address(t)})) })
	}
}

func newRig(t *testing.T, options Options) rig {
	r := rig{t: t, clock: new(atomic.Int64), ref: Ref{Owner{Tenant: "tenant", User: "ann"}, "chat-1"}}
	r.clock.Store(time.Now().UnixMilli())
	options.Now = func() time.Time { return time.UnixMilli(r.clock.Load()) }
	options.Formats, options.Logger = []llm.Format{chat.Format{}}, slog.New(slog.DiscardHandler)
	options.HitTimeout = time.Minute
	return r.open(options)
}

func (r rig) open(options Options) rig {
	store, err := Open(options)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { store.Close() })
	r.Store = store
	return r
}

// replica opens the same database again, as another process would.
func (r rig) replica(change func(*Options)) rig {
	if r.options.URL == Memory {
		r.t.Skip("memory is not shared")
	}
	require.NoError(r.t, r.Health(r.t.Context()))
	options := r.options
	if change != nil {
		change(&options)
	}
	return r.open(options)
}

func (r rig) as(tenant, user, id string) rig {
	r.ref = Ref{Owner{Tenant: tenant, User: user}, id}
	return r
}

func (r rig) pass(d time.Duration) { r.clock.Add(d.Milliseconds()) }

func message(role, text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, quoted)
}

func user(text string) string      { return message("user", text) }
func assistant(text string) string { return message("assistant", text) }
func system(text string) string    { return message("system", text) }

func calls(ids ...string) string {
	for i, id := range ids {
		ids[i] = `{"id":"` + id + `","type":"function","function":{"name":"look","arguments":"{}"}}`
	}
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(ids, ",") + `]}`
}

func result(id, text string) string {
	return `{"role":"tool","tool_call_id":"` + id + `","content":"` + text + `"}`
}

func (r rig) request(messages ...string) *llm.Request {
	req, err := chat.Format{}.Parse([]byte(`{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`))
	require.NoError(r.t, err)
	return req
}

func (r rig) try(key string, messages ...string) (*Turn, error) {
	return r.Begin(r.t.Context(), r.ref, r.request(messages...), TurnOptions{Key: key})
}

func (r rig) begin(key string, messages ...string) *Turn {
	r.t.Helper()
	turn, err := r.try(key, messages...)
	require.NoError(r.t, err)
	return turn
}

func (r rig) answer(raw string) *llm.Answer {
	return &llm.Answer{Body: []byte(`{"said":` + raw + `}`), Messages: r.request(raw).Messages}
}

// turn sends messages, has them answered, and returns the prompt.
func (r rig) turn(answer string, messages ...string) []string {
	r.t.Helper()
	turn := r.begin("", messages...)
	require.NoError(r.t, turn.Commit(r.t.Context(), r.answer(answer)))
	return prompt(turn)
}

func (r rig) fail(status Status, messages ...string) {
	r.t.Helper()
	require.NoError(r.t, r.begin("", messages...).End(r.t.Context(), status))
}

func (r rig) add(key string, messages ...string) (int, error) {
	return r.Add(r.t.Context(), r.ref, chat.Format{}, r.request(messages...).Messages, key)
}

func prompt(turn *Turn) (messages []string) {
	for _, m := range turn.Request.Messages {
		messages = append(messages, string(m.Raw))
	}
	return messages
}

func (r rig) read(page Page) (messages []string) {
	r.t.Helper()
	records, _, err := r.Read(r.t.Context(), r.ref, page)
	require.NoError(r.t, err)
	for _, record := range records {
		messages = append(messages, string(record.Message))
	}
	return messages
}

func (r rig) stored() []string { return r.read(Page{Limit: 1000, All: true}) }

// query returns a table's values as an operator would see them, a row a line.
func (r rig) query(query string) (lines []string) {
	r.t.Helper()
	db := r.db
	if path := db.SplitPath(responsestore.Name); path != "" && strings.Contains(query, "response") {
		var err error
		db, err = sqldb.Open(sqldb.Options{URL: "sqlite:" + path})
		require.NoError(r.t, err)
		defer db.Close()
	}
	require.NoError(r.t, db.Call(r.t.Context(), func(tx sqldb.Tx) error {
		return tx.Each(query, nil, func(rows *sql.Rows) error {
			columns, err := rows.Columns()
			require.NoError(r.t, err)
			values, targets := make([]string, len(columns)), make([]any, len(columns))
			for i := range targets {
				targets[i] = new(sql.NullString)
			}
			err = rows.Scan(targets...)
			for i, target := range targets {
				values[i] = target.(*sql.NullString).String
			}
			lines = append(lines, strings.Join(values, "|"))
			return err
		})
	}))
	return lines
}

// everything returns all that the database holds.
func (r rig) everything() (text string) {
	for _, table := range []string{"chat_sessions", "chat_messages", "chat_summaries", "responses", "response_contents", "deleted_responses"} {
		text += strings.Join(r.query("SELECT * FROM "+table), "\n")
	}
	return text
}

// hit keeps a response to a question, and returns its id.
func (r rig) hit(question, answer string) (string, error) {
	req, err := responses.Format{}.Parse(fmt.Appendf(nil, `{"input":[%s],"metadata":{"note":%q}}`, user(question), answer))
	require.NoError(r.t, err)
	body, err := req.Format.Renew([]byte(`{"id":"resp_1","created_at":1,"metadata":{},"output":[`+assistant(answer)+`]}`), req, r.options.Now())
	require.NoError(r.t, err)
	return gjson.GetBytes(body, "id").Str, r.Responses.Keep(r.t.Context(), r.ref.Owner, req, body)
}

func refused(t *testing.T, err error, code string) {
	t.Helper()
	var input *InputError
	require.ErrorAs(t, err, &input)
	require.Equal(t, code, input.Code)
}
