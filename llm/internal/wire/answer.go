package wire

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// These errors quote nothing that a provider sent, since that may hold a prompt.
var (
	ErrProvider = errors.New("the provider reported an error")
	ErrNoAnswer = errors.New("the reply is not an answer in this format")
	ErrBadEvent = errors.New("the stream has an event that cannot be understood")
)

// ParseReply indexes a reply, and refuses one that reports an error.
func ParseReply(body []byte) (rawjson.Value, error) {
	root, err := rawjson.Parse(body)
	switch {
	case err != nil:
		return root, fmt.Errorf("read reply: %w", err)
	case reportsError(root):
		return root, ErrProvider
	case !root.IsObject():
		return root, ErrNoAnswer
	}
	return root, nil
}

func reportsError(v rawjson.Value) bool {
	if v.IsArray() { // Gemini wraps its errors in a list
		v = v.First()
	}
	return !v.Get("error").IsEmpty() || v.Get("type").Is("error") || v.Get("object").Is("error")
}

// Refuse marks an answer unstorable, if when holds. The first reason stays.
func Refuse(answer *llm.Answer, when bool, reason string) {
	if when && answer.Unstorable == "" {
		answer.Unstorable = reason
	}
}

// AddMessage adds a message to an answer, without the invalid UTF-8 for which
// a provider would refuse it.
func AddMessage(answer *llm.Answer, format llm.Format, raw []byte) error {
	message, err := format.ParseMessage(bytes.ToValidUTF8(raw, []byte("\uFFFD")))
	if err != nil {
		return ErrNoAnswer
	}
	answer.Messages = append(answer.Messages, message)
	return nil
}

// Summarize fills in what follows from an answer's messages.
func Summarize(answer *llm.Answer) {
	var text strings.Builder
	callsOrRefuses := false
	for _, message := range answer.Messages {
		if text.Len() > 0 && message.Has(llm.Text) {
			text.WriteString("\n\n")
		}
		for _, part := range message.Parts {
			switch part.Kind {
			case llm.Text: // citations cut sentences into parts, so nothing goes between
				text.WriteString(part.Text())
			case llm.Refusal:
				callsOrRefuses = true
			case llm.ToolCall:
				callsOrRefuses = true
				Refuse(answer, !hasWholeArguments(part), "arguments")
			}
		}
	}
	answer.Text = text.String()
	answer.ExactOnly = answer.ExactOnly || callsOrRefuses
	Refuse(answer, !callsOrRefuses && strings.TrimSpace(answer.Text) == "", "empty")
}

// hasWholeArguments keeps out calls that a client would fail on at every retry.
func hasWholeArguments(call llm.Part) bool {
	arguments := call.Text()
	if arguments == "" || strings.HasPrefix(call.Type, "custom") {
		return call.ToolName != ""
	}
	_, err := rawjson.Parse([]byte(arguments))
	return err == nil && call.ToolName != ""
}

// NewID returns prefix followed by 26 random letters and digits.
func NewID(prefix string) string { return prefix + rand.Text() }

// OpenAIError returns an error body in the shape of OpenAI's APIs.
func OpenAIError(status int, code, message string) []byte {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return Object(Raw("error", Object(String("message", message), String("type", kind), JSON("param", "null"), String("code", code))))
}

// Source returns the index of a request's body. It is absent without one.
func Source(req *llm.Request) (root rawjson.Value) {
	if req != nil {
		root, _ = req.Source.For(req.Body)
	}
	return root
}

// Asked returns the value that the client gave a top-level member, or fallback.
func Asked(req *llm.Request, name, fallback string) []byte {
	if value := Source(req).Get(name); value.IsSet() {
		return value.Raw()
	}
	return []byte(fallback)
}
