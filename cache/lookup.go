package cache

import (
	"context"
	"errors"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache/match"
)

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

// Allow reports whether the entry may be served at that time.
func (l Limits) Allow(e *Entry, now time.Time) bool {
	return now.Add(l.MinFresh).Before(e.Expires) && (!l.HasMaxAge || now.Sub(e.Created) < l.MaxAge)
}

// Exact returns the entry stored for this very request, fresh or not, or nil.
func (c *Cache) Exact(ctx context.Context, q *Query) *Entry {
	entries := c.get(ctx, q, q.Key)
	if entries == nil {
		return nil
	}
	return entries[0]
}

// get returns nil if the store fails.
func (c *Cache) get(ctx context.Context, q *Query, keys ...Key) []*Entry {
	if q.storeFailed {
		return nil
	}
	entries, err := call(ctx, c.storeBreaker, func(ctx context.Context) ([]*Entry, error) {
		return c.store.Get(ctx, keys...)
	})
	if q.storeFailed = err != nil; q.storeFailed {
		return nil
	}
	return entries
}

// Match is what the semantic tier found.
type Match struct {
	// Serve says that Candidate may answer the request.
	Serve bool
	// Candidate is the entry that was served or refused, if there was one.
	Candidate *Entry
	Reason    Reason

	Similarity float64
	Support    float64
	// Neighbours is how many entries were weighed, and Agreeing how many of
	// them gave the candidate's answer.
	Neighbours, Agreeing int
}

// Similar looks for a stored rewording of the question. It changes nothing, so
// a hit that is to be served must pass Review.
func (c *Cache) Similar(ctx context.Context, q *Query, limits Limits) Match {
	if q.storeFailed {
		return Match{Reason: StoreDown}
	}
	if c.opts.Embedder == nil {
		return Match{Reason: SemanticOff}
	}
	s := c.subjectOf(q)
	if s.exactOnly != "" {
		return Match{Reason: s.exactOnly}
	}
	limits.MinFresh = max(limits.MinFresh, 0) // only an exact answer may be stale
	if m := c.sameWords(ctx, q, limits); m.Serve {
		return m
	}
	found, reason := c.search(ctx, q)
	if reason != "" {
		return Match{Reason: reason}
	}
	m := c.decide(ctx, q, found, limits)
	if m.Serve {
		c.learnWords(s, m.Candidate)
	}
	return m
}

// learnWords lets the next question with the entry's words skip its embedding,
// although another process may have stored the entry.
func (c *Cache) learnWords(s *subject, e *Entry) {
	if !match.DecideByWords(s.question, c.knownOf(e)).Serve {
		return
	}
	if words, ok := wordsKey(s.partition, s.question); ok {
		c.byWords.SetIfAbsent(words, e.Key)
	}
}

// sameWords finds a hit without an embedding. A cosine that an operator or a
// client asked for cannot be checked this way.
func (c *Cache) sameWords(ctx context.Context, q *Query, limits Limits) Match {
	if limits.MinSimilarity > 0 || c.opts.Params(c.opts.Models[0]).Plain {
		return Match{}
	}
	words, ok := wordsKey(q.subject.partition, q.subject.question)
	if !ok {
		return Match{}
	}
	key, ok := c.byWords.GetIfPresent(words)
	if !ok {
		return Match{}
	}
	entries := c.get(ctx, q, key)
	if entries == nil || !c.eligible(q, entries[0], limits) {
		return Match{}
	}
	return newMatch(match.DecideByWords(q.subject.question, c.knownOf(entries[0])), entries)
}

// search returns the nearest points, or why it has none.
func (c *Cache) search(ctx context.Context, q *Query) ([]Neighbour, Reason) {
	partition := q.subject.partition
	indexing := c.indexer.pendingIn(partition)
	if indexing == nil {
		populated, err := call(ctx, c.indexBreaker, func(ctx context.Context) (bool, error) {
			return c.index.Populated(ctx, partition)
		})
		if q.matcherFailed = err != nil; q.matcherFailed {
			return nil, IndexDown
		}
		if !populated {
			return nil, EmptyPartition
		}
	}

	start := time.Now()
	if reason := c.embed(ctx, q); reason != "" {
		return nil, reason
	}
	// An answer that was given a moment ago should already count.
	c.indexer.await(ctx, indexing, c.opts.EmbedderTimeout-time.Since(start))

	found, err := call(ctx, c.indexBreaker, func(ctx context.Context) ([]Neighbour, error) {
		return c.index.Search(ctx, partition, q.vector, match.MaxNeighbours)
	})
	if q.matcherFailed = err != nil; q.matcherFailed {
		return nil, IndexDown
	}
	if len(found) == 0 {
		return nil, EmptyPartition
	}
	return found, ""
}

func (c *Cache) embed(ctx context.Context, q *Query) Reason {
	start := time.Now()
	vector, err := call(ctx, c.embedderBreaker, func(ctx context.Context) (Vector, error) {
		return c.opts.Embedder.Embed(ctx, q.subject.text)
	})
	q.matcherFailed = err != nil
	switch {
	case errors.Is(err, ErrUnembeddable):
		q.subject.exactOnly = Unembeddable
		return Unembeddable
	case errors.Is(err, ErrBusy):
		return EmbedderBusy
	case err != nil:
		return EmbedderDown
	}
	c.opts.Observer.Embedded(time.Since(start))
	q.vector = vector
	return ""
}

func (c *Cache) decide(ctx context.Context, q *Query, found []Neighbour, limits Limits) Match {
	keys := make([]Key, len(found))
	for i, n := range found {
		keys[i] = n.Key
	}
	stored := c.get(ctx, q, keys...)
	if stored == nil {
		return Match{Reason: StoreDown}
	}
	var entries []*Entry
	var neighbours []match.Neighbour
	var gone []Key
	for i, e := range stored {
		if e == nil {
			gone = append(gone, keys[i])
		} else if c.eligible(q, e, Limits{}) {
			entries = append(entries, e)
			neighbours = append(neighbours, match.Neighbour{Known: c.knownOf(e), Similarity: found[i].Similarity})
		}
	}
	c.indexer.forget(gone)
	if len(entries) == 0 {
		return Match{Reason: EmptyPartition}
	}

	params := c.opts.Params(q.vector.Model).AtLeast(limits.MinSimilarity)
	if level := c.evidence.strictness(q.Scope.Tenant, c.opts.Now()); level > 0 {
		params = params.Stricter(level)
	}
	// Entries that are too old for this client still have their say, so that
	// a limit never removes the neighbour that would have objected.
	m := newMatch(match.Decide(q.subject.question, neighbours, params), entries)
	if m.Serve && !limits.Allow(m.Candidate, c.opts.Now()) {
		m.Serve, m.Reason = false, TooOld
	}
	return m
}

// eligible checks the partition again, so that isolation never rests on the
// index's filter alone.
func (c *Cache) eligible(q *Query, e *Entry, limits Limits) bool {
	return e != nil && !e.ExactOnly && e.Partition == q.subject.partition && limits.Allow(e, c.opts.Now())
}

func newMatch(d match.Decision, entries []*Entry) Match {
	m := Match{
		Serve: d.Serve, Reason: Reason(d.Reason), Similarity: min(d.Similarity, 1),
		Support: d.Support, Neighbours: len(entries), Agreeing: d.Agreeing,
	}
	if d.Candidate >= 0 {
		m.Candidate = entries[d.Candidate]
	}
	return m
}

type knownKey struct {
	entry  Key
	answer uint64
}

func (c *Cache) knownOf(e *Entry) *match.Known {
	key := knownKey{e.Key, xxh3.HashString(e.Text)}
	known, ok := c.known.GetIfPresent(key)
	if !ok {
		known = match.NewKnown(e.Question, e.Text)
		c.known.Set(key, known)
	}
	return known
}
