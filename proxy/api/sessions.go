package api

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
	"github.com/reprise-proxy/reprise/session"
)

const maxPage = 1000

func (c Call) sessionRef(query *parameters) session.Ref {
	ref := session.Ref{Owner: session.Owner{Tenant: c.Tenant, User: query.Get("user")}, ID: c.PathValue("id")}
	query.err = cmp.Or(query.err, session.CheckID(ref.ID))
	return ref
}

type sessionInfo struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

func (a *API) listSessions(c Call) (*Reply, error) {
	query := c.parameters()
	limit := query.number("limit", maxPage, 1, maxPage)
	if err := c.admit(query); err != nil {
		return nil, err
	}
	sessions, more, err := a.sessions.List(c.Context(), session.Owner{Tenant: c.Tenant, User: query.Get("user")}, query.Get("after"), limit)
	page := struct {
		Data    []sessionInfo `json:"data"`
		HasMore bool          `json:"has_more"`
		Next    string        `json:"next,omitzero"`
	}{HasMore: more}
	for _, s := range sessions {
		page.Data = append(page.Data, sessionInfo{s.ID, s.Created.UTC(), s.Updated.UTC()})
	}
	if more {
		page.Next = sessions[len(sessions)-1].ID
	}
	return jsonReply(page, err)
}

// messageDetails stand beside the messages, which can thus be sent to a
// provider as they are.
type messageDetails struct {
	Seq      int64          `json:"seq"`
	Status   session.Status `json:"status"`
	Format   string         `json:"format"`
	ClientID string         `json:"client_message_id,omitzero"`
	Tokens   int            `json:"tokens"`
	Created  time.Time      `json:"created_at"`
}

func (a *API) readMessages(c Call) (*Reply, error) {
	query := c.parameters()
	ref := c.sessionRef(query)
	limit := query.number("limit", maxPage, 1, maxPage)
	wanted := session.Page{
		After: int64(query.number("after", 0, math.MinInt32, math.MaxInt32)),
		Limit: min(limit, query.number("last", limit, 1, maxPage)), Last: query.Has("last"), All: query.flag("all"),
	}
	if err := c.admit(query); err != nil {
		return nil, err
	}
	records, more, err := a.sessions.Read(c.Context(), ref, wanted)
	page := struct {
		Data    []jsontext.Value `json:"data"`
		Details []messageDetails `json:"details"`
		HasMore bool             `json:"has_more"`
		Next    int64            `json:"next,omitzero"`
	}{HasMore: more}
	for _, r := range records {
		page.Data = append(page.Data, r.Message)
		page.Details = append(page.Details, messageDetails{r.Seq, r.Status, r.Format, r.ClientID, r.Tokens, r.Created.UTC()})
	}
	if more && !wanted.Last {
		page.Next = records[len(records)-1].Seq
	}
	return jsonReply(page, err)
}

func (a *API) addMessages(c Call) (*Reply, error) {
	query := c.parameters()
	ref := c.sessionRef(query)
	format := formats.Named(cmp.Or(query.Get("format"), c.Format.Name()))
	if format == nil {
		query.refuse("the parameter format must be chat, responses or anthropic")
	}
	if err := c.admit(query); err != nil {
		return nil, err
	}
	body, err := c.ReadBody(0)
	if err != nil {
		return nil, err
	}
	messages, user, err := parseMessages(format, body)
	if ref.User != "" && user != "" && user != ref.User {
		err = &session.InputError{Code: "invalid_parameter", Message: "the parameter user and the body name different end users"}
	}
	added := 0
	if ref.User = cmp.Or(ref.User, user); err == nil {
		added, err = a.sessions.Add(c.Context(), ref, format, messages, c.Header.Get("Idempotency-Key"))
	}
	return jsonReply(struct {
		Added int `json:"added"`
	}{added}, err)
}

// parseMessages reads {"messages":[…]}, the {"data":[…]} that a read returns,
// a list of messages or a single one.
func parseMessages(format llm.Format, body []byte) (messages []llm.Message, user string, err error) {
	invalid := func(message string) ([]llm.Message, string, error) {
		return nil, "", &session.InputError{Code: "invalid_message", Message: message}
	}
	if !jsontext.Value(body).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return invalid("the body is not valid JSON")
	}
	list := gjson.ParseBytes(body)
	// A turn's request names its end user in the same ways.
	if req, err := format.Parse(body); err == nil {
		user = req.User
	}
	for _, name := range []string{"messages", "data"} {
		if member := list.Get(name); member.IsArray() {
			list = member
		}
	}
	for i, item := range list.Array() {
		message, err := format.ParseMessage([]byte(item.Raw))
		if err == nil && !item.Get("role").Exists() && !item.Get("type").Exists() {
			err = errors.New("it has no role")
		}
		if err != nil {
			return invalid(fmt.Sprintf("message %d cannot be read: %v", i+1, err))
		}
		if message.Role != llm.Assistant && (len(message.Parts) == 0 || message.Parts[0].Type == "content") {
			return invalid(fmt.Sprintf("the content of message %d must be a string or a list of parts", i+1))
		}
		messages = append(messages, message)
	}
	if len(messages) == 0 {
		return invalid(`the body must be {"messages":[…]}, with at least one`)
	}
	return messages, user, nil
}

func (a *API) clearSession(c Call) (*Reply, error) {
	query := c.parameters()
	ref := c.sessionRef(query)
	if err := c.admit(query); err != nil {
		return nil, err
	}
	return jsonReply(deletion{ID: ref.ID, Object: "session", Deleted: true}, a.sessions.Clear(c.Context(), ref))
}
