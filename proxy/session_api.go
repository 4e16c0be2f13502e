package proxy

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session"
)

// Formats are the chat APIs that a Proxy serves.
var Formats = []llm.Format{chat.Format{}, responses.Format{}, anthropic.Format{}}

const maxPage = 1000

func (p *Proxy) handleSessions() {
	p.handleOwn("GET /reprise/v1/sessions", (*exchange).listSessions)
	p.handleOwn("GET /reprise/v1/sessions/{id}/messages", (*exchange).readMessages)
	p.handleOwn("POST /reprise/v1/sessions/{id}/messages", (*exchange).addMessages)
	p.handleOwn("DELETE /reprise/v1/sessions/{id}/messages", (*exchange).clearSession)
}

// parameters reads a query, and keeps the first thing that was wrong with it.
type parameters struct {
	url.Values
	err error
}

func (x *exchange) parameters() *parameters {
	values, err := url.ParseQuery(x.r.URL.RawQuery)
	if err != nil {
		// A user that is silently dropped would name someone else's session.
		err = &session.InputError{Code: "invalid_parameter", Message: "the query is not URL-encoded"}
	}
	return &parameters{values, err}
}

func (p *parameters) refuse(message string) {
	p.err = cmp.Or(p.err, error(&session.InputError{Code: "invalid_parameter", Message: message}))
}

func (p *parameters) number(name string, otherwise, least, most int) int {
	if !p.Has(name) {
		return otherwise
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < least || n > most {
		p.refuse(fmt.Sprintf("the parameter %s must be a whole number from %d to %d", name, least, most))
	}
	return n
}

func (p *parameters) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(p.Get(name), "false"))
	if err != nil {
		p.refuse("the parameter " + name + " must be true or false")
	}
	return on
}

// admit answers the request itself if its parameters are wrong or its
// credential is not known to work.
func (x *exchange) admit(query *parameters) bool {
	if query.err != nil {
		x.failSession(query.err)
		return false
	}
	// The check may ask the provider, for whom these are not meant.
	rest := x.r.URL.Query()
	for _, name := range []string{"user", "limit", "last", "after", "all", "format", "order", "stream"} {
		rest.Del(name)
	}
	x.r = x.r.Clone(x.r.Context())
	x.r.URL.RawQuery = rest.Encode()
	x.w.Header().Set("Cache-Control", "no-store")
	return x.authorise()
}

func (x *exchange) sessionRef(query *parameters) session.Ref {
	ref := session.Ref{Owner: session.Owner{Tenant: x.Tenant, User: query.Get("user")}, ID: x.r.PathValue("id")}
	query.err = cmp.Or(query.err, session.CheckID(ref.ID))
	return ref
}

// replyUnless answers with value, or with the session store's error.
func (x *exchange) replyUnless(err error, value any) {
	var body []byte
	if err == nil {
		// Stored messages are as lax as the requests that brought them.
		body, err = json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	if err != nil {
		x.failSession(err)
		return
	}
	x.reply(http.StatusOK, jsonType, body)
}

type sessionInfo struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

func (x *exchange) listSessions() {
	query := x.parameters()
	limit := query.number("limit", maxPage, 1, maxPage)
	if !x.admit(query) {
		return
	}
	sessions, more, err := x.Sessions.List(x.r.Context(), session.Owner{Tenant: x.Tenant, User: query.Get("user")}, query.Get("after"), limit)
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
	x.replyUnless(err, page)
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

func (x *exchange) readMessages() {
	query := x.parameters()
	ref := x.sessionRef(query)
	limit := query.number("limit", maxPage, 1, maxPage)
	wanted := session.Page{
		After: int64(query.number("after", 0, math.MinInt32, math.MaxInt32)),
		Limit: min(limit, query.number("last", limit, 1, maxPage)), Last: query.Has("last"), All: query.flag("all"),
	}
	if !x.admit(query) {
		return
	}
	records, more, err := x.Sessions.Read(x.r.Context(), ref, wanted)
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
	x.replyUnless(err, page)
}

func (x *exchange) addMessages() {
	query := x.parameters()
	ref, format := x.sessionRef(query), x.messageFormat(query)
	if !x.admit(query) || !x.readBody() {
		return
	}
	messages, user, err := parseMessages(format, x.body.bytes)
	if ref.User != "" && user != "" && user != ref.User {
		err = &session.InputError{Code: "invalid_parameter", Message: "the parameter user and the body name different end users"}
	}
	added := 0
	if ref.User = cmp.Or(ref.User, user); err == nil {
		added, err = x.Sessions.Add(x.r.Context(), ref, format, messages, x.idempotencyKey())
	}
	x.replyUnless(err, struct {
		Added int `json:"added"`
	}{added})
}

func (x *exchange) messageFormat(query *parameters) llm.Format {
	for _, format := range Formats {
		if format.Name() == cmp.Or(query.Get("format"), x.format.Name()) {
			return format
		}
	}
	query.refuse("the parameter format must be chat, responses or anthropic")
	return nil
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

func (x *exchange) clearSession() {
	query := x.parameters()
	if ref := x.sessionRef(query); x.admit(query) {
		x.replyUnless(x.Sessions.Clear(x.r.Context(), ref), deletion{ID: ref.ID, Object: "session", Deleted: true})
	}
}

type deletion struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Deleted bool   `json:"deleted"`
}
