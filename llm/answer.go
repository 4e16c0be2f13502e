package llm

// Answer is a provider's successful reply, whether it was streamed or not.
type Answer struct {
	// Body is the reply as the provider would have sent it unstreamed.
	Body []byte
	// Impersonal, if set, is Body without the members that echo the request.
	// Format.Renew gives the same reply from either.
	Impersonal []byte
	// ID is the reply's id.
	ID string
	// Text is what the user reads, without reasoning or tool calls.
	Text string
	// Messages is the reply as a client sends it back in its next request.
	Messages []Message
	Usage    Usage

	// Unstorable is a short fixed word that says why the answer must not be
	// cached, such as "length" or "empty". It is empty for a whole answer.
	Unstorable string
	// ExactOnly is set for tool calls, refusals, signed reasoning and an echo
	// of the prompt, which may be replayed to the same request but never to a
	// rewording.
	ExactOnly bool
}

// Incomplete is why an answer is Unstorable if its stream lacked the last event.
// Unlike the other reasons, it is unlikely to hold for the next answer too.
const Incomplete = "incomplete"

// Usage counts tokens in the same way for every provider.
type Usage struct {
	Input      int `json:"input"`                // the whole prompt, including the parts below
	CacheRead  int `json:"cache_read,omitzero"`  // read from the provider's prompt cache
	CacheWrite int `json:"cache_write,omitzero"` // written to it
	// CacheWriteLong is the part of CacheWrite kept for longer, at a higher price.
	CacheWriteLong int `json:"cache_write_long,omitzero"`
	Output         int `json:"output"`
}
