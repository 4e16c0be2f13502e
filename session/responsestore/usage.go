package responsestore

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Size is the size of stored responses.
type Size struct {
	IDs   int64 `json:"ids"`
	Bytes int64 `json:"bytes"`
}

// A measurement holds for measurePauseFactor times as long as it took, and at
// least for minMeasurePause.
const (
	minMeasurePause    = time.Second
	measurePauseFactor = 50
	measureTimeout     = time.Minute
)

// usage is what the table held when it was last measured, plus what this process
// has changed since. A counter in the database would be exact, but would make
// all hits on all replicas wait for one row's lock.
type usage struct {
	refreshing singleflight.Group
	measuring  sync.Mutex

	mu       sync.Mutex
	total    Size
	byTenant map[string]Size // nil before the first measurement
	// recent holds the changes since the last measurement began.
	recent      map[string]Size
	recentBytes int64
	validUntil  time.Time
}

func (u Size) plus(other Size) Size { return Size{u.IDs + other.IDs, u.Bytes + other.Bytes} }

// add records a change. The caller holds mu.
func (u *usage) add(tenant string, change Size) {
	if u.byTenant != nil {
		u.total, u.recentBytes = u.total.plus(change), u.recentBytes+change.Bytes
		u.byTenant[tenant], u.recent[tenant] = u.byTenant[tenant].plus(change), u.recent[tenant].plus(change)
	}
}

// fits reports whether the tenant may add so many bytes. The caller holds mu.
func (s *Store) fits(tenant string, bytes int64) bool {
	limit := s.options.MaxBytes
	// No id is ever evicted, so the end of the room is kept for small tenants.
	if float64(s.usage.byTenant[sqldb.Name(tenant)].Bytes+bytes) > s.options.TenantShare*float64(limit) {
		limit -= limit / 10
	}
	return limit == 0 || s.usage.total.Bytes+bytes <= limit
}

// reserve counts what a tenant is about to add, if that fits or is forced.
func (s *Store) reserve(tenant string, needed Size, force bool) bool {
	s.usage.mu.Lock()
	defer s.usage.mu.Unlock()
	fits := force || s.fits(tenant, needed.Bytes)
	if fits {
		s.usage.add(sqldb.Name(tenant), needed)
	}
	return fits
}

func (s *Store) release(tenant string, freed Size) {
	s.usage.mu.Lock()
	defer s.usage.mu.Unlock()
	s.usage.add(sqldb.Name(tenant), Size{-freed.IDs, -freed.Bytes})
}

// Size returns the store's size. If a measurement that is due takes over a
// second, it returns the size that was last known.
func (s *Store) Size(ctx context.Context) Size {
	if done := s.measureIfDue(); done != nil {
		select {
		case <-done:
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	s.usage.mu.Lock()
	defer s.usage.mu.Unlock()
	return s.usage.total
}

// refreshSize starts a measurement if one is due. It waits for that only if the
// size is not known at all.
func (s *Store) refreshSize(ctx context.Context) error {
	s.usage.mu.Lock()
	known := s.usage.byTenant != nil
	s.usage.mu.Unlock()
	done := s.measureIfDue()
	if known || done == nil {
		return nil
	}
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// measureIfDue returns nil unless the last measurement is old, or this process
// has added so much since that the other replicas may have too.
func (s *Store) measureIfDue() <-chan singleflight.Result {
	s.usage.mu.Lock()
	defer s.usage.mu.Unlock()
	if s.db.Now().Before(s.usage.validUntil) && (s.options.MaxBytes == 0 || s.usage.recentBytes < s.options.MaxBytes/32) {
		return nil
	}
	return s.usage.refreshing.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(s.life, measureTimeout)
		defer cancel()
		return nil, s.measure(ctx)
	})
}

func (s *Store) measure(ctx context.Context) error {
	u := &s.usage
	u.measuring.Lock()
	defer u.measuring.Unlock()
	if err := s.db.Health(ctx); err != nil { // first, so that a migration is not timed too
		return err
	}
	u.mu.Lock()
	u.recent, u.recentBytes = map[string]Size{}, 0
	u.mu.Unlock()

	start, byTenant := time.Now(), map[string]Size{}
	err := s.db.Read(ctx, func(tx sqldb.Tx) error {
		return tx.Each(`SELECT tenant, SUM(n), SUM(bytes) FROM (SELECT tenant, COUNT(*) AS n, SUM(size) + MAX(content_size) AS bytes
			FROM responses GROUP BY tenant, content_id) contents GROUP BY tenant`, nil, func(rows *sql.Rows) error {
			var tenant string
			var used Size
			err := rows.Scan(&tenant, &used.IDs, &used.Bytes)
			byTenant[tenant] = used
			return err
		})
	})
	if err != nil {
		return err
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	// A change made meanwhile may be in the rows too, and then counts twice until
	// the next measurement.
	for tenant, change := range u.recent {
		byTenant[tenant] = byTenant[tenant].plus(change)
	}
	u.total, u.byTenant = Size{}, byTenant
	for _, used := range byTenant {
		u.total = u.total.plus(used)
	}
	u.validUntil = s.db.Now().Add(max(minMeasurePause, measurePauseFactor*time.Since(start)))
	return nil
}
