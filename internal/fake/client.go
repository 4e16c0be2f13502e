package fake

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

var endpoints = map[string]string{
	Chat: "/chat/completions", Responses: "/responses", Anthropic: "/messages",
	Embeddings: "/embeddings", Models: "/models",
}

// Path returns an API's path, starting with /v1.
func Path(api string) string { return "/v1" + endpoints[api] }

// Body returns a request for an API. Turns alternate between the user, who
// is first, and the assistant; for Embeddings they are the inputs. An empty
// system prompt is left out.
func Body(api, model string, stream bool, system string, turns ...string) []byte {
	members := `"model":` + quote(model)
	if stream {
		members += `,"stream":true`
	}
	var list []string
	switch {
	case system == "":
	case api == Chat:
		list = append(list, `{"role":"system","content":`+quote(system)+"}")
	case api == Responses:
		members += `,"instructions":` + quote(system)
	case api == Anthropic:
		members += `,"system":` + quote(system)
	}
	for i, turn := range turns {
		if api == Embeddings {
			list = append(list, quote(turn))
		} else {
			list = append(list, fmt.Sprintf(`{"role":%q,"content":%s}`, [2]string{"user", "assistant"}[i%2], quote(turn)))
		}
	}
	name := "messages"
	switch api {
	case Responses, Embeddings:
		name = "input"
	case Anthropic:
		members += `,"max_tokens":1024`
	}
	return fmt.Appendf(nil, `{%s,%q:[%s]}`, members, name, strings.Join(list, ","))
}

// ReadText returns the answer's text from a reply, plain or streamed. An
// error reply and a stream that does not reach its end are errors.
func ReadText(api string, body []byte) (string, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return readStream(api, string(body))
	}
	reply := gjson.ParseBytes(body)
	parts := reply.Get(map[string]string{
		Chat:      `choices.#.message.content`,
		Responses: `output.#.content|@flatten|#(type=="output_text")#.text`,
		Anthropic: `content.#(type=="text")#.text`,
	}[api])
	if !gjson.ValidBytes(body) || reply.Get("error").IsObject() || !parts.IsArray() {
		return "", fmt.Errorf("not an answer: %.300s", body)
	}
	var text strings.Builder
	for _, part := range parts.Array() {
		text.WriteString(part.Str)
	}
	return text.String(), nil
}

func readStream(api, stream string) (string, error) {
	var text strings.Builder
	finished, complete := false, false
	for _, data := range eventData(stream) {
		event := gjson.Parse(data)
		kind := event.Get("type").Str
		switch {
		case data == "[DONE]":
			complete = complete || finished
		case !gjson.Valid(data) || event.Get("error").Exists() || kind == "error":
			return text.String(), fmt.Errorf("bad event: %.300s", data)
		case api == Chat:
			text.WriteString(event.Get("choices.0.delta.content").Str)
			finished = finished || event.Get("choices.0.finish_reason").Str != ""
		case kind == "response.output_text.delta":
			text.WriteString(event.Get("delta").Str)
		case kind == "content_block_delta":
			text.WriteString(event.Get("delta.text").Str)
		case kind == "response.completed" || kind == "response.incomplete" || kind == "message_stop":
			complete = true
		}
	}
	if !complete {
		return text.String(), errors.New("the stream is not complete")
	}
	return text.String(), nil
}

// eventData returns the data of each event that a blank line has ended.
func eventData(stream string) []string {
	var events, lines []string
	for line := range strings.Lines(stream) {
		line = strings.TrimRight(line, "\r\n")
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			lines = append(lines, strings.TrimPrefix(data, " "))
		} else if line == "" && lines != nil {
			events, lines = append(events, strings.Join(lines, "\n")), nil
		}
	}
	return events
}
