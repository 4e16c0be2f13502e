package llm

import (
	"slices"
	"strings"
)

// Directs reports whether the message may govern later turns, so that a trim
// must keep it. That holds for system messages, which include changes to the
// tools and the configuration, and for whatever is not known to be conversation.
func (m Message) Directs() bool {
	if m.Role != System {
		return m.Role == "" || slices.ContainsFunc(m.Parts, isUnknown)
	}
	// Anthropic shows such a text for one turn only.
	source, _ := m.Source.For(m.Raw)
	return !source.Get("clear_at").Is("next_user_message") || m.Has(Other)
}

// conversationTypes are the types of Other parts that hold only what was said
// or done: attachments, and the calls and results of providers' own tools.
var conversationTypes = strings.Fields(`
	audio input_audio audio_url video video_url image input_image file input_file document search_result
	server_tool_use web_search_tool_result web_fetch_tool_result code_execution_tool_result
	bash_code_execution_tool_result text_editor_code_execution_tool_result mcp_tool_use mcp_tool_result
	web_search_call file_search_call code_interpreter_call image_generation_call mcp_call
	computer_call computer_call_output local_shell_call local_shell_call_output shell_call shell_call_output
	apply_patch_call apply_patch_call_output`)

func isUnknown(p Part) bool {
	return p.Kind == Other && !slices.Contains(conversationTypes, p.Type) || slices.ContainsFunc(p.Attached, isUnknown)
}
