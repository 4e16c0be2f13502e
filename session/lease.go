package session

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
	"uuid"
)

// A running turn renews its lease, so a process that was killed holds a
// session for at most leaseTime.
const (
	leaseTime     = 5 * time.Second
	renewInterval = leaseTime / 3
)

// hangUpDelay is how long after a client's next request its hang-up may be noticed.
const hangUpDelay = 100 * time.Millisecond

const endLease = "lease_holder = '', lease_until = 0"

// lease is a turn's hold on its session. Within a process the hold is an entry
// of Store.running, and between processes a token in the session's row. Every
// write checks that token, so a turn that lost its lease can save nothing.
type lease struct {
	token  string
	client context.Context
	done   chan struct{}

	mu    sync.Mutex
	timer *time.Timer
}

// claim takes the session within this process.
func (t *Turn) claim(ctx context.Context) error {
	t.token, t.client, t.done = t.store.process+"/"+uuid.New().String(), ctx, make(chan struct{})
	for {
		value, taken := t.store.running.LoadOrStore(t.ref, t)
		if !taken {
			return nil
		}
		// A client that gives up and asks again must not be in its own way.
		other := value.(*Turn)
		select {
		case <-other.client.Done():
		case <-time.After(hangUpDelay):
			return ErrBusy
		}
		select {
		case <-other.done:
		case <-time.After(time.Second):
			return ErrBusy
		}
	}
}

func (t *Turn) released() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *Turn) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	t.store.running.CompareAndDelete(t.ref, t)
	close(t.done)
}

func (t *Turn) startRenewing() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.released() {
		t.timer = time.AfterFunc(renewInterval, t.renew)
	}
}

func (t *Turn) renew() {
	err := t.store.callInTurn(t.client, func(tx tx) error {
		return t.update(tx, "lease_until = ?", tx.db.NowMilli()+leaseTime.Milliseconds())
	})
	if !errors.Is(err, ErrLost) && t.store.life.Err() == nil {
		t.startRenewing()
	}
}

// heldElsewhere reports whether another process is running a turn. A token of
// this process is left over from a turn that could not reach the database.
func (t tx) heldElsewhere(h header) bool {
	return h.leaseUntil > t.db.NowMilli() && !strings.HasPrefix(h.leaseHolder, t.process)
}

// takeLease gives the session to token, or to nobody if that is empty. What an
// earlier holder left pending is aborted.
func (t tx) takeLease(h header, token string) error {
	if h.leaseHolder != "" {
		err := t.Exec("UPDATE chat_messages SET status = ?, updated_at = ? WHERE session_id = ? AND seq > ? AND status = ?",
			string(Aborted), t.db.NowMilli(), h.id, h.cutSeq, string(Pending))
		if err != nil {
			return err
		}
	}
	var until int64
	if token != "" {
		until = t.db.NowMilli() + leaseTime.Milliseconds()
	}
	return t.Exec("UPDATE chat_sessions SET lease_holder = ?, lease_until = ? WHERE id = ?", token, until, h.id)
}
