package prefix

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	maxMarkers = 4
	lookBack   = 20 // blocks before a cache_control marker that are tried
)

// bill sums what an account was charged, in ordinary input tokens.
type bill struct {
	cached int
	cost   float64
}

func (b bill) plus(other bill) bill { return bill{b.cached + other.cached, b.cost + other.cost} }

// account is one customer's cache. Nothing expires: a run is shorter than any
// provider's lifetime.
type account struct {
	profile profile
	stored  map[uint64]bool
	bill    bill
}

func newAccount(p profile) *account { return &account{profile: p, stored: map[uint64]bool{}} }

// prompt is a request as a provider reads it: tools, system, then messages.
type prompt struct {
	prefixes []uint64 // a hash of the first n+1 tokens
	blocks   []int    // the number of tokens at the end of each block
	markers  []int    // the blocks that carry one
	implicit int      // the block that ends the last user or tool message
}

var (
	encoding = codec.NewO200kBase()
	encoded  = map[string][]uint{} // by line, since most lines recur
)

func (p *prompt) add(text string) {
	for line := range strings.Lines(text) {
		tokens, ok := encoded[line]
		if !ok {
			tokens, _, _ = encoding.Encode(line) // fails only on a broken pattern
			encoded[line] = tokens
		}
		for _, token := range tokens {
			hash := p.prefixes[len(p.prefixes)-1] ^ uint64(token+1)
			p.prefixes = append(p.prefixes, (hash^hash>>29)*0x9E3779B97F4A7C15)
		}
	}
}

func (p *prompt) endBlock(marked bool) {
	if marked {
		p.markers = append(p.markers, len(p.blocks))
	}
	p.blocks = append(p.blocks, len(p.prefixes))
}

func (a *account) read(r request) (*prompt, error) {
	if r.PromptCacheKey != "" && !a.profile.cacheKey {
		return nil, errors.New("unknown field prompt_cache_key")
	}
	key := fnv.New64a()
	key.Write([]byte(r.PromptCacheKey))
	p := &prompt{prefixes: []uint64{key.Sum64()}}
	for _, t := range r.Tools {
		p.add(t.Name + t.Description + string(t.InputSchema) + t.Function.Name + t.Function.Description + string(t.Function.Parameters))
		p.endBlock(t.CacheControl != nil)
	}
	messages := r.Messages
	if len(r.System) > 0 {
		messages = append([]message{{Role: "system", Content: r.System}}, messages...)
	}
	for i, m := range messages {
		if m.Role == "system" && i > 0 && !a.profile.lateSystem {
			return nil, errors.New("a system message must come first")
		}
		if err := a.readMessage(p, m); err != nil {
			return nil, err
		}
	}
	if a.profile.caching == breakpoints && !slices.Contains(p.markers, p.implicit) {
		p.markers = append(p.markers, p.implicit)
	}
	if len(p.markers) > maxMarkers {
		return nil, errors.New("too many markers")
	}
	return p, nil
}

func (a *account) readMessage(p *prompt, m message) error {
	p.add("<" + m.Role + ">" + m.ToolCallID)
	for _, part := range m.Content {
		if part.CacheControl != nil && a.profile.caching != cacheControl || part.Breakpoint != nil && a.profile.caching != breakpoints {
			return errors.New("unknown marker")
		}
		p.add(part.Text + part.Name + string(part.Input))
		for _, result := range part.Content {
			p.add(result.Text)
		}
		p.endBlock(part.CacheControl != nil || part.Breakpoint != nil)
	}
	for _, c := range m.ToolCalls {
		p.add(c.Function.Name + c.Function.Arguments)
		p.endBlock(false)
	}
	if m.Role == "user" || m.Role == "tool" {
		p.implicit = len(p.blocks) - 1
	}
	return nil
}

func (a *account) charge(r request) error {
	p, err := a.read(r)
	if err != nil {
		return err
	}
	var cached, written int
	if a.profile.caching == automatic {
		cached = a.matchSteps(p)
	} else {
		cached, written = a.matchMarkers(p)
	}
	a.bill.cached += cached
	a.bill.cost += float64(len(p.prefixes)-cached) + float64(cached)*a.profile.read + float64(written)*writePremium
	return nil
}

func (a *account) matchSteps(p *prompt) (cached int) {
	// From the end, since a stored prefix implies all the shorter ones.
	for n := len(p.prefixes) / a.profile.step * a.profile.step; n >= a.profile.minimum; n -= a.profile.step {
		if a.stored[p.prefixes[n-1]] {
			return n
		}
		a.stored[p.prefixes[n-1]] = true
	}
	return 0
}

func (a *account) matchMarkers(p *prompt) (cached, written int) {
	for _, marker := range p.markers {
		from := 0
		if a.profile.caching == cacheControl {
			from = max(0, marker-lookBack)
		}
		for _, n := range p.blocks[from : marker+1] {
			if a.stored[p.prefixes[n-1]] {
				cached = max(cached, n)
			}
		}
	}
	for _, marker := range p.markers {
		if n := p.blocks[marker]; n >= a.profile.minimum {
			a.stored[p.prefixes[n-1]] = true
			written = max(written, n-cached)
		}
	}
	return cached, written
}

// provider bills what reaches it over HTTP to the account that is open.
type provider struct {
	mu      sync.Mutex
	account *account
	// refusal is kept because Reprise may hide it by sending the request again.
	refusal error
}

// settle returns the account's bill and any refusal, and starts a new account.
func (s *provider) settle() (bill, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	closed := s.account
	s.account = newAccount(closed.profile)
	return closed.bill, s.refusal
}

const (
	chatAnswer = `{"id":"c","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,` +
		`"message":{"role":"assistant","content":"Yes."},"finish_reason":"stop"}]}`
	messagesAnswer = `{"id":"m","type":"message","role":"assistant","model":"m",` +
		`"content":[{"type":"text","text":"Yes."}],"stop_reason":"end_turn"}`
)

func (s *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	var body request
	err := json.UnmarshalRead(r.Body, &body, json.RejectUnknownMembers(true))
	if err == nil {
		err = s.account.charge(body)
	}
	if err != nil {
		s.refusal = err
	}
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":{"type":"invalid_request_error","message":%q}}`, err)
	case s.account.profile.messagesFormat:
		fmt.Fprint(w, messagesAnswer)
	default:
		fmt.Fprint(w, chatAnswer)
	}
}
