// Package qdrant is the Index that replicas share.
package qdrant

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
	"uuid"

	pb "github.com/qdrant/go-client/qdrant"
	"golang.org/x/sync/singleflight"

	"github.com/reprise-proxy/reprise/cache"
)

// A point's payload. It holds digests and a time, and never a user's text.
const (
	keyField       = "key"
	partitionField = "partition"
	expiresField   = "expires" // in microseconds, which a float64 holds exactly
)

// batchSize is how many points go in one call.
const batchSize = 256

// Index is a cache.Index with one Qdrant collection for each model and
// dimension.
type Index struct {
	opts    Options
	client  *pb.GrpcClient
	now     func() time.Time
	onEmpty func()

	// Work that outlasts a caller's deadline runs until life ends.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	preparing  singleflight.Group
	close      func() error

	mu     sync.Mutex
	listed bool
	known  map[string]time.Time // collections, and when each was first seen
}

var _ cache.Index = (*Index)(nil)

// Open returns an index without waiting for the server. It fails only for bad
// options. OnEmpty is not called for a server that has the collections.
func Open(opts Options, index cache.IndexOptions) (*Index, error) {
	client, err := connect(&opts)
	if err != nil {
		return nil, err
	}
	x := &Index{opts: opts, client: client, now: index.Now, onEmpty: index.OnEmpty, known: map[string]time.Time{}}
	if x.now == nil {
		x.now = time.Now
	}
	if x.onEmpty == nil {
		x.onEmpty = func() {}
	}
	x.life, x.end = context.WithCancel(context.Background())
	x.close = sync.OnceValue(client.Close)
	x.background.Go(x.firstContact)
	return x, nil
}

// Close ends the work in the background and the connection.
func (x *Index) Close() error {
	x.mu.Lock()
	x.end()
	x.mu.Unlock()
	x.background.Wait()
	return x.close()
}

// Add implements cache.Index.
func (x *Index) Add(ctx context.Context, points ...cache.Point) error {
	groups := map[collection][]*pb.PointStruct{}
	for _, p := range points {
		c := x.collectionOf(p.Vector)
		groups[c] = append(groups[c], &pb.PointStruct{
			Id:      pointID(p.Key),
			Vectors: pb.NewVectorsDense(p.Vector.Values),
			Payload: map[string]*pb.Value{
				keyField:       pb.NewValueString(p.Key.String()),
				partitionField: pb.NewValueString(p.Partition.String()),
				expiresField:   pb.NewValueInt(p.Expires.UnixMicro()),
			},
		})
	}
	for c, group := range groups {
		for batch := range slices.Chunk(group, batchSize) {
			err := x.use(ctx, c, func() error {
				_, err := x.client.Points().Upsert(ctx, &pb.UpsertPoints{CollectionName: c.name, Points: batch, Wait: new(true)})
				return err
			})
			if err != nil {
				return fmt.Errorf("add to Qdrant: %w", err)
			}
		}
	}
	return nil
}

// Search implements cache.Index.
func (x *Index) Search(ctx context.Context, partition cache.Key, vector cache.Vector, limit int) ([]cache.Neighbour, error) {
	if limit <= 0 {
		return nil, nil
	}
	c := x.collectionOf(vector)
	var found []*pb.ScoredPoint
	err := x.use(ctx, c, func() error {
		reply, err := x.client.Points().Query(ctx, &pb.QueryPoints{
			CollectionName: c.name,
			Query:          pb.NewQueryDense(vector.Values),
			Filter:         x.unexpiredIn(partition),
			Limit:          new(uint64(limit)),
			WithPayload:    pb.NewWithPayloadInclude(keyField),
		})
		if found = reply.GetResult(); isMissing(err) {
			x.prepare(c) // there is nothing to find in it, so nothing to wait for
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("search Qdrant: %w", err)
	}
	neighbours := make([]cache.Neighbour, 0, len(found))
	for _, point := range found {
		n := cache.Neighbour{Similarity: max(-1, min(1, float64(point.GetScore())))}
		if n.Key.UnmarshalText([]byte(point.GetPayload()[keyField].GetStringValue())) == nil {
			neighbours = append(neighbours, n)
		}
	}
	return neighbours, nil
}

// Populated implements cache.Index. It asks for the list of collections only
// if those that it knows hold nothing: another replica may have made one.
func (x *Index) Populated(ctx context.Context, partition cache.Key) (bool, error) {
	known := x.knownCollections()
	if found, err := x.holds(ctx, known, partition); found || err != nil {
		return found, err
	}
	names, err := x.list(ctx)
	if err != nil {
		return false, err
	}
	return x.holds(ctx, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(known, name) }), partition)
}

func (x *Index) holds(ctx context.Context, names []string, partition cache.Key) (bool, error) {
	for _, name := range names {
		var reply *pb.ScrollResponse
		err := x.useIfPresent(ctx, name, func() (err error) {
			reply, err = x.client.Points().Scroll(ctx, &pb.ScrollPoints{
				CollectionName: name, Filter: x.unexpiredIn(partition), Limit: new(uint32(1)), WithPayload: pb.NewWithPayload(false),
			})
			return err
		})
		if err != nil {
			return false, fmt.Errorf("search Qdrant: %w", err)
		}
		if len(reply.GetResult()) > 0 {
			return true, nil
		}
	}
	return false, nil
}

// Remove implements cache.Index.
func (x *Index) Remove(ctx context.Context, keys ...cache.Key) error {
	var selectors []*pb.PointsSelector
	for batch := range slices.Chunk(keys, batchSize) {
		ids := make([]*pb.PointId, len(batch))
		for i, key := range batch {
			ids[i] = pointID(key)
		}
		selectors = append(selectors, pb.NewPointsSelectorIDs(ids))
	}
	return x.deleteEverywhere(ctx, selectors...)
}

// Sweep implements cache.Index.
func (x *Index) Sweep(ctx context.Context) error {
	expired := pb.NewRange(expiresField, &pb.Range{Lte: new(float64(x.now().UnixMicro()))})
	return x.deleteEverywhere(ctx, pb.NewPointsSelectorFilter(&pb.Filter{Must: []*pb.Condition{expired}}))
}

func (x *Index) deleteEverywhere(ctx context.Context, selectors ...*pb.PointsSelector) error {
	names, err := x.list(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		for _, selector := range selectors {
			err := x.useIfPresent(ctx, name, func() error {
				_, err := x.client.Points().Delete(ctx, &pb.DeletePoints{CollectionName: name, Points: selector, Wait: new(true)})
				return err
			})
			if err != nil {
				return fmt.Errorf("delete from Qdrant: %w", err)
			}
		}
	}
	return nil
}

func (x *Index) unexpiredIn(partition cache.Key) *pb.Filter {
	return &pb.Filter{Must: []*pb.Condition{
		pb.NewMatchKeyword(partitionField, partition.String()),
		pb.NewRange(expiresField, &pb.Range{Gt: new(float64(x.now().UnixMicro()))}),
	}}
}

// pointID folds a key into a UUID, the longest id that Qdrant takes.
func pointID(key cache.Key) *pb.PointId {
	var id uuid.UUID
	for i, b := range key {
		id[i%len(id)] ^= b
	}
	return pb.NewIDUUID(id.String())
}
