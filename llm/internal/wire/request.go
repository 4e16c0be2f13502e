package wire

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Pass marks a request uncacheable, if when holds. The first reason stays.
func Pass(req *llm.Request, when bool, reason string) {
	if when && req.Uncacheable == "" {
		req.Uncacheable = reason
	}
}

// Parsing takes memory for each JSON value, so a request with very many values
// for its size is passed unread. The densest real request is a batch
// of tokens to embed: up to 300,000, of about five bytes each.
const (
	maxValues        = 1 << 19
	spareValues      = 1024
	minBytesPerValue = 3
)

// IsList reports whether a value is an array that could hold messages, parts or
// tools. A long one of tiny elements cannot, and its view would be huge.
func IsList(v rawjson.Value) bool {
	const spareElements, minElementBytes = 64, 20
	return v.IsArray() && v.Len() <= spareElements+len(v.Raw())/minElementBytes
}

// ParseRequest reads a request. It shows each top-level member to own, which
// reports whether the member is accounted for outside Fields.
func ParseRequest(format llm.Format, body []byte, own func(*llm.Request, rawjson.Value) bool) (*llm.Request, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF")) // a file that Windows saved
	root, err := rawjson.ParseAtMost(body, min(spareValues+len(body)/minBytesPerValue, maxValues))
	if err != nil && !errors.Is(err, rawjson.ErrTooLarge) {
		return nil, &llm.SyntaxError{Reason: err.Error()}
	}
	req := &llm.Request{Format: format, Body: body, Source: root}
	Pass(req, err != nil, "size")
	Pass(req, !root.IsObject(), "shape")
	if !root.IsObject() {
		return req, nil
	}
	Pass(req, root.HasAmbiguousNames(), "names")
	namesUser := false
	for member := range root.All() {
		switch {
		case own(req, member):
		case isIdentity(member):
			namesUser = true
		case !readCommon(req, member):
			Pass(req, isVariantOfKnownName(member.Name()), "names")
			req.Fields = append(req.Fields, Copy(member))
		}
	}
	slices.SortStableFunc(req.Fields, func(a, b llm.Field) int { return cmp.Compare(a.Name, b.Name) })
	if namesUser {
		readIdentity(req, root)
	}
	req.Linked = slices.ContainsFunc(req.Messages, llm.Message.Linked)
	// Decoding turns every invalid character into U+FFFD, so different texts
	// could get the same key.
	question, _ := req.Question()
	Pass(req, root.HasLoneSurrogate() || !utf8.Valid(question.Literal) || !utf8.ValidString(req.Identity), "encoding")
	return req, nil
}

// readCommon reads what all formats share, and reports whether the member
// cannot change the answer.
func readCommon(req *llm.Request, member rawjson.Value) bool {
	switch string(member.Name()) {
	case "model":
		req.Model = member.Text()
	case "temperature":
		temperature, isNumber := member.Float()
		Pass(req, temperature > 1 || member.IsSet() && !isNumber, "temperature")
		req.Greedy = isNumber && temperature == 0
	case "moderation":
		Pass(req, member.IsSet(), "moderation")
	case "stream":
		req.Stream = member.IsTrue()
		Pass(req, member.IsSet() && !member.IsTrue() && !member.IsFalse(), "shape")
		return true
	case "prompt_cache_options":
		req.HasMarkers = req.HasMarkers || member.IsSet()
		Pass(req, IsOn(member.Get("prewarm")) || member.Get("comparison_response_id").IsSet(), "prewarm")
		return true
	case "cache_control":
		req.HasMarkers = req.HasMarkers || member.IsSet()
		return true
	case "stream_options", "service_tier", "prediction", "prompt_cache_retention", "client_metadata":
		return true
	}
	return false
}

// IsOn reports whether a switch is set to anything but false.
func IsOn(v rawjson.Value) bool { return v.IsSet() && !v.IsFalse() }

// knownNames are the top-level names that decide how a request is handled,
// without their underscores.
var knownNames = strings.Fields(`model messages input system instructions tools stream streamoptions
	temperature n store user safetyidentifier metadata promptcachekey promptcacheoptions moderation audio
	modalities websearchoptions responseformat text previousresponseid conversation background prompt
	maxtokens thinking thread container mcpservers outputconfig dimensions encodingformat`)

// isVariantOfKnownName finds names such as "Stream", which a lenient provider
// would obey while Reprise did not.
func isVariantOfKnownName(name []byte) bool {
	if !slices.ContainsFunc(name, func(c byte) bool { return c == '-' || 'A' <= c && c <= 'Z' }) {
		return false
	}
	folded := bytes.ReplaceAll(bytes.ReplaceAll(bytes.ToLower(name), []byte("_"), nil), []byte("-"), nil)
	return slices.Contains(knownNames, string(folded))
}

// HasMarkers reports whether a value steers the provider's prompt cache.
func HasMarkers(v rawjson.Value) bool { return v.Contains("cache_control", "prompt_cache_breakpoint") }

// ReadTools reads a list of tools, and reports whether it is one and has any.
func ReadTools(req *llm.Request, list rawjson.Value, name func(tool rawjson.Value) string) bool {
	req.Tools = nil
	if !IsList(list) || list.IsEmpty() {
		Pass(req, !list.IsEmpty(), "shape")
		return false
	}
	req.Tools = make([]llm.ToolDefinition, 0, list.Len())
	for tool := range list.All() {
		Pass(req, !tool.IsObject(), "shape")
		Pass(req, tool.HasAmbiguousNames(), "names")
		req.Tools = append(req.Tools, llm.ToolDefinition{Name: name(tool), Raw: tool.Raw(), Source: tool})
	}
	req.HasMarkers = req.HasMarkers || HasMarkers(list)
	return true
}

// ReadMessages reads a list of messages in the place of any read before, and
// keeps a top-level system prompt first.
func ReadMessages(req *llm.Request, list rawjson.Value, read func(rawjson.Value) llm.Message) {
	system := KeepSystem(req.Messages)
	if !IsList(list) {
		req.Messages = system
		Pass(req, true, "shape")
		return
	}
	req.Messages = append(make([]llm.Message, 0, list.Len()+1), system...)
	for object := range list.All() {
		message := read(object)
		Pass(req, message.Role == "", "shape")
		Pass(req, object.HasAmbiguousNames(), "names")
		checkContent(req, object.Get("content"))
		req.Messages = append(req.Messages, message)
	}
	req.HasMarkers = req.HasMarkers || HasMarkers(list)
}

// KeepSystem drops all messages but a top-level system prompt.
func KeepSystem(messages []llm.Message) []llm.Message {
	return slices.DeleteFunc(messages, func(m llm.Message) bool { return !m.TopLevel })
}

// ReadSystem reads a top-level system prompt, and reports whether there is one.
func ReadSystem(req *llm.Request, content rawjson.Value, read PartReader) bool {
	if content.IsEmpty() {
		return false
	}
	checkContent(req, content)
	system := llm.Message{Role: llm.System, Parts: ReadContent(content, read), Raw: content.Raw(), TopLevel: true, Source: content}
	if len(req.Messages) > 0 && req.Messages[0].TopLevel {
		req.Messages[0] = system
	} else {
		req.Messages = slices.Insert(req.Messages, 0, system)
	}
	req.HasMarkers = req.HasMarkers || HasMarkers(content)
	return true
}

func checkContent(req *llm.Request, content rawjson.Value) {
	Pass(req, content.IsSet() && !content.IsString() && !IsList(content), "shape")
	for part := range content.All() {
		Pass(req, part.HasAmbiguousNames(), "names")
	}
}
