// Package prefix lays out a prompt so that a provider's prompt cache can reuse
// as much of it as possible, without changing what the prompt says.
//
// A zone is the opening system messages, or one user message. It is split into
// blocks, which move only within it. A stamp is a block that is a clock or an id.
package prefix

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/llm"
)

// Options configure a Planner.
type Options struct {
	Profile Profile
	// BehindHistory moves a system prompt's clocks and ids into a system
	// message after the history, where the profile accepts one.
	BehindHistory bool
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// Planner plans the requests to one upstream. It is safe for concurrent use,
// and keeps a bounded number of hashes and no text.
type Planner struct {
	options Options
	// explains makes every plan describe every zone.
	explains bool

	mu         sync.Mutex // held to read an entry of a table and then write it
	toolOrders bounded.Table[uint64, uint64]
	scans      bounded.Table[uint64, class]
	sightings  sightings
	decisions  bounded.Table[uint64, decision]
	prefixes   bounded.Table[uint64, sentPrefix]
	reuse      bounded.Table[uint64, reuseCount]
	unchanged  bounded.Table[uint64, uint64] // the context after the zone
	refusals   bounded.Table[uint64, bool]
}

// NewPlanner returns a Planner that has learned nothing yet.
func NewPlanner(options Options) *Planner {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Planner{
		options: options, toolOrders: newTable[uint64](), scans: newTable[class](),
		decisions: newTable[decision](),
		prefixes:  newTable[sentPrefix](), reuse: newTable[reuseCount](), refusals: newTable[bool](),
		unchanged: newTable[uint64](),
	}
}

// Plan is a request as it should be forwarded.
type Plan struct {
	// Request is an edited copy for Format.Encode, or the very request that
	// was planned when there is nothing to gain. Clone it before editing it.
	Request *llm.Request
	// Moved is set when the prompt is laid out differently.
	Moved bool
	// Added is set when Request has a change that a provider might refuse: a
	// marker, a field, a late system message, or no billing header.
	Added bool

	original *llm.Request
	draft    *draft // nil if the request was not laid out
}

// WithoutAdditions returns the same plan with only its moves, for one retry.
func (pl Plan) WithoutAdditions() *llm.Request {
	if !pl.Added {
		return pl.Request
	}
	if pl.draft != nil && pl.draft.source == pl.original {
		if req, moved, _ := pl.draft.write(false); moved {
			return req
		}
	}
	return pl.original
}

// Plan lays out original, which it never modifies.
func (p *Planner) Plan(tenant string, original *llm.Request) Plan {
	scope := scopeOf(tenant, original.Model)
	refused, _ := p.refusals.Get(scope)
	req, additions := original, !refused
	if additions && p.options.Profile != Anthropic && isReadable(req) {
		req = withoutBillingHeader(req)
	}
	if untouched(req) != "" {
		return Plan{Request: req, Added: req != original, original: original}
	}
	d := &draft{
		planner: p, source: req, rules: p.options.Profile.rules(req), now: p.options.Now(),
		scope: scope, context: scope,
	}
	d.plan()

	planned, moved, added := d.write(additions)
	if additions && d.rules.marker != llm.NoMarker {
		added = d.mark(planned) || added
	}
	if additions && d.wantsRoutingKey() {
		planned.Extra = append(planned.Extra, llm.Field{Name: "prompt_cache_key", Raw: d.routingKey(planned)})
		added = true
	}
	if !moved && !added {
		planned = req
	}
	return Plan{Request: planned, Moved: moved, Added: added || req != original, original: original, draft: d}
}

// untouched says why a request is forwarded as it came, if it is.
func untouched(req *llm.Request) string {
	switch {
	case req.HasMarkers:
		return "the client sets its own cache markers"
	case !isReadable(req):
		return "parts of it could not be read"
	}
	return ""
}

func isReadable(req *llm.Request) bool {
	return len(req.Messages) > 0 && req.Uncacheable != "shape" && req.Uncacheable != "names" && req.Uncacheable != "size"
}

// Refused stops additions to that tenant's requests for that model. Call it
// when a plan got 400 or 422 and its retry without additions succeeded.
func (p *Planner) Refused(tenant, model string) { p.refusals.Set(scopeOf(tenant, model), true) }

func scopeOf(tenant, model string) uint64 { return chain(hashText(tenant), hashText(model)) }

// wantsRoutingKey holds only where stamps move, which they do from the first
// request on. A key that appeared later would lead away from a warm cache.
func (d *draft) wantsRoutingKey() bool {
	if !d.rules.routingKey || d.source.HasCacheKey || len(d.sections) == 0 {
		return false
	}
	s := d.sections[0]
	return s.stamps > 0 && s.layout.order[len(s.layout.order)-s.stamps] < len(s.blocks)-s.stamps
}

// routingKey hashes less than the shortest cacheable prefix, so any two prompts
// that could share one get the same key, on every replica.
func (d *draft) routingKey(req *llm.Request) []byte {
	head := make([]byte, 0, d.rules.minimum*bytesPerToken/2)
	add := func(text []byte) { head = append(head, text[:min(len(text), cap(head)-len(head))]...) }
	for _, tool := range req.Tools {
		add(tool.Raw)
	}
	add(req.Messages[0].Parts[0].Literal)
	sum := sha256.Sum256(head)
	return fmt.Appendf(nil, `"reprise-%x"`, sum[:12])
}
