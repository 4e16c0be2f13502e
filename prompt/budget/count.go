package budget

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/llm"
)

// Counter counts tokens. The zero Counter makes a cautious estimate.
type Counter uint8

const (
	estimated Counter = iota
	o200k
	cl100k
)

const (
	messageOverhead = 4
	toolOverhead    = 8
	// attachmentTokens bounds what an image, a file or a reasoning block costs.
	// Providers scale images down, and do not bill base64 as text.
	attachmentTokens = 1600
	// maxTokenized is the longest text, in bytes, that is counted exactly.
	// Longer ones would hold a request up for seconds.
	maxTokenized = 1 << 20
	// maxTokenizedInAll is the same for a request. No window holds that much.
	maxTokenizedInAll = 8 << 20
)

// The tables take tens of megabytes, so they load on first use.
var tokenizers = [...]func() *codec.Codec{
	o200k:  sync.OnceValue(codec.NewO200kBase),
	cl100k: sync.OnceValue(codec.NewCl100kBase),
}

type countKey struct {
	counter Counter
	hash    uint64
}

// counted remembers counts, since every turn brings the same history again.
var (
	countSeed = rand.Uint64()
	counted   = sync.OnceValue(func() bounded.Table[countKey, int] {
		return bounded.New[countKey, int](100_000)
	})
)

// CounterFor returns the model's own tokenizer if it is known, or the estimate.
func CounterFor(model string) Counter {
	// Gateways put a vendor in front, and fine-tuned models "ft:".
	name := strings.TrimPrefix(model[strings.LastIndexByte(model, '/')+1:], "ft:")
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch {
	case startsWith("gpt-5", "gpt-4.1", "gpt-4o", "chatgpt-4o", "gpt-oss", "o1", "o3", "o4"):
		return o200k
	case startsWith("gpt-4", "gpt-3.5", "gpt-35"):
		return cl100k
	}
	return estimated
}

// Within returns c, or the estimate if messages hold too much text for it.
func (c Counter) Within(messages []llm.Message) Counter {
	total := 0
	for _, m := range messages {
		for _, p := range m.Parts {
			if p.Kind != llm.Image {
				total += len(p.Literal)
			}
		}
	}
	if total > maxTokenizedInAll {
		return estimated
	}
	return c
}

// Message returns the tokens that a message takes in a prompt.
func (c Counter) Message(m llm.Message) int {
	n := messageOverhead
	for _, p := range m.Parts {
		if m.Role == llm.System && p.Kind == llm.Other { // declared tools, which are read as text
			n += c.json(p.Raw)
		} else {
			n += c.part(p)
		}
	}
	return n
}

func (c Counter) messages(messages []llm.Message) (n int) {
	for _, m := range messages {
		n += c.Message(m)
	}
	return n
}

func (c Counter) part(p llm.Part) int {
	switch p.Kind {
	case llm.Text, llm.Refusal:
		return c.remember(p.Literal, p.Text)
	case llm.ToolCall, llm.ToolResult:
		n := toolOverhead + len(p.ToolName)/3 + c.remember(p.Literal, p.Text)
		for _, attached := range p.Attached {
			n += c.part(attached)
		}
		return n
	case llm.Image:
		return attachmentTokens
	default:
		return min(len(p.Raw)/3, attachmentTokens)
	}
}

// definitions counts the tools and the output schema.
func (c Counter) definitions(req *llm.Request) (n int) {
	for _, tool := range req.Tools {
		n += toolOverhead + c.json(tool.Raw)
	}
	if req.Structured {
		for _, field := range req.Fields {
			n += c.json(field.Raw)
		}
	}
	return n
}

func (c Counter) json(raw []byte) int { return c.remember(raw, func() string { return string(raw) }) }

func (c Counter) remember(raw []byte, text func() string) int {
	key := countKey{c, xxh3.HashSeed(raw, countSeed)}
	n, known := counted().Get(key)
	if !known {
		n = c.Text(text())
		counted().Set(key, n)
	}
	return n
}

// Text returns the tokens in text.
func (c Counter) Text(text string) (total int) {
	if c == estimated || len(text) > maxTokenized {
		return estimate(text)
	}
	for text != "" {
		piece := upToLongBlank(text)
		n, err := tokenizers[c]().Count(piece)
		if err != nil {
			n = estimate(piece)
		}
		total, text = total+n, text[len(piece):]
	}
	return total
}

// upToLongBlank ends text within its first long run of white space, on which
// the tokenizer would take quadratic time.
func upToLongBlank(text string) string {
	const longest = 256
	run := 0
	for i, r := range text {
		if !unicode.IsSpace(r) {
			run = 0
		} else if run++; run > longest {
			return text[:i]
		}
	}
	return text
}

// estimate errs high: some tokenizers spend a token on every digit, and more
// than one on a character outside Latin script.
func estimate(text string) int {
	tenths := 0
	for _, r := range text {
		switch {
		case r == ' ':
			tenths += 2
		case 'a' <= r && r <= 'z':
			tenths += 3
		case r < utf8.RuneSelf:
			tenths += 10
		case r < 0x800:
			tenths += 7
		case r < 0x10000:
			tenths += 13
		default:
			tenths += 30
		}
	}
	return (tenths + 9) / 10
}
