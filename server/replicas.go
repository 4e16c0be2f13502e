package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/session"
)

const (
	announceInterval = 500 * time.Millisecond
	// announcementLifetime is how long a replica that has stopped still counts.
	announcementLifetime = 3 * time.Second
)

var errIndexNotShared = errors.New("the replicas that share this Redis do not share one vector index, so each misses rewordings of what the others stored: " +
	"set REPRISE_QDRANT_URL and REPRISE_QDRANT_COLLECTION to the same values on each")

// announcer is a store that replicas share.
type announcer interface {
	Announce(ctx context.Context, name string, ttl time.Duration) (others map[string]string, err error)
}

// replicaWatch finds the replicas that share the store, and checks that they also
// share the session database and the index. A replica announces itself as its id
// in its session database, a space, and the name of its index.
type replicaWatch struct {
	store    announcer
	sessions *session.Store
	config   *config.Config

	// The stamps are those with which replicas were first seen to differ.
	databaseStamps, indexStamps map[string]string
	indexNotShared              atomic.Bool
}

func (w *replicaWatch) run(ctx context.Context) {
	for {
		// Health shows a store or a database that is down. The last verdict stands.
		_ = w.check(ctx)
		if !breaker.Sleep(ctx, announceInterval) {
			return
		}
	}
}

func (w *replicaWatch) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, announcementLifetime)
	defer cancel()
	id, err := w.sessions.Register(ctx)
	if err != nil {
		return err
	}
	index := w.indexName(id)
	others, err := w.store.Announce(ctx, id+" "+index, announcementLifetime)
	if err != nil {
		return err
	}
	var sharing []string
	if len(others) > 0 {
		if sharing, err = w.sessions.Replicas(ctx); err != nil {
			return err
		}
	}
	otherDatabase, otherIndex := map[string]string{}, map[string]string{}
	for name, stamp := range others {
		theirID, theirIndex, _ := strings.Cut(name, " ")
		if !slices.Contains(sharing, theirID) {
			otherDatabase[name] = stamp
		}
		if index != "" && theirIndex != "" && index != theirIndex {
			otherIndex[name] = stamp
		}
	}
	w.sessions.SetShared(!anyRunning(otherDatabase, w.databaseStamps))
	w.indexNotShared.Store(anyRunning(otherIndex, w.indexStamps))
	w.databaseStamps, w.indexStamps = otherDatabase, otherIndex
	return nil
}

// anyRunning reports whether a replica has announced itself again since it was
// first seen, as the one that this server has replaced never does. It puts the
// first stamps into current.
func anyRunning(current, first map[string]string) (running bool) {
	for name, stamp := range current {
		if firstStamp, seen := first[name]; seen {
			running, current[name] = running || stamp != firstStamp, firstStamp
		}
	}
	return running
}

// indexName is equal on replicas that share an index, and "" on one that uses none.
func (w *replicaWatch) indexName(id string) string {
	switch cfg := w.config; {
	case cfg.SimilarityThreshold.Off:
		return ""
	case cfg.QdrantURL.IsSet():
		return fmt.Sprintf("%x", sha256.Sum256([]byte(cfg.QdrantURL.URL.Host+" "+cfg.QdrantCollection)))
	}
	return id
}

// health returns what the replicas do not share, or nil.
func (w *replicaWatch) health() error {
	if w.indexNotShared.Load() {
		return errors.Join(w.sessions.Shared(), errIndexNotShared)
	}
	return w.sessions.Shared()
}
