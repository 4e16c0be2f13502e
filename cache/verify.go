package cache

import (
	"context"
	"errors"

	"github.com/reprise-proxy/reprise/cache/match"
)

// withReadings gives the question and its nearest neighbours the verifier's
// readings. It returns false if a neighbour's is not ready in time, since that
// one might have objected. Without the question's, match.Decide is stricter.
func (c *Cache) withReadings(ctx context.Context, s *subject, nearby []Nearby, neighbours []match.Neighbour) (*match.Question, bool) {
	reader, ok := c.opts.Embedder.(Reader)
	if !ok {
		return s.question, true
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.EmbedderTimeout)
	defer cancel()
	reading, err := reader.Read(ctx, s.text)
	if err != nil || reading == nil {
		return s.question, true
	}
	for i, n := range nearby[:min(len(nearby), match.MaxVerified)] {
		if neighbours[i].Reading, err = reader.Read(ctx, n.Entry.Question); err != nil && !errors.Is(err, ErrUnembeddable) {
			return nil, false
		}
	}
	return s.question.WithReading(reading), true
}
