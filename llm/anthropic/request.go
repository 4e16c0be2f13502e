// Package anthropic is the wire format of Anthropic's Messages API.
package anthropic

import (
	"bytes"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Format implements llm.Format for POST /messages.
type Format struct{}

var _ llm.Format = Format{}

// Name implements llm.Format.
func (Format) Name() string { return "anthropic" }

// Parse implements llm.Format.
func (f Format) Parse(body []byte) (*llm.Request, error) {
	req, err := wire.ParseRequest(f, body, readMember)
	if err != nil {
		return nil, err
	}
	wire.Pass(req, !req.Source.Get("messages").Exists(), "shape")
	wire.PassSearch(req)
	req.WantsUsage = req.Stream
	req.SignedReasoning = wire.ClaudeThinks(req.Model, req.Source.Get("thinking")) || wire.HasReasoning(req.Messages)
	return req, nil
}

func readMember(req *llm.Request, member rawjson.Value) bool {
	switch string(member.Name()) {
	case "messages":
		wire.ReadMessages(req, member, func(message rawjson.Value) llm.Message {
			for block := range message.Get("content").All() {
				if block.Get("type").Is("tool_addition") {
					readTool(req, block.Get("tool").Get("definition"))
				}
			}
			return readMessage(message)
		})
		return true
	case "system":
		return wire.ReadSystem(req, member, readPart)
	case "tools":
		return wire.ReadTools(req, member, func(tool rawjson.Value) string {
			readTool(req, tool)
			return tool.Get("name").Text()
		})
	case "max_tokens":
		req.MaxOutput = member.Int()
		wire.Pass(req, member.IsSet() && req.MaxOutput == 0, "prewarm")
	case "container":
		wire.Pass(req, member.IsSet(), "container")
	case "thread": // the provider keeps the conversation under the reply's id
		wire.Pass(req, member.IsSet(), "thread")
	case "fallback_credit_token":
		wire.Pass(req, member.IsSet(), "credit_token")
	case "mcp_servers":
		wire.Pass(req, !member.IsEmpty(), "server_tool")
	case "output_config":
		wire.ReadOutputFormat(req, member.Get("format"))
	case "output_format":
		wire.ReadOutputFormat(req, member)
	}
	return false
}

func readTool(req *llm.Request, tool rawjson.Value) {
	wire.Pass(req, !runsInClient(tool), "server_tool")
	wire.ReadStrictTool(req, tool, "input_schema")
}

// clientTools are the tools that Anthropic defines and the client runs. Their
// types end in a date.
var clientTools = []string{"bash_", "text_editor_", "memory_", "computer_"}

func runsInClient(tool rawjson.Value) bool {
	kind := tool.Get("type")
	return !kind.IsSet() || kind.Is("custom") || slices.ContainsFunc(clientTools, func(prefix string) bool {
		return bytes.HasPrefix(kind.Inner(), []byte(prefix+"2"))
	})
}

// ParseMessage implements llm.Format.
func (Format) ParseMessage(raw []byte) (llm.Message, error) {
	return wire.ParseMessage(raw, readMessage)
}

func readMessage(object rawjson.Value) llm.Message {
	message := llm.Message{Role: wire.ReadRole(object), Parts: wire.ReadContent(object.Get("content"), readPart), Raw: object.Raw(), Source: object}
	onlyResults := len(message.Parts) > 0 && !slices.ContainsFunc(message.Parts, func(p llm.Part) bool { return p.Kind != llm.ToolResult })
	switch {
	case message.Role == llm.Tool:
		message.Role = "" // not a role of this format
	case message.Role == llm.User && onlyResults:
		message.Role = llm.Tool
	}
	return message
}

func readPart(block rawjson.Value) llm.Part {
	part := wire.OtherPart(block)
	switch part.Type {
	case "text":
		return wire.WithLiteral(part, llm.Text, block.Get("text"))
	case "image":
		return readImage(part, block.Get("source"))
	case "tool_use":
		part.Kind, part.CallID, part.ToolName = llm.ToolCall, block.Get("id").Text(), block.Get("name").Text()
		part.Literal = wire.Quote(string(block.Get("input").Raw()))
	case "tool_result":
		return wire.AsToolResult(part, block.Get("tool_use_id"), block.Get("content"), readPart)
	case "thinking", "redacted_thinking":
		part.Kind = llm.Reasoning
	}
	return part
}

func readImage(part llm.Part, source rawjson.Value) llm.Part {
	if !source.Get("type").Is("base64") {
		return wire.WithLiteral(part, llm.Image, source.Get("url"))
	}
	part.Kind = llm.Image
	part.Literal = slices.Concat([]byte(`"data:`), source.Get("media_type").Inner(), []byte(";base64,"), source.Get("data").Inner(), []byte(`"`))
	return part
}
