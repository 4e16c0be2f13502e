package session

import (
	"bytes"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"uuid"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Status says what became of a message's turn.
type Status string

// The statuses. Later prompts hold the first two.
const (
	Complete   Status = "complete"
	Unanswered Status = "unanswered" // the provider failed
	Pending    Status = "pending"    // the turn is running
	Aborted    Status = "aborted"    // the client left, or the process ended
	Rejected   Status = "rejected"   // the request was refused as invalid
	Replaced   Status = "replaced"   // the client sent another version, or asked for this answer again
)

func (s Status) inPrompt() bool { return s == Complete || s == Unanswered }

// row is a stored message, or one about to be. The system prompt has negative
// sequence numbers, and the conversation starts at 1.
type row struct {
	llm.Message
	seq, turn int64
	status    Status
	clientID  sql.NullString
	format    string
	tokens    int
	reply     []byte
}

// header is a row of chat_sessions.
type header struct {
	id        string
	cutPolicy string
	cutSeq    int64 // the last message that is cut
	cutState  []byte
	// reasoningFrom is the first message whose signed reasoning is still valid.
	reasoningFrom int64
	leaseHolder   string
	leaseUntil    int64
}

// lock creates the session if need be, and holds it until the transaction ends.
func (t tx) lock(ref Ref) (h header, err error) {
	now := t.db.NowMilli()
	err = t.Exec("INSERT INTO chat_sessions (tenant, end_user, name, id, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?)"+
		t.db.OrUpdate("tenant, end_user, name", "updated_at"), ref.Args(ref.ID, uuid.NewV7().String(), now, now)...)
	if err != nil {
		return h, err
	}
	err = t.Row(`SELECT id, cut_policy, cut_seq, cut_state, reasoning_from, lease_holder, lease_until
		FROM chat_sessions WHERE tenant = ? AND end_user = ? AND name = ?`, ref.Args(ref.ID)...).
		Scan(&h.id, &h.cutPolicy, &h.cutSeq, &h.cutState, &h.reasoningFrom, &h.leaseHolder, &h.leaseUntil)
	return h, err
}

// nextSeq never returns a number at or before the cut, where it would not be read.
func (t tx) nextSeq(h header) (int64, error) {
	var last sql.NullInt64
	err := t.Row("SELECT MAX(seq) FROM chat_messages WHERE session_id = ?", h.id).Scan(&last)
	return max(last.Int64, h.cutSeq) + 1, err
}

// invalidateReasoning keeps signed reasoning before a message out of later prompts.
func (t tx) invalidateReasoning(session string, before int64) error {
	return t.Exec("UPDATE chat_sessions SET reasoning_from = ? WHERE id = ?", before, session)
}

// load returns a session's rows that meet a condition, in order.
func (t tx) load(session, condition string, args ...any) (rows []row, err error) {
	query := "SELECT seq, turn, status, client_message_id, format, top_level, native FROM chat_messages WHERE session_id = ? AND " +
		condition + " ORDER BY seq"
	err = t.Each(query, append([]any{session}, args...), func(result *sql.Rows) error {
		var r row
		var native []byte
		var topLevel bool
		if err := result.Scan(&r.seq, &r.turn, (*string)(&r.status), &r.clientID, &r.format, &topLevel, &native); err != nil {
			return err
		}
		if native, err = t.db.Unseal(native, session); err != nil {
			return err
		}
		if r.Message, err = t.parse(r.format, native, topLevel); err != nil {
			return fmt.Errorf("read stored message %d: %w", r.seq, err)
		}
		rows = append(rows, r)
		return nil
	})
	return rows, err
}

// A top-level system prompt is stored as a message, so that it reads like one.
const topLevelStart, topLevelEnd = `{"role":"system","content":`, "}"

func native(m llm.Message) []byte {
	if m.TopLevel {
		return slices.Concat([]byte(topLevelStart), m.Raw, []byte(topLevelEnd))
	}
	return m.Raw
}

func (s *Store) parse(formatName string, native []byte, topLevel bool) (llm.Message, error) {
	format, known := s.formats[formatName]
	if !known {
		return llm.Message{}, fmt.Errorf("unknown format %q", formatName)
	}
	m, err := format.ParseMessage(native)
	if topLevel {
		m.TopLevel = true
		m.Raw = bytes.TrimSuffix(bytes.TrimPrefix(native, []byte(topLevelStart)), []byte(topLevelEnd))
	}
	return m, err
}

// newRows returns messages as they will be saved, and whether masking changed any.
func (s *Store) newRows(format llm.Format, model string, messages []llm.Message) (rows []row, masked bool, err error) {
	counter := budget.CounterFor(model).Within(messages)
	for _, m := range messages {
		if m.Role == "" {
			return nil, false, &InputError{"invalid_message", "a message must be an object with a known role"}
		}
		saved := s.db.Mask(native(m))
		masked = masked || !bytes.Equal(saved, native(m))
		if m.Role != llm.System {
			saved = withoutMarkers(saved, markerDepth)
		}
		if !bytes.Equal(saved, native(m)) {
			if m, err = s.parse(format.Name(), saved, m.TopLevel); err != nil {
				return nil, false, err
			}
		}
		rows = append(rows, row{Message: m, format: format.Name(), tokens: counter.Message(m)})
	}
	return rows, masked, nil
}

// number gives rows their places, from seq on, in one turn.
func number(rows []row, seq, turn int64, status Status, clientID sql.NullString) {
	for i := range rows {
		r := &rows[i]
		r.seq, r.turn, r.status, r.clientID = seq+int64(i), turn, status, clientID
	}
}

// One INSERT takes at most this many rows and, but for its last row, bytes.
const batchRows, batchBytes = 50, 1 << 20

func (t tx) insert(session string, rows []row) error {
	const columns = `INSERT INTO chat_messages (session_id, seq, turn, role, content, tool_name, tool_call_id, token_count,
		status, client_message_id, format, top_level, native, reply, created_at, updated_at) VALUES `
	now := t.db.NowMilli()
	for len(rows) > 0 {
		var args []any
		n := 0
		for size := 0; n < min(len(rows), batchRows) && size < batchBytes; n++ {
			r := rows[n]
			tool := toolPart(r.Message)
			args = append(args, session, r.seq, r.turn, string(r.Role), t.readable(r.Message), sqldb.Name(tool.ToolName), sqldb.Name(tool.CallID),
				r.tokens, string(r.status), r.clientID, r.format, r.TopLevel, t.db.Seal(native(r.Message), session), r.reply, now, now)
			size += len(r.Raw)
		}
		if err := t.Exec(columns+sqldb.List("("+sqldb.List("?", len(args)/n)+")", n), args...); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func toolPart(m llm.Message) llm.Part {
	for _, p := range m.Parts {
		if p.Kind == llm.ToolCall || p.Kind == llm.ToolResult {
			return p
		}
	}
	return llm.Part{}
}

// readable returns the text of the content column, which only operators read.
func (s *Store) readable(m llm.Message) string {
	if s.db.Key != nil {
		return ""
	}
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == llm.Text || p.Kind == llm.Refusal || p.Kind == llm.ToolCall || p.Kind == llm.ToolResult {
			texts = append(texts, p.Text())
		}
	}
	// PostgreSQL's text cannot hold NUL. The native column has it.
	return strings.ReplaceAll(strings.ToValidUTF8(strings.Join(texts, "\n\n"), "\uFFFD"), "\x00", "\uFFFD")
}

// setStatus changes the messages from one sequence number to another.
func (t tx) setStatus(session string, status Status, from, to int64) error {
	return t.Exec("UPDATE chat_messages SET status = ?, updated_at = ? WHERE session_id = ? AND seq BETWEEN ? AND ?",
		string(status), t.db.NowMilli(), session, from, to)
}

// replaceRange takes the messages from one sequence number to another out of later prompts.
func (t tx) replaceRange(session string, from, to int64) error {
	return t.Exec("UPDATE chat_messages SET status = ?, updated_at = ? WHERE session_id = ? AND seq BETWEEN ? AND ? AND status IN (?, ?)",
		string(Replaced), t.db.NowMilli(), session, from, to, string(Complete), string(Unanswered))
}

func (t tx) replaceSystem(session string, system []row) error {
	if err := t.Exec("DELETE FROM chat_messages WHERE session_id = ? AND seq < 0", session); err != nil {
		return err
	}
	number(system, -int64(len(system)), 0, Complete, sql.NullString{})
	return t.insert(session, system)
}

// splitSystem separates the system prompt from the conversation.
func splitSystem(rows []row) (system, rest []row) {
	i := 0
	for i < len(rows) && rows[i].Role == llm.System {
		i++
	}
	return rows[:i], rows[i:]
}

func sameRows(a, b []row) bool {
	return slices.EqualFunc(a, b, func(a, b row) bool { return a.format == b.format && bytes.Equal(a.Raw, b.Raw) })
}

func inPrompt(rows []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.status.inPrompt() })
}
