package eval

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
)

var (
	columnRequest = table.Column{"request", "request_body", "body"}
	columnReply   = append(table.Column{"response_body"}, table.Answer...)
	columnPath    = table.Column{"url", "path", "endpoint"}
	columnTime    = table.Column{"time", "timestamp", "created_at"}
	columnTenant  = table.Column{"tenant", "api_key"}
	columnID      = table.Column{"id", "request_id"}
	columnModel   = table.Column{"model"}
	columnSystem  = table.Column{"system", "system_prompt"}
	columnUser    = table.Column{"user", "user_id"}

	// logColumns say something about a request, and are no part of it.
	logColumns      = []table.Column{columnReply, columnPath, columnTime, columnTenant}
	questionColumns = append([]table.Column{columnModel, columnSystem, columnUser}, logColumns...)

	wrappedShape  = &table.Shape{Required: []table.Column{columnRequest}, Optional: questionColumns}
	messagesShape = &table.Shape{Required: []table.Column{{"messages"}}, Optional: logColumns}
	inputShape    = &table.Shape{Required: []table.Column{columnModel, {"input"}}, Optional: logColumns}
	questionShape = &table.Shape{Required: []table.Column{table.Question}, Optional: questionColumns}
	logShapes     = []*table.Shape{wrappedShape, messagesShape, inputShape, questionShape}
)

// api is a chat API that can be replayed.
type api struct {
	path   string
	format llm.Format
}

var (
	chatAPI      = &api{"/chat/completions", chat.Format{}}
	responsesAPI = &api{"/responses", responses.Format{}}
	anthropicAPI = &api{"/messages", anthropic.Format{}}
)

// call is one row of a log.
type call struct {
	// api is nil for a call to any other API.
	api    *api
	body   []byte
	tenant string
	time   time.Time
	// reply is what the log holds: a JSON body, an event stream, a text, or nothing.
	reply string
}

func readCall(row table.Row, defaultModel string) (*call, error) {
	c := &call{tenant: row.Text(columnTenant), reply: row.Text(columnReply)}
	request, err := readRequest(row)
	if err != nil {
		return nil, err
	}
	// Batch output and some gateways wrap the body with its status.
	if wrapped := gjson.Get(c.reply, "body"); wrapped.IsObject() {
		c.reply = wrapped.Raw
	}
	model := cmp.Or(request.Get("model").Str, row.Text(columnModel), defaultModel)
	c.api = apiOf(row.Text(columnPath), model, request, c.reply)
	c.body = requestBody(request, model, row.Shape != wrappedShape)
	return c, nil
}

func readRequest(row table.Row) (gjson.Result, error) {
	switch text := row.Text(columnRequest); {
	case row.Shape == questionShape:
		return questionRequest(row, row.Text(table.Question))
	case row.Shape != wrappedShape && row.JSON == nil:
		return gjson.Result{}, row.Errorf(`a table needs the column "text", or each whole JSON body in a column "request"`)
	case row.Shape != wrappedShape:
		return gjson.ParseBytes(row.JSON), nil
	case text[0] != '{':
		return questionRequest(row, text)
	case !gjson.Valid(text):
		return gjson.Result{}, row.Errorf("the request is not valid JSON; it may have been cut short")
	default:
		return gjson.Parse(text), nil
	}
}

func questionRequest(row table.Row, question string) (gjson.Result, error) {
	type message struct {
		Role    llm.Role `json:"role"`
		Content string   `json:"content"`
	}
	request := struct {
		Messages []message `json:"messages"`
		User     string    `json:"user,omitzero"`
	}{User: row.Text(columnUser)}
	if system := row.Text(columnSystem); system != "" {
		request.Messages = append(request.Messages, message{llm.System, system})
	}
	request.Messages = append(request.Messages, message{llm.User, question})
	body, err := json.Marshal(request)
	if err != nil {
		return gjson.Result{}, row.Errorf("the text is not valid Unicode")
	}
	return gjson.ParseBytes(body), nil
}

// requestBody returns the request unstreamed, and with a model. Where the log's
// own fields stand among the request's, they are left out: an id or a time
// would keep every request from every other.
func requestBody(request gjson.Result, model string, mixed bool) []byte {
	members := []string{`"model":` + string(gjson.AppendJSONString(nil, model))}
	for name, value := range request.ForEach {
		ofLog := func(c table.Column) bool { return c.Has(name.Str) }
		if name.Str == "model" || name.Str == "stream" || name.Str == "stream_options" ||
			(mixed && (ofLog(columnID) || slices.ContainsFunc(logColumns, ofLog))) {
			continue
		}
		members = append(members, name.Raw+":"+value.Raw)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// apiOf trusts a logged path, and otherwise goes by the fields that only one API has.
func apiOf(url, model string, request gjson.Result, reply string) *api {
	path, _, _ := strings.Cut(url, "?")
	for _, known := range []*api{chatAPI, responsesAPI, anthropicAPI} {
		if strings.HasSuffix(path, known.path) {
			return known
		}
	}
	switch {
	case request.Get("input").Exists() && path == "" && !strings.Contains(model, "embed"):
		return responsesAPI
	case !request.Get("messages").Exists():
		return nil
	case request.Get("system").Exists() || gjson.Get(reply, "type").Str == "message" || strings.HasPrefix(reply, "event: message_start"):
		return anthropicAPI
	}
	return chatAPI
}

// parseTime returns the zero time for an empty text. It takes no form that
// could be read two ways, such as 01/02/2026.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		// Seconds to nanoseconds: only one unit gives a year from 2001 to 2286.
		for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
			if seconds := number / perSecond; seconds >= 1e9 && seconds < 1e10 {
				return time.UnixMilli(int64(seconds * 1000)), nil
			}
		}
	}
	iso := strings.NewReplacer("/", "-", "T", " ").Replace(strings.TrimSuffix(text, " UTC"))
	for _, clock := range []string{" 15:04:05", " 15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", ""} {
			if t, err := time.Parse("2006-1-2"+clock+zone, iso); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("the time must start with its year, as in 2026-03-31T09:30:00Z, or be Unix time")
}
