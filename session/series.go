package session

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// seriesLength is how many ids a series reserves.
	seriesLength = 1 << 20
	// removalNotice is how long a series gives out ids after it was last known
	// to have its row, which another replica may erase or move.
	removalNotice = time.Second
)

// series is a row of the table responses that reserves ids for the repeats of a
// hit, which then need no write of their own. When it ends, it gives back those
// that it has not used, so that the row can go with the last one that it has.
type series struct {
	id, contentID string
	of            content
	start, end    time.Time
	// removals is what tx.removals returned when the row was written.
	removals int64
	// trustedUntil is removalNotice after that was last found unchanged.
	trustedUntil time.Time
	repeats      int
}

// A repeat's id is that of its series, repeatMark, and in hex: the seconds since
// the series began, the repeat's number, and a check that only the holder of the
// content's id can make. No other id holds the mark.
const (
	repeatMark  = "x"
	repeatBytes = 4
)

func repeatID(seriesID, contentID string, repeat []byte) string {
	check := sha256.Sum256(slices.Concat([]byte(seriesID), []byte(contentID), repeat))
	return seriesID + repeatMark + hex.EncodeToString(slices.Concat(repeat, check[:4]))
}

func seriesOf(id string) string {
	seriesID, _, _ := strings.Cut(id, repeatMark)
	return seriesID
}

// delayOf returns how long after the start of its series an id was given out, or
// false if it never was.
func delayOf(id, contentID string) (time.Duration, bool) {
	seriesID, tail, isRepeat := strings.Cut(id, repeatMark)
	if !isRepeat {
		return 0, true
	}
	repeat, _ := hex.DecodeString(tail) // what is not hex fails the check
	if len(repeat) < repeatBytes || id != repeatID(seriesID, contentID, repeat[:repeatBytes]) {
		return 0, false
	}
	return time.Duration(repeat[0]) * time.Second, true
}

// openSeries holds the series that this process has begun and not ended.
type openSeries struct {
	mu     sync.Mutex
	all    []*series
	latest map[content]*series
}

func (o *openSeries) add(s *series) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest == nil {
		o.latest = map[content]*series{}
	}
	o.all, o.latest[s.of] = append(o.all, s), s
}

// next returns an id that is saved already, if a series has one for the content.
func (o *openSeries) next(of content, now time.Time) (string, bool) {
	o.mu.Lock()
	s := o.latest[of]
	if s == nil || s.repeats == seriesLength-1 || now.Unix() < s.start.Unix() || !now.Before(s.end) || !now.Before(s.trustedUntil) {
		o.mu.Unlock()
		return "", false
	}
	s.repeats++
	repeat := uint32(now.Unix()-s.start.Unix())<<24 | uint32(s.repeats)
	o.mu.Unlock()
	return repeatID(s.id, s.contentID, binary.BigEndian.AppendUint32(nil, repeat)), true
}

// take removes the series that are due, which then give out no more ids.
func (o *openSeries) take(due func(*series) bool) (taken []*series) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(s *series) bool {
		if !due(s) {
			return false
		}
		if taken = append(taken, s); o.latest[s.of] == s {
			delete(o.latest, s.of)
		}
		return true
	})
	return taken
}

func (o *openSeries) isEmpty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.all) == 0
}

func anySeries(*series) bool { return true }

// endSeries ends the series that are due. If it fails, their rows stay until
// they expire.
func (s *Store) endSeries(ctx context.Context, due func(*series) bool) error {
	for step := range slices.Chunk(s.series.take(due), 100) { // lets requests in between
		var emptied []string
		err := s.transact(ctx, func(tx tx) error {
			for _, ended := range step {
				gone, err := tx.dropIDs(ended.id, seriesLength-1-ended.repeats)
				if err != nil {
					return err
				}
				if gone {
					emptied = append(emptied, ended.contentID)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, contentID := range emptied {
			s.dropContent(ctx, contentID)
		}
	}
	return nil
}

// dropIDs takes ids from a row, which goes with its last.
func (t tx) dropIDs(seriesID string, ids int) (gone bool, err error) {
	if err := t.exec("UPDATE responses SET ids = ids - ? WHERE id = ?", ids, seriesID); err != nil {
		return false, err
	}
	deleted, err := t.count("DELETE FROM responses WHERE id = ? AND ids = 0", seriesID)
	return deleted > 0, err
}

// dropContent deletes a content that has no row left. In the transaction that
// deleted a row, two such calls would deadlock, or each see the other's row.
func (s *Store) dropContent(ctx context.Context, id string) {
	// The sweep takes what this leaves.
	_ = s.transact(ctx, func(tx tx) error { return tx.exec(deleteUnusedContents+" AND id = ?", id) })
}

// removals counts the times that an operator has erased or moved responses. Once
// it rises, an open series may have lost its row.
func (t tx) removals() (total int64, err error) {
	err = t.row("SELECT total FROM response_removals").Scan(&total)
	return total, err
}

func (t tx) countRemoval() error {
	return t.exec("UPDATE response_removals SET total = total + 1")
}

func (s *Store) endSeriesRegularly() {
	ticker := time.NewTicker(removalNotice / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = s.endDueSeries(s.life) // the sweep reports a database that is down
		case <-s.life.Done():
			return
		}
	}
}

func (s *Store) endDueSeries(ctx context.Context) error {
	if s.series.isEmpty() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	now := s.options.Now()
	var removals int64
	err := s.transact(ctx, func(tx tx) (err error) {
		removals, err = tx.removals()
		return err
	})
	if err != nil {
		return err
	}
	return s.endSeries(ctx, func(open *series) bool {
		open.trustedUntil = now.Add(removalNotice)
		return !now.Before(open.end) || open.removals < removals
	})
}

// afterRemoval returns once no series gives out ids of the rows that were removed.
func (s *Store) afterRemoval(ctx context.Context, rows int) error {
	if rows > 0 && s.db.dialect != sqliteDialect { // which has no replicas
		time.Sleep(removalNotice)
	}
	return s.endDueSeries(ctx)
}
