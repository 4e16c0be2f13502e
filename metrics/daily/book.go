// Package daily keeps the ledger's figures by day, tenant, model and cause, in
// a file or in Redis.
package daily

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// Other stands for the tenants and the models beyond a day's limits.
const Other = "(other)"

const (
	flushInterval = time.Second
	// storeTimeout also bounds how far the spool lags while Redis hangs.
	storeTimeout = 3 * time.Second
	// keptMonths is how many months are kept before the current one.
	keptMonths = 13

	// Clients choose their credentials and their models' names, so a process keeps
	// only so many lines apart each day, and holds only so many while its store is down.
	maxDaysLines = 20_000
	maxHeldLines = 100_000
	// maxUnansweredLines is the part of a day's lines that requests without any
	// tokens can open. Those with made-up keys then crowd out no real tenant.
	maxUnansweredLines = 2_000
	maxName            = 100
)

// Entry is an addition to the ledger.
type Entry struct {
	Tenant, Model, Cause string
	// Named says that the operator gave the tenant its name, which it then always keeps.
	Named bool
	Totals
}

// line is a row of the ledger. Its day is a midnight in UTC.
type line struct {
	day                  time.Time
	tenant, model, cause string
}

// Book gathers entries in memory, and adds them to its Store each second.
type Book struct {
	store Store
	spool *spool
	now   func() time.Time

	mu         sync.Mutex
	pending    map[line]*Totals
	today      time.Time
	seen       map[line]bool // today's lines
	unanswered int           // how many of them a request without tokens opened
	trouble    error

	// flushing holds a token while the fields below are in use.
	flushing chan struct{}
	writer   string
	sent     int64
	unsent   []*batch // oldest first
	pruned   string

	stop context.CancelFunc
	done sync.WaitGroup
}

// Open returns a Book at once, whether the store works or not. Unless spoolPath
// is empty, what the store does not take waits in that file for the next start.
func Open(store Store, spoolPath string, now func() time.Time) *Book {
	b := &Book{
		store: store, spool: &spool{path: spoolPath}, now: now, writer: rand.Text()[:12],
		pending: map[line]*Totals{}, flushing: make(chan struct{}, 1),
	}
	b.unsent = b.spool.load()
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.done.Go(func() {
		for tick := time.Tick(flushInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				_ = b.flush(ctx) // Health shows it
			}
		}
	})
	return b
}

// Add never waits for the store.
func (b *Book) Add(e Entry) {
	l := line{b.now().UTC().Truncate(24 * time.Hour), e.Tenant, e.Model, e.Cause}
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.day.After(b.today) {
		b.today, b.seen, b.unanswered = l.day, map[line]bool{}, 0
	}
	sum := b.pending[l]
	if sum == nil {
		if l = b.admit(l, e); b.pending[l] == nil {
			b.pending[l] = new(Totals)
		}
		sum = b.pending[l]
	}
	*sum = sum.Plus(e.Totals)
}

// admit returns the line that an entry goes to, within the limits.
func (b *Book) admit(l line, e Entry) line {
	l.tenant, l.model = plainName(l.tenant), plainName(l.model)
	answered := e.Hits+e.TokensSpent > 0
	switch {
	case len(b.pending) >= maxHeldLines:
	case b.seen[l]:
		return l
	case len(b.seen) < maxDaysLines && (answered || b.unanswered < maxUnansweredLines):
		if b.seen[l] = true; !answered {
			b.unanswered++
		}
		return l
	}
	if l.model = Other; !e.Named {
		l.tenant = Other
	}
	return l
}

// plainName returns a copy, since a request's bytes are reused.
func plainName(name string) string {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return Other
	}
	return strings.Clone(name)
}

// flush adds all that has been entered to the store.
func (b *Book) flush(ctx context.Context) error {
	select {
	case b.flushing <- struct{}{}:
		defer func() { <-b.flushing }()
	case <-ctx.Done():
		return cmp.Or(b.Health(), ctx.Err())
	}
	// A reader who leaves must not look like a store that fails.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err := b.send(ctx)
	if err != nil {
		err = fmt.Errorf("figures wait to be written: %w", err)
	}
	b.mu.Lock()
	b.trouble = err
	b.mu.Unlock()
	return err
}

func (b *Book) send(ctx context.Context) error {
	for taken := false; len(b.unsent) > 0 || !taken; {
		if len(b.unsent) == 0 {
			b.unsent, taken = b.takePending(), true
			continue
		}
		if err := b.store.add(ctx, b.unsent[0]); err != nil {
			return errors.Join(err, b.saveUnsent())
		}
		b.unsent = b.unsent[1:]
	}
	if err := b.spool.clear(); err != nil {
		return err
	}
	year, month, _ := b.now().UTC().Date()
	if oldest := time.Date(year, month-keptMonths, 1, 0, 0, 0, 0, time.UTC).Format(monthLayout); oldest != b.pruned && b.sent > 0 {
		if err := b.store.prune(ctx, oldest); err != nil {
			return err
		}
		b.pruned = oldest
	}
	return nil
}

func (b *Book) takePending() []*batch {
	b.mu.Lock()
	lines := b.pending
	b.pending = map[line]*Totals{}
	b.mu.Unlock()
	if len(lines) == 0 {
		return nil
	}
	b.sent++
	return []*batch{newBatch(b.writer, b.sent, lines)}
}

// saveUnsent spools the pending lines too, under the number that they will get.
func (b *Book) saveUnsent() error {
	if b.spool.path == "" {
		return nil
	}
	b.mu.Lock()
	lines := make(map[line]*Totals, len(b.pending))
	for l, t := range b.pending {
		lines[l] = new(*t)
	}
	b.mu.Unlock()
	return b.spool.save(append(slices.Clip(b.unsent), newBatch(b.writer, b.sent+1, lines)))
}

// Health returns why figures could not be written at the last try, or nil.
func (b *Book) Health() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.trouble
}

// Close writes what is left. It fails if figures are lost: neither the store nor the spool took them.
func (b *Book) Close() error {
	b.stop()
	b.done.Wait()
	err := b.flush(context.Background())
	if len(b.unsent) == 0 || b.spool.saved {
		err = nil
	}
	return errors.Join(err, b.spool.close(), b.store.close())
}
