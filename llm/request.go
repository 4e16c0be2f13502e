// Package llm holds the neutral view of a request and its answer. The wire
// formats below it translate to and from these types, so that keys, matching,
// planning, budgets and sessions are written once.
package llm

import "github.com/reprise-proxy/reprise/llm/internal/rawjson"

// Role says who speaks in a message.
type Role string

// The roles. A format's "developer" is System, as is an item that changes the
// tools or the configuration. A message that only carries
// tool results is Tool even where the format calls it "user".
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Request is a parsed request. Its byte slices point into Body and must not
// be written to. To change a request, Clone it, edit Messages, Tools or the
// fields under "Asked of Encode", and pass it to Format.Encode.
type Request struct {
	Format Format
	Body   []byte
	// Source is the format's index of Body, which saves reading it again.
	Source rawjson.Value `json:"-"`

	Model      string
	Stream     bool
	WantsUsage bool // a stream for this client reports usage
	MaxOutput  int  // the client's limit on output tokens, or 0

	// User names the end user: user, safety_identifier or metadata.user_id.
	User string
	// Identity joins every field that may name an end user, prompt_cache_key and
	// unknown metadata included, so that two requests agree on it only if they
	// agree on all.
	Identity string

	// Uncacheable is a short fixed word that says why the request must be
	// passed, such as "n" or "temperature". It is empty for most requests.
	Uncacheable string
	// Structured is set when the output must follow a schema or be JSON.
	Structured bool
	// OutputSchema is the JSON Schema that the output must satisfy, which is {}
	// in JSON mode. It is nil where the output need not be JSON.
	OutputSchema []byte
	// StrictTools holds the name and the arguments' schema of each strict tool.
	StrictTools []Field
	// Linked is set when one of the Messages that Parse read is Linked.
	Linked bool
	// Greedy is set when the temperature is given as 0.
	Greedy bool
	// SignedReasoning is set when the request holds reasoning that the
	// provider has bound to its prefix, or can produce some.
	SignedReasoning bool
	// HasMarkers is set when the client steers the provider's prompt cache
	// itself, with cache_control, breakpoints or prompt_cache_options.
	HasMarkers bool
	// HasCacheKey is set when the client sent prompt_cache_key.
	HasCacheKey bool

	// PreviousResponse is the Responses API's previous_response_id. It does
	// not set Uncacheable, since the id may be one of Reprise's own. Encode
	// removes the field once this is cleared.
	PreviousResponse string
	// Retained is set when the client expects to fetch the answer by id later.
	Retained bool

	// Messages is the conversation. A top-level system prompt (Anthropic's
	// system, Responses' instructions) is its first message.
	Messages []Message
	Tools    []ToolDefinition
	// Fields are the other top-level members that can change the answer,
	// unknown ones included, sorted by name.
	Fields []Field

	// Asked of Encode; Parse leaves these zero.
	AskUsage     bool    // make a stream report usage, where it would not
	SetMaxOutput int     // set the format's limit on output tokens
	Extra        []Field // top-level members to add or replace
}

// Field is a member of a JSON object.
type Field struct {
	Name string
	Raw  []byte
}

// ToolDefinition is a tool that the model may call.
type ToolDefinition struct {
	Name string
	Raw  []byte
	// Marker asks Encode to end a provider cache prefix after this tool.
	Marker Marker
	// Source is a format's index of Raw, which saves reading it again. It is
	// ignored once Raw is replaced.
	Source rawjson.Value `json:"-"`
}

// Message is one message, or one item of the Responses API.
type Message struct {
	Role  Role
	Parts []Part
	// Raw is the native JSON. Encode writes it as it is unless Edited is set.
	// A message without Raw is written from Role and Parts.
	Raw []byte
	// Edited says that Parts have changed. Encode then writes the content
	// anew and keeps the message's other members.
	Edited bool
	// TopLevel marks a system prompt that came from, and returns to, a field
	// of its own. Its Raw is that field's value.
	TopLevel bool
	// IgnoreID leaves the message's id out of keys, where it is only a label.
	IgnoreID bool
	// Source is a format's index of Raw, which saves reading it again. It is
	// ignored once Raw is replaced.
	Source rawjson.Value `json:"-"`
}

// PartKind says what a Part holds.
type PartKind uint8

// The kinds of part.
const (
	Other PartKind = iota // audio, a file, anything unknown: only Raw and Type are set
	Text
	Image
	ToolCall
	ToolResult
	Reasoning
	Refusal
)

// Part is a piece of a message. String content is one Text part, and each
// tool call or result is a part of the message that carries it.
type Part struct {
	Kind PartKind
	// Type is the format's own name for the part, for error messages.
	Type string
	// Raw is the native JSON: an object, or the string itself for string
	// content. A part without Raw is written from the fields below.
	Raw []byte
	// Literal is the part's text as a JSON string, quotes and escapes
	// included, so that large prompts are decoded only when someone reads
	// them. It holds the text of Text, Refusal and ToolResult, the URL or data
	// URL of an Image, and the arguments of a ToolCall.
	Literal []byte

	CallID   string // of ToolCall and ToolResult
	ToolName string // of ToolCall
	// Attached holds what a ToolResult carries besides text, such as images.
	Attached []Part

	// Marker asks Encode to end a provider cache prefix after this part. The
	// message must be marked Edited.
	Marker Marker
}

// Marker is a way to tell a provider where a cacheable prefix ends.
type Marker uint8

// The markers.
const (
	NoMarker     Marker = iota
	CacheControl        // "cache_control":{"type":"ephemeral"}
	Breakpoint          // "prompt_cache_breakpoint":{"mode":"explicit"}
)
