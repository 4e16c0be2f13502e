// Package responses is the wire format of OpenAI's Responses API. Each item of
// its input and output is one llm.Message.
package responses

import (
	"bytes"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Format implements llm.Format for POST /responses.
type Format struct{}

var _ llm.Format = Format{}

// Name implements llm.Format.
func (Format) Name() string { return "responses" }

// Parse implements llm.Format.
func (f Format) Parse(body []byte) (*llm.Request, error) {
	req, err := wire.ParseRequest(f, body, readMember)
	if err != nil {
		return nil, err
	}
	root := req.Source
	wire.Pass(req, !root.Get("input").Exists() && req.PreviousResponse == "", "shape")
	wire.PassSearch(req)
	for _, message := range req.Messages {
		if !message.TopLevel && message.Role == llm.System {
			readDirective(req, message.Source)
		}
	}
	req.WantsUsage = req.Stream
	req.Retained = !root.Get("store").IsFalse()
	reasons := root.Get("reasoning").IsSet() || wire.IsOpenAIReasoner(req.Model)
	req.SignedReasoning = req.SignedReasoning || reasons && !root.Get("reasoning").Get("effort").Is("none")
	return req, nil
}

func readMember(req *llm.Request, member rawjson.Value) bool {
	switch string(member.Name()) {
	case "input":
		readInput(req, member)
		return true
	case "instructions":
		wire.Pass(req, member.IsSet() && !member.IsString(), "shape")
		return member.IsString() && wire.ReadSystem(req, member, readPart)
	case "tools":
		return wire.ReadTools(req, member, func(tool rawjson.Value) string {
			readTool(req, tool)
			return tool.Get("name").Text()
		})
	case "store":
		return true
	case "previous_response_id":
		req.PreviousResponse = member.Text()
		wire.Pass(req, member.IsSet() && !member.IsString(), "shape")
		return true
	case "max_output_tokens":
		req.MaxOutput = member.Int()
	case "conversation":
		wire.Pass(req, member.IsSet(), "conversation")
	case "background", "background_options":
		wire.Pass(req, wire.IsOn(member), "background")
	case "prompt":
		wire.Pass(req, member.IsSet(), "prompt")
	case "text":
		wire.ReadOutputFormat(req, member.Get("format"))
	case "include":
		req.SignedReasoning = req.SignedReasoning || bytes.Contains(member.Raw(), []byte("reasoning.encrypted_content"))
	}
	return false
}

// userItem returns the item that a string input stands for.
func userItem(input rawjson.Value) []byte {
	return wire.Object(wire.String("role", "user"), wire.Raw("content", input.Raw()))
}

func readInput(req *llm.Request, input rawjson.Value) {
	if input.IsString() {
		item, _ := rawjson.Parse(userItem(input)) // valid, as input is
		req.Messages = append(wire.KeepSystem(req.Messages), readItem(item))
		return
	}
	fromCodex := req.Source.Get("client_metadata").IsSet()
	wire.ReadMessages(req, input, func(item rawjson.Value) llm.Message {
		wire.Pass(req, isReference(item), "item_reference")
		req.SignedReasoning = req.SignedReasoning || !item.Get("encrypted_content").IsEmpty()
		message := readItem(item)
		// Codex gives every item an id, and sends all that the id stands for.
		message.IgnoreID = message.IgnoreID || fromCodex && (message.Has(llm.Text) || message.Has(llm.ToolCall) || !item.Get("encrypted_content").IsEmpty())
		return message
	})
}

// readDirective reads the tools and the output format that an item of the input
// sets. They hold from there on, over the request's own.
func readDirective(req *llm.Request, item rawjson.Value) {
	tools := item.Get("tools")
	lists := []rawjson.Value{tools}
	if tools.IsObject() {
		lists = []rawjson.Value{tools.Get("add"), tools.Get("replace")}
	}
	for _, list := range lists {
		for tool := range list.All() {
			readTool(req, tool)
		}
	}
	if format := item.Get("text").Get("format"); format.IsSet() {
		req.OutputSchema = nil
		wire.ReadOutputFormat(req, format)
	}
}

// isReference reports whether an item only names one that the provider keeps.
func isReference(item rawjson.Value) bool {
	kind := item.Get("type")
	return kind.Is("item_reference") || !kind.IsSet() && !item.Get("role").IsSet() && item.Get("id").IsSet()
}

// readTool passes a request unless the tool, or all in its namespace, run in the client.
func readTool(req *llm.Request, tool rawjson.Value) {
	kind := tool.Get("type")
	wire.Pass(req, !kind.Is("function") && !kind.Is("custom") && !kind.Is("namespace"), "server_tool")
	wire.ReadStrictTool(req, tool, "parameters")
	for inner := range tool.Get("tools").All() {
		readTool(req, inner)
	}
}

// ParseMessage implements llm.Format.
func (Format) ParseMessage(raw []byte) (llm.Message, error) { return wire.ParseMessage(raw, readItem) }

func readItem(item rawjson.Value) llm.Message {
	message := llm.Message{Raw: item.Raw(), Source: item}
	switch kind := item.Get("type"); {
	case kind.Is("message") || !kind.IsSet() && !isReference(item):
		if message.Role = wire.ReadRole(item); message.Role == llm.Tool {
			message.Role = "" // not a role of this format
		}
		message.Parts = wire.ReadContent(item.Get("content"), readPart)
	case kind.Is("additional_tools") || kind.Is("configuration_update") || wire.ReadRole(item) == llm.System:
		message.Role, message.Parts = llm.System, []llm.Part{readWholeItem(item)}
	case bytes.HasSuffix(kind.Inner(), []byte("_output")):
		message.Role, message.Parts = llm.Tool, []llm.Part{readWholeItem(item)}
	default:
		message.Role, message.Parts = llm.Assistant, []llm.Part{readWholeItem(item)}
	}
	// A client's own item means the same under any id.
	message.IgnoreID = message.Role != llm.Assistant && len(message.Parts) > 0
	return message
}

// readWholeItem reads an item that is no message, as a single part.
func readWholeItem(item rawjson.Value) llm.Part {
	part := wire.OtherPart(item)
	switch part.Type {
	case "function_call", "custom_tool_call":
		part.CallID, part.ToolName = item.Get("call_id").Text(), item.Get("name").Text()
		return wire.WithLiteral(part, llm.ToolCall, item.Get(argumentsName(part.Type)))
	case "function_call_output", "custom_tool_call_output":
		return wire.AsToolResult(part, item.Get("call_id"), item.Get("output"), readPart)
	case "reasoning":
		part.Kind = llm.Reasoning
	}
	return part
}

// argumentsName is the member that holds the arguments of a call of that type.
func argumentsName(callType string) string {
	if callType == "custom_tool_call" {
		return "input"
	}
	return "arguments"
}

func readPart(object rawjson.Value) llm.Part {
	part := wire.OtherPart(object)
	switch part.Type {
	case "input_text", "output_text":
		return wire.WithLiteral(part, llm.Text, object.Get("text"))
	case "refusal":
		return wire.WithLiteral(part, llm.Refusal, object.Get("refusal"))
	case "input_image":
		return wire.WithLiteral(part, llm.Image, object.Get("image_url"))
	}
	return part
}
