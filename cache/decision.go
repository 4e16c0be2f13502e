package cache

import (
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

// Outcome is what became of a request. Header, log and metric all show it.
type Outcome string

// The outcomes.
const (
	Exact     Outcome = "exact"
	Semantic  Outcome = "semantic"
	Approved  Outcome = "approved"  // served an answer that an operator wrote, corrected or pinned
	Collapsed Outcome = "collapsed" // served the answer that an equal request fetched
	Stale     Outcome = "stale"     // served a stored answer because the provider failed
	Miss      Outcome = "miss"
	Failed    Outcome = "failed"   // a miss that got no answer from the provider
	Pass      Outcome = "pass"     // neither looked up nor stored
	Rejected  Outcome = "rejected" // refused by Reprise itself
	Local     Outcome = "local"    // a call to Reprise's own API
)

// Outcomes lists every Outcome.
var Outcomes = []Outcome{Exact, Semantic, Approved, Collapsed, Stale, Miss, Failed, Pass, Rejected, Local}

// IsHit reports whether the request was answered without a call of its own.
func (o Outcome) IsHit() bool {
	return o == Exact || o == Semantic || o == Approved || o == Collapsed || o == Stale
}

// SavesCall is IsHit, unless the hit stands in for a call that was made and failed.
func (o Outcome) SavesCall() bool { return o.IsHit() && o != Stale }

// Limits are a client's demands on a hit. The zero value accepts any fresh entry.
type Limits struct {
	// MaxAge applies if HasMaxAge is set.
	MaxAge    time.Duration
	HasMaxAge bool
	// MinFresh is how long the entry must stay fresh. A negative value accepts
	// one that has been stale for that long.
	MinFresh time.Duration
	// MinSimilarity is a floor for semantic hits.
	MinSimilarity float64
}

// Allow reports whether the entry may be served at that time. An approved one
// has no age, and is ruled out only by a MaxAge of zero.
func (l Limits) Allow(e *Entry, now time.Time) bool {
	if e.Pinned {
		return !l.HasMaxAge || l.MaxAge > 0
	}
	return now.Add(l.MinFresh).Before(e.Expires) && (!l.HasMaxAge || now.Sub(e.Created) < l.MaxAge)
}

// Policy is what a request allows the cache to do.
type Policy struct {
	Limits
	NoCache, NoStore, OnlyIfCached bool
	// StaleIfError is how long past its expiry an entry may stand in for a
	// provider that fails.
	StaleIfError time.Duration
	// TTL is the client's own for a fresh answer, or zero.
	TTL time.Duration

	// Barred returns why the caller may not have a stored answer just now, or
	// "". Regenerates reports that the caller has just had the answer, and wants
	// another. Either may be nil, and is asked only if there is one to serve.
	Barred      func() Reason
	Regenerates func() bool
}

// Decision says what to serve or why not, and what is to be done next.
type Decision struct {
	Outcome Outcome
	// Reason explains the decision to people. No code may depend on it.
	Reason Reason
	// Entry is the answer to serve. Without one, the provider must be asked.
	Entry *Entry
	// Worth is the usage that Entry or HeldBack spares, or would have.
	Worth llm.Usage
	// Approved is the approved answer that matches, served or not.
	Approved *Entry
	// Own is the entry stored for this very request, served or not.
	Own *Entry
	// Match is what the semantic tier found, if it was asked.
	Match Match

	// Store says that the provider's answer is to be stored, and Collapse that
	// equal requests may share one call for it.
	Store, Collapse bool
	// Barred says that an answer fits, and that Policy.Barred keeps it from the caller.
	Barred bool
	// HeldBack is the hit that an audit or shadow mode does not serve, and
	// HeldBackAs the outcome that it would have had.
	HeldBack   *Entry
	HeldBackAs Outcome

	// stale is an expired entry that may stand in for a provider that fails.
	stale *Entry
	// audit says that HeldBack is being checked, and stands in likewise.
	audit bool
}

// Shadowed reports whether shadow mode held back a hit.
func (d Decision) Shadowed() bool { return d.HeldBack != nil && !d.audit }

// withdrawn turns a hit into a miss.
func (d Decision) withdrawn(reason Reason) Decision {
	d.Outcome, d.Reason, d.Entry = Miss, reason, nil
	return d
}
