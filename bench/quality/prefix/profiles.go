package prefix

// caching is the way in which a provider finds a prefix that it has seen.
type caching int

const (
	automatic    caching = iota // any prefix, in steps
	breakpoints                 // at markers, and after the last user or tool message
	cacheControl                // at markers only
)

// profile is a provider and model, with the rules that its documents give.
type profile struct {
	name, model string
	caching     caching
	minimum     int     // tokens
	step        int     // tokens, for automatic caching
	read        float64 // the price of a cached token, where an ordinary one costs 1

	messagesFormat bool
	cacheKey       bool // takes prompt_cache_key; different keys share nothing
	lateSystem     bool // takes a system message that is not the first
}

const writePremium = 0.25

// A self-hosted server sends no bill; a tenth stands for the time that a cached
// token still takes.
var profiles = []profile{
	{name: "openai", model: "gpt-5.4", minimum: 1024, step: 128, read: 0.1, cacheKey: true, lateSystem: true},
	{name: "openai", model: "gpt-6.1-sol", caching: breakpoints, minimum: 1024, read: 0.05, cacheKey: true, lateSystem: true},
	{name: "azure", model: "gpt-4.1", minimum: 1024, step: 128, read: 0.25, cacheKey: true, lateSystem: true},
	{name: "anthropic", model: "claude-sonnet-4-6", caching: cacheControl, minimum: 1024, read: 0.1, messagesFormat: true},
	{name: "anthropic", model: "claude-sonnet-5-5", caching: cacheControl, minimum: 512, read: 0.1, messagesFormat: true},
	{name: "openrouter", model: "anthropic/claude-sonnet-4.6", caching: cacheControl, minimum: 1024, read: 0.1},
	{name: "deepseek", model: "deepseek-chat", minimum: 64, step: 64, read: 0.1},
	{name: "gemini", model: "gemini-2.5-flash", minimum: 2048, step: 1, read: 0.1},
	{name: "vllm", model: "local", minimum: 16, step: 16, read: 0.1, lateSystem: true},
	{name: "llamacpp", model: "local", minimum: 1, step: 1, read: 0.1, lateSystem: true},
	{name: "generic", model: "unknown", minimum: 1024, step: 128, read: 0.1},
}
