package redis

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

// lease is how long a claim outlives its holder's last sign of life. Equal
// requests wait that long for a replica that was killed, or for a claim whose
// reply or release was lost in an outage.
const lease = 2 * time.Second

// Claim implements cache.Claimer. A release that comes after ttl leaves the
// next holder's claim alone, and one that fails leaves the lease to lapse.
func (s *Store) Claim(ctx context.Context, key cache.Key, ttl time.Duration) (release func(context.Context), stored bool, err error) {
	b := s.buckets.of(key)
	name, token := b.key("claim:"+key.String()), rand.Text()
	replies, err := s.send(ctx, command("SET", name, token, "NX", "PX", milliseconds(min(ttl, lease))), command("GET", name), command("EXISTS", b.entry(key)))
	if err != nil {
		go s.abandon(name, token)
		return nil, false, err
	}
	// A command may be sent twice, so a claim that finds its own token holds.
	if stored = number(replies[2]) > 0; replies[1].Val() != token {
		return nil, stored, nil
	}
	// The last renewal runs out by the time ttl does.
	holding, stop := context.WithTimeout(s.life, ttl-lease)
	go s.renew(holding, name, token)
	return func(ctx context.Context) {
		stop()
		s.run(ctx, releaseScript, name, token)
	}, stored, nil
}

// abandon frees a claim that may have been taken although its reply was lost.
func (s *Store) abandon(name, token string) {
	ctx, cancel := context.WithTimeout(s.life, lease)
	defer cancel()
	s.run(ctx, releaseScript, name, token)
}

// renew extends a lease until ctx ends. One that is lost costs a second fetch.
func (s *Store) renew(ctx context.Context, name, token string) {
	for {
		select {
		case <-time.After(lease / 3):
			s.run(ctx, renewScript, name, token, milliseconds(lease))
		case <-ctx.Done():
			return
		}
	}
}
