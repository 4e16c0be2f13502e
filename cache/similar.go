package cache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/prompt/passages"
)

// Match is what the semantic tier found.
type Match struct {
	// Serve says that Candidate may answer the request.
	Serve bool
	// Candidate is the entry that was served or refused, if there was one.
	Candidate *Entry
	Reason    Reason

	Similarity float64
	Support    float64
	// Nearby are the entries that were weighed, nearest first, and Agreeing how
	// many of them gave the candidate's answer.
	Nearby   []Nearby
	Agreeing int
	// Objection names the passage that kept Candidate from being served, if one did.
	Objection *passages.Objection
	// Unmatched are the words of either question that the verifier could not match.
	Unmatched []string

	// strict says that a recent wrong hit made the decision stricter.
	strict bool
}

// Nearby is a stored entry and its similarity to a question.
type Nearby struct {
	Entry      *Entry
	Similarity float64
}

// similar looks for a stored rewording of the question.
func (c *Cache) similar(ctx context.Context, q *Query, limits Limits) Match {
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
	m := c.inPartition(ctx, q, limits)
	if !m.Serve && !q.storeFailed && !q.matcherFailed {
		if whole := q.whole(); whole != nil {
			if other := c.inPartition(ctx, whole, limits); other.Serve {
				return other
			}
		}
	}
	return m
}

func (c *Cache) inPartition(ctx context.Context, q *Query, limits Limits) Match {
	if m := c.sameWords(ctx, q, limits); m.Serve && q.subject.refuse(m.Candidate, &otherAskers{}).reason == "" {
		q.subject.noteNearby(m.Nearby, nil)
		return m
	}
	found, reason := c.search(ctx, q)
	if reason != "" {
		return Match{Reason: reason}
	}
	m := c.decide(ctx, q, found, limits)
	// An approved answer outranks the provider's, however many of those agree.
	servesApproved := m.Serve && m.Candidate.Pinned
	if !q.subject.approvedOnly && !servesApproved && slices.ContainsFunc(m.Nearby, func(n Nearby) bool { return n.Entry.Pinned }) {
		if approved := c.decide(ctx, q.amongApproved(), found, limits); approved.Serve {
			m = approved
		}
	}
	if m.Serve {
		c.learnWords(q.subject, m.Candidate)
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
	key, ok := c.byWords.Get(words)
	if !ok {
		return Match{}
	}
	entries := c.withRows(ctx, q, c.get(ctx, q, key))
	if entries == nil || !c.eligible(q, entries[0], limits) || c.equalOnly(q, entries[0]) || FitOf(entries[0]) < match.SureFit {
		return Match{}
	}
	return newMatch(match.DecideByWords(q.subject.question, c.knownOf(entries[0])), []Nearby{{entries[0], 1}})
}

// search returns the nearest points, or why it has none.
func (c *Cache) search(ctx context.Context, q *Query) ([]Neighbour, Reason) {
	partition := q.subject.partition
	indexing := c.indexer.pendingIn(partition)
	if indexing == nil {
		populated, err := breaker.Call(ctx, c.indexBreaker, func(ctx context.Context) (bool, error) {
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

	found, err := breaker.Call(ctx, c.indexBreaker, func(ctx context.Context) ([]Neighbour, error) {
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
	if q.vector.Values != nil {
		return ""
	}
	start := time.Now()
	vector, err := breaker.Call(ctx, c.embedderBreaker, func(ctx context.Context) (Vector, error) {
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
	stored := c.withRows(ctx, q, c.get(ctx, q, keys...))
	if stored == nil {
		return Match{Reason: StoreDown}
	}
	var nearby []Nearby
	var gone []Key
	for i, e := range stored {
		if e == nil {
			gone = append(gone, keys[i])
		} else if c.eligible(q, e, Limits{}) {
			nearby = append(nearby, Nearby{e, min(found[i].Similarity, 1)})
		}
	}
	c.indexer.forget(gone)
	if len(nearby) == 0 {
		return Match{Reason: EmptyPartition}
	}
	if q.subject.asker != "" {
		nearby = oneForEachUser(nearby, q.subject.asker)
	}
	neighbours := make([]match.Neighbour, len(nearby))
	for i, n := range nearby {
		neighbours[i] = match.Neighbour{Known: c.knownOf(n.Entry), Similarity: n.Similarity, VoteOnly: c.equalOnly(q, n.Entry)}
	}
	question, ok := c.withReadings(ctx, q.subject, nearby, neighbours)
	if !ok {
		return Match{Reason: EmbedderBusy}
	}

	params := c.opts.Params(q.vector.Model).AtLeast(limits.MinSimilarity)
	level := c.evidence.strictness(q.Scope.Tenant, c.opts.Now())
	if level > 0 {
		params = params.Stricter(level)
	}
	// Entries that are too old for this client still vote, so that
	// a limit never removes the neighbour that would have objected.
	m := q.subject.choose(nearby, neighbours, params.Floor, func() match.Decision {
		if q.subject.faq {
			return c.decideInFAQ(ctx, question, nearby, neighbours, params)
		}
		return match.Decide(question, neighbours, params)
	})
	m.strict = level > 0
	if m.Reason == Reason(match.VoteOnly) && !m.Candidate.ExactOnly && c.equalOnly(q, m.Candidate) {
		m.Reason = TextIsData
	}
	if m.Serve && !limits.Allow(m.Candidate, c.opts.Now()) {
		m.Serve, m.Reason = false, TooOld
	}
	return m
}

// equalOnly reports whether an entry may serve no rewording. Its answer can show
// a task that the messages before its question set without saying so.
func (c *Cache) equalOnly(q *Query, e *Entry) bool {
	mayHaveEarlier := q.Request == nil || len(q.Request.Messages) > 1 // Beside makes a query without a request
	return e.ExactOnly || !q.subject.faq && mayHaveEarlier && q.Scope.Match != MatchSemantic && c.knownOf(e).IsResult()
}

// eligible checks the partition again, so that isolation never rests on the
// index's filter alone.
func (c *Cache) eligible(q *Query, e *Entry, limits Limits) bool {
	return e != nil && e.Partition == q.subject.partition && limits.Allow(e, c.opts.Now()) &&
		(e.Pinned || !q.subject.approvedOnly)
}

func newMatch(d match.Decision, nearby []Nearby) Match {
	m := Match{
		Serve: d.Serve, Reason: Reason(d.Reason), Similarity: min(d.Similarity, 1),
		Support: d.Support, Nearby: nearby, Agreeing: d.Agreeing, Unmatched: d.Unmatched,
	}
	if d.Candidate >= 0 {
		m.Candidate = nearby[d.Candidate].Entry
	}
	return m
}

type knownKey struct {
	entry  Key
	answer uint64
}

func (c *Cache) knownOf(e *Entry) *match.Known {
	answer := e.Text
	if e.ExactOnly {
		answer = "" // a tool call or a refusal agrees with nothing
	}
	key := knownKey{e.Key, xxh3.HashString(answer)}
	known, ok := c.known.Get(key)
	if !ok {
		known = match.NewKnown(e.Question, answer)
		c.known.Set(key, known)
	}
	return known
}
