package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/admin/reviewstore"
	"github.com/reprise-proxy/reprise/cache"
)

const (
	maxPurges = 1024
	// announcedFor is how long a replica has to notice another's purge.
	announcedFor = 10 * time.Minute
)

// pastPurge is a purge, and a time at which it was running.
type pastPurge struct {
	Selector cache.Selector `json:"selector"`
	Time     time.Time      `json:"time"`
}

// covers reports whether the purge selects one of the entries, as they were
// read by a request that began at that time.
func (p pastPurge) covers(began time.Time, entries ...*cache.Entry) bool {
	return !began.After(p.Time) && selectsAny(p.Selector, entries...)
}

func selectsAny(sel cache.Selector, entries ...*cache.Entry) bool {
	return slices.ContainsFunc(entries, func(e *cache.Entry) bool { return !e.Created.IsZero() && sel.Matches(e) })
}

// purgeLog remembers recent purges, so that a request that was in flight during
// one does not bring back the text that it removed.
type purgeLog struct {
	mu     sync.RWMutex
	purges []pastPurge
	latest time.Time

	// announced is where replicas tell each other of their purges. Each row's
	// name starts with its time.
	announced reviewstore.Table[pastPurge]
	// following guards the names that are known here, and when they were read.
	following sync.Mutex
	known     []string
	lastRead  time.Time
}

func (l *purgeLog) add(p pastPurge) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.purges = append(l.purges, p); len(l.purges) > maxPurges {
		// The oldest is dropped, and the next one covers all that it may have.
		l.purges = l.purges[1:]
		l.purges[0].Selector = cache.Selector{}
	}
	if p.Time.After(l.latest) {
		l.latest = p.Time
	}
}

func (l *purgeLog) covers(began time.Time, entries ...*cache.Entry) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return !began.After(l.latest) && slices.ContainsFunc(l.purges, func(p pastPurge) bool { return p.covers(began, entries...) })
}

// sortable writes a time so that names which start with it sort by age.
func sortable(t time.Time) string { return fmt.Sprintf("%016x", t.UnixMicro()) }

// remove purges the store, and all that the console keeps of what is selected.
func (s *Server) remove(ctx context.Context, sel cache.Selector) (int, error) {
	// The first announcement stops an undo meanwhile. The second covers the
	// requests that read an entry before the purge had reached it.
	_ = s.announce(ctx, sel) // a Redis that is full takes it only after the purge
	removed, err := s.cache.Purge(ctx, sel)
	ctx = context.WithoutCancel(ctx)
	consoleErr := errors.Join(s.announce(ctx, sel), s.pairs.forget(ctx, sel))
	switch {
	case err != nil:
		return removed, fmt.Errorf("the purge failed after %d entries, and others may remain: %w", removed, err)
	case consoleErr != nil:
		return removed, fmt.Errorf("%d entries were purged, but the console may still show their text: %w", removed, consoleErr)
	}
	return removed, nil
}

func (s *Server) announce(ctx context.Context, sel cache.Selector) error {
	p := pastPurge{sel, s.now()}
	s.forget(p)
	if s.Config.RedisURL == "" {
		return nil
	}
	// The announcement is stored, so it leaves out the purged words. The other
	// replicas then apply a wider selector.
	p.Selector.Text = ""
	name := sortable(time.Now()) + "-" + rand.Text()
	s.purges.following.Lock()
	defer s.purges.following.Unlock()
	s.purges.known = append(s.purges.known, name)
	return s.purges.announced.Put(ctx, name, &p)
}

// forget drops what is in this replica's memory.
func (s *Server) forget(p pastPurge) {
	s.purges.add(p)
	s.journal.forget(p)
	s.diagnosis.forget(p.Time)
}

// noticePurges forgets what the other replicas have purged.
func (s *Server) noticePurges(ctx context.Context) error {
	if s.Config.RedisURL == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(s.Config.StoreTimeout, time.Second))
	defer cancel()
	l := s.purges
	l.following.Lock()
	defer l.following.Unlock()
	names, err := l.announced.Names(ctx)
	if err != nil {
		return err
	}
	slices.Sort(l.known)
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return sortedHas(l.known, name) })
	missed := time.Since(l.lastRead) > announcedFor
	err = l.announced.Each(ctx, unknown, func(_ string, p *pastPurge) {
		if missed = missed || p == nil; p != nil {
			s.forget(*p)
		}
	})
	if err != nil {
		return err
	}
	if missed {
		s.forget(pastPurge{Time: s.now()})
	}
	l.known, l.lastRead = names, time.Now()
	old, _ := slices.BinarySearch(names, sortable(l.lastRead.Add(-announcedFor)))
	return l.announced.Delete(ctx, names[:old]...)
}

func sortedHas(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}
