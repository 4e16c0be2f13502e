package admin

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/admin/reviewstore"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/breaker"
)

const (
	// maxLabelled is as many pairs as a calibration uses.
	maxLabelled = 10_000
	// maxUndoable is how many entries that a label removed can be put back.
	maxUndoable = 100
	// maxID is the largest whole number that JavaScript holds exactly.
	maxID = 1<<53 - 1
	// savePause lets pairs gather, so that many of them cost few calls.
	savePause = 200 * time.Millisecond
)

// pair is a Review as it is stored, with what a purge selects it by.
type pair struct {
	Review  Review      `json:"review"`
	Asked   cache.Entry `json:"asked"`
	Matched cache.Entry `json:"matched"`
}

// heldBack is a pair that is not stored yet.
type heldBack struct {
	record
	freshAnswer string
	agreement   float64
	verdict     cache.Verdict
}

// digest is equal for the repeats of a pair, which shadow mode brings.
func (h *heldBack) digest() string {
	return cache.Digest(h.asked.Key.String(), h.matched.Key.String(), sortable(h.matched.Created)).String()[:16]
}

// pairStore keeps the pairs under review. A pair's name is its time, its digest
// and its id, so that order, repeats and counts need no row to be read. The id
// is random: no restart, flush or other replica gives it to another pair.
type pairStore struct {
	size  int
	pairs reviewstore.Table[pair]
	// labels has the names of pairs. So has removed, each behind the time of its removal.
	labels  reviewstore.Table[bool]
	removed reviewstore.Table[cache.Entry]

	// saving keeps a purge from passing a pair that is on its way to the store.
	saving sync.Mutex
	wake   chan struct{}
}

func newPairStore(store reviewstore.Store, cfg *config.Config) *pairStore {
	key := cfg.EncryptionKey.Key
	return &pairStore{
		size: cfg.RecentDecisions, wake: make(chan struct{}, 1),
		pairs:   reviewstore.Table[pair]{Store: store, Name: "pairs", Key: key},
		labels:  reviewstore.Table[bool]{Store: store, Name: "labels"},
		removed: reviewstore.Table[cache.Entry]{Store: store, Name: "removed", Key: key},
	}
}

// names returns both kinds of pair, oldest first.
func (p *pairStore) names(ctx context.Context) (pending, labelled []string, err error) {
	all, err := p.pairs.Names(ctx)
	if err != nil {
		return nil, nil, err
	}
	labels, err := p.labels.Names(ctx)
	for _, name := range all {
		if sortedHas(labels, name) {
			labelled = append(labelled, name)
		} else {
			pending = append(pending, name)
		}
	}
	return pending, labelled, err
}

// findByID returns the row whose name ends with the id, or nil.
func findByID[T any](ctx context.Context, table reviewstore.Table[T], id int64) (name string, value *T, err error) {
	names, err := table.Names(ctx)
	suffix := fmt.Sprint("-", id)
	i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, suffix) })
	if err != nil || i < 0 {
		return "", nil, err
	}
	value, err = table.Get(ctx, names[i])
	return names[i], value, err
}

func (p *pairStore) delete(ctx context.Context, names ...string) error {
	if err := p.pairs.Delete(ctx, names...); err != nil {
		return err
	}
	return p.labels.Delete(ctx, names...)
}

// beyond returns the oldest names, so many that at most limit are left.
func beyond(names []string, limit int) []string { return names[:max(len(names)-limit, 0)] }

// forget removes all that came from, or shows, what the selector picks.
func (p *pairStore) forget(ctx context.Context, sel cache.Selector) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	entries, err := p.removed.Select(ctx, sel.Matches)
	if err != nil {
		return err
	}
	if err := p.removed.Delete(ctx, entries...); err != nil {
		return err
	}
	pairs, err := p.pairs.Select(ctx, func(x *pair) bool { return selectsAny(sel, &x.Asked, &x.Matched) })
	if err != nil {
		return err
	}
	return p.delete(ctx, pairs...)
}

// keepSaving stores pairs as they come. What fails waits for the next try.
func (s *Server) keepSaving() {
	for {
		select {
		case <-s.pairs.wake:
			if s.savePairs(s.life) != nil {
				s.pairs.wakeUp()
				breaker.Sleep(s.life, upkeepInterval)
			}
			breaker.Sleep(s.life, savePause)
		case <-s.life.Done():
			return
		}
	}
}

func (p *pairStore) wakeUp() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// savePairs moves the journal's pairs to the store, and drops the oldest there.
func (s *Server) savePairs(ctx context.Context) error {
	p := s.pairs
	p.saving.Lock()
	defer p.saving.Unlock()
	if len(s.journal.unsaved()) == 0 {
		return nil
	}
	if err := s.noticePurges(ctx); err != nil {
		return err
	}
	pending, labelled, err := p.names(ctx)
	if err != nil {
		return err
	}
	digests := map[string]bool{}
	for _, name := range slices.Concat(pending, labelled) {
		if fields := strings.Split(name, "-"); len(fields) > 1 {
			digests[fields[1]] = true
		}
	}
	batch, added := s.journal.unsaved(), map[string]*heldBack{}
	for _, h := range batch {
		if digest := h.digest(); !digests[digest] {
			review := Review{h.decision(), 1 + rand.Int64N(maxID), h.matched.Text, h.freshAnswer, h.agreement, h.verdict, nil}
			name := fmt.Sprint(sortable(h.asked.Created), "-", digest, "-", review.ID)
			if err := p.pairs.Put(ctx, name, &pair{review, h.asked, h.matched}); err != nil {
				return err
			}
			digests[digest], added[name], pending = true, h, append(pending, name)
		}
	}
	// Another replica's purge has either found these pairs, or is announced by now.
	if err := s.noticePurges(ctx); err != nil {
		return err
	}
	unwanted := slices.Concat(beyond(pending, p.size), beyond(labelled, maxLabelled))
	for name, h := range added {
		if s.purges.covers(h.asked.Created, &h.asked, &h.matched) {
			unwanted = append(unwanted, name)
		}
	}
	s.journal.saved(batch)
	return p.delete(ctx, unwanted...)
}
