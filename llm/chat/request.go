// Package chat is the wire format of OpenAI's Chat Completions API, and of the
// many servers that imitate it.
package chat

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Format implements llm.Format for POST /chat/completions.
type Format struct{}

var _ llm.Format = Format{}

// Name implements llm.Format.
func (Format) Name() string { return "chat" }

// Parse implements llm.Format.
func (f Format) Parse(body []byte) (*llm.Request, error) {
	req, err := wire.ParseRequest(f, body, readMember)
	if err != nil {
		return nil, err
	}
	wire.Pass(req, !req.Source.Get("messages").Exists(), "shape")
	wire.PassSearch(req)
	req.WantsUsage = req.WantsUsage && req.Stream
	req.SignedReasoning = req.SignedReasoning || strings.Contains(req.Model, "gemini") ||
		strings.Contains(req.Model, "claude") && claudeThinks(req)
	return req, nil
}

// claudeThinks reads the ways in which gateways turn Anthropic's thinking on.
func claudeThinks(req *llm.Request) bool {
	root := req.Source
	return wire.ClaudeThinks(req.Model, root.Get("thinking")) || root.Get("reasoning").IsSet() || root.Get("reasoning_effort").IsSet()
}

func readMember(req *llm.Request, member rawjson.Value) bool {
	switch string(member.Name()) {
	case "messages":
		wire.ReadMessages(req, member, readMessage)
		req.SignedReasoning = hasSignature(member)
		return true
	case "tools":
		return readTools(req, member)
	case "store":
		wire.Pass(req, wire.IsOn(member), "store")
		return true
	case "stream_options":
		req.WantsUsage = member.Get("include_usage").IsTrue()
	case "max_tokens", "max_completion_tokens":
		req.MaxOutput = max(req.MaxOutput, member.Int())
	case "n":
		n, _ := member.Float()
		wire.Pass(req, member.IsSet() && n != 1, "n")
	case "audio":
		wire.Pass(req, member.IsSet(), "audio")
	case "modalities":
		for modality := range member.All() {
			wire.Pass(req, modality.Text() == "audio", "audio")
		}
	case "response_format":
		wire.ReadOutputFormat(req, member)
	case "json_schema", "grammar", "structured_outputs", "guided_json", "guided_regex", "guided_choice", "guided_grammar":
		readConstraint(req, member)
	}
	return false
}

// readConstraint reads the members with which llama.cpp and vLLM constrain the output.
func readConstraint(req *llm.Request, member rawjson.Value) {
	req.Structured = req.Structured || !member.IsEmpty()
	switch name := string(member.Name()); {
	case member.IsEmpty():
	case name == "json_schema" || name == "guided_json":
		wire.DemandJSON(req, member)
	case member.Get("json").IsSet() || member.Get("json_object").IsTrue():
		wire.DemandJSON(req, member.Get("json"))
	}
}

func readTools(req *llm.Request, list rawjson.Value) bool {
	return wire.ReadTools(req, list, func(tool rawjson.Value) string {
		kind := tool.Get("type")
		wire.Pass(req, kind.IsSet() && !kind.Is("function") && !kind.Is("custom"), "server_tool")
		wire.ReadStrictTool(req, tool.Get("function"), "parameters")
		return calledTool(tool).Get("name").Text()
	})
}

// calledTool returns the member of a tool or a call that names the tool.
func calledTool(object rawjson.Value) rawjson.Value {
	if object.Get("type").Is("custom") {
		return object.Get("custom")
	}
	return object.Get("function")
}

// hasSignature finds Gemini's signatures, and those that gateways pass on.
func hasSignature(messages rawjson.Value) bool {
	return messages.Contains("thought_signature", "signature", "extra_content", "reasoning_details", "thinking_blocks")
}

// ParseMessage implements llm.Format.
func (Format) ParseMessage(raw []byte) (llm.Message, error) {
	return wire.ParseMessage(raw, readMessage)
}

// reasoningMembers are the names under which vendors put reasoning in a message.
var reasoningMembers = []string{"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"}

func readMessage(object rawjson.Value) llm.Message {
	message := llm.Message{Role: wire.ReadRole(object), Raw: object.Raw(), Source: object}
	content := object.Get("content")
	if message.Role == llm.Tool {
		id := object.Get("tool_call_id")
		if !id.IsSet() { // the older function messages pair by name
			id = object.Get("name")
		}
		message.Parts = []llm.Part{wire.AsToolResult(llm.Part{Type: "tool", Raw: content.Raw()}, id, content, readPart)}
		return message
	}
	message.Parts = wire.ReadContent(content, readPart)
	if message.Role == llm.Assistant {
		for member := range object.All() {
			message.Parts = appendMemberParts(message.Parts, member)
		}
	}
	return message
}

// appendMemberParts adds what an assistant's message holds outside its content.
// But for tool calls, such a part has its member's name as its Type.
func appendMemberParts(parts []llm.Part, member rawjson.Value) []llm.Part {
	name := member.Name()
	switch {
	case member.IsEmpty():
	case string(name) == "tool_calls" && !wire.IsList(member):
		return append(parts, llm.Part{Type: "tool_calls", Raw: member.Raw()})
	case string(name) == "tool_calls":
		for call := range member.All() {
			parts = append(parts, readCall(call))
		}
	case string(name) == "function_call":
		part := withCallee(llm.Part{Type: "function_call", Raw: member.Raw()}, member)
		part.CallID = part.ToolName
		return append(parts, part)
	case string(name) == "refusal":
		return append(parts, wire.WithLiteral(llm.Part{Type: "refusal", Raw: member.Raw()}, llm.Refusal, member))
	case string(name) == "audio":
		return append(parts, llm.Part{Type: "audio", Raw: member.Raw()})
	case slices.Contains(reasoningMembers, string(name)):
		return append(parts, llm.Part{Kind: llm.Reasoning, Type: string(name), Raw: member.Raw()})
	}
	return parts
}

func readCall(call rawjson.Value) llm.Part {
	part := withCallee(wire.OtherPart(call), calledTool(call))
	part.CallID = call.Get("id").Text()
	return part
}

func withCallee(part llm.Part, callee rawjson.Value) llm.Part {
	arguments := callee.Get("arguments")
	if !arguments.Exists() {
		arguments = callee.Get("input")
	}
	part.Kind, part.ToolName, part.Literal = llm.ToolCall, callee.Get("name").Text(), arguments.Raw()
	if !arguments.IsString() { // some servers send an object
		part.Literal = wire.Quote(string(arguments.Raw()))
	}
	return part
}

func readPart(object rawjson.Value) llm.Part {
	part := wire.OtherPart(object)
	switch part.Type {
	case "text":
		return wire.WithLiteral(part, llm.Text, object.Get("text"))
	case "refusal":
		return wire.WithLiteral(part, llm.Refusal, object.Get("refusal"))
	case "image_url":
		image := object.Get("image_url")
		if image.IsObject() {
			image = image.Get("url")
		}
		return wire.WithLiteral(part, llm.Image, image)
	case "thinking": // Mistral
		part.Kind = llm.Reasoning
	}
	return part
}
