// Package prefix lays out a prompt so that a provider's prompt cache can reuse
// as much of it as possible, without changing what the prompt says.
package prefix

import (
	"slices"
	"strings"
	"time"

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

// Planner plans the requests to one upstream. It is safe for concurrent use.
type Planner struct{ options Options }

// NewPlanner returns a Planner that has learned nothing yet.
func NewPlanner(options Options) *Planner { return &Planner{options: options} }

// Plan is a request as it should be forwarded.
type Plan struct {
	// Request is an edited clone for Format.Encode, or the very request that
	// was planned when there is nothing to gain.
	Request *llm.Request
	// Moved is set when blocks or tools changed places.
	Moved bool
	// Added is set when Request holds something that a provider might refuse:
	// a marker, a field or a late system message.
	Added bool
}

// WithoutAdditions returns the same plan with only its moves, for one retry.
func (pl Plan) WithoutAdditions() *llm.Request { return pl.Request }

// Plan lays out req, which it never modifies.
func (p *Planner) Plan(_ string, req *llm.Request) Plan {
	byName := func(a, b llm.ToolDefinition) int { return strings.Compare(a.Name, b.Name) }
	if req.HasMarkers || slices.IsSortedFunc(req.Tools, byName) {
		return Plan{Request: req}
	}
	clone := req.Clone()
	slices.SortStableFunc(clone.Tools, byName)
	return Plan{Request: clone, Moved: true}
}

// Refused stops additions to that tenant's requests for that model. Call it
// when a plan got 400 or 422 and its retry without additions succeeded.
func (p *Planner) Refused(_, _ string) {}
