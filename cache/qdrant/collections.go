package qdrant

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	formatVersion  = "-v1-"
	prepareTimeout = time.Minute
	contactRetry   = time.Second
)

var (
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	ourSuffix = regexp.MustCompile(`^[a-z0-9_]*-[0-9a-f]{16}-[0-9]+$`)
)

// collection names a collection. One without a dimension is only known from a
// list, and is not made again if it goes: its model may be out of use.
type collection struct {
	name      string
	dimension int
}

// collectionOf spells out the model for the operator, and adds a digest since
// two models may be spelled alike.
func (x *Index) collectionOf(v cache.Vector) collection {
	model := notInName.ReplaceAllString(strings.ToLower(v.Model), "_")
	digest := sha256.Sum256([]byte(v.Model))
	return collection{fmt.Sprintf("%s%s%.60s-%x-%d", x.opts.Collection, formatVersion, model, digest[:8], len(v.Values)), len(v.Values)}
}

// use makes a call, and again once what it lacked has been prepared.
func (x *Index) use(ctx context.Context, c collection, call func() error) error {
	err := call()
	if !isMissing(err) && !isUnindexed(err) {
		return err
	}
	// Twice, since the first may join work that began before the loss.
	for range 2 {
		select {
		case result := <-x.prepare(c):
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		if err = call(); !isMissing(err) && !isUnindexed(err) {
			break
		}
	}
	return err
}

func (x *Index) useIfPresent(ctx context.Context, name string, call func() error) error {
	if err := x.use(ctx, collection{name: name}, call); !isMissing(err) {
		return err
	}
	return nil
}

func isMissing(err error) bool { return status.Code(err) == codes.NotFound }

// isUnindexed recognises strict mode's refusal of a filter.
func isUnindexed(err error) bool {
	return status.Code(err) == codes.InvalidArgument && strings.Contains(err.Error(), "Index required")
}

// prepare makes a collection and its payload indexes, where they are missing.
// That takes longer than a caller waits, so it goes on in the background.
func (x *Index) prepare(c collection) <-chan singleflight.Result {
	return x.preparing.DoChan(fmt.Sprint(c), func() (any, error) {
		if !x.enter() {
			return nil, x.life.Err()
		}
		defer x.background.Done()
		ctx, cancel := context.WithTimeout(x.life, prepareTimeout)
		defer cancel()
		if c.dimension > 0 {
			created, err := x.createCollection(ctx, c)
			if err != nil {
				return nil, err
			}
			if created {
				defer x.onEmpty() // after the indexes, which should precede the points
			}
		}
		return nil, x.createIndexes(ctx, c.name)
	})
}

// enter counts work in the background, unless the index is closed.
func (x *Index) enter() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.life.Err() != nil {
		return false
	}
	x.background.Add(1)
	return true
}

func (x *Index) createCollection(ctx context.Context, c collection) (created bool, err error) {
	exists := func() bool {
		reply, _ := x.client.Collections().CollectionExists(ctx, &pb.CollectionExistsRequest{CollectionName: c.name})
		return reply.GetResult().GetExists()
	}
	if exists() {
		return false, nil
	}
	request := &pb.CreateCollection{
		CollectionName: c.name,
		VectorsConfig:  pb.NewVectorsConfig(&pb.VectorParams{Size: uint64(c.dimension), Distance: pb.Distance_Cosine}),
		// Every search is within a partition, so only partitions get a graph.
		HnswConfig: &pb.HnswConfigDiff{M: new(uint64(0)), PayloadM: new(uint64(16))},
	}
	if x.opts.Shards > 0 {
		request.ShardNumber = new(uint32(x.opts.Shards))
	}
	if x.opts.Replicas > 0 {
		request.ReplicationFactor = new(uint32(x.opts.Replicas))
	}
	// Another replica may win the race. The collection is empty all the same.
	if _, err := x.client.Collections().Create(ctx, request); err != nil && !exists() {
		return false, fmt.Errorf("create collection %s: %w", c.name, err)
	}
	x.note(c.name)
	return true, nil
}

func (x *Index) createIndexes(ctx context.Context, name string) error {
	info, err := x.client.Collections().Get(ctx, &pb.GetCollectionInfoRequest{CollectionName: name})
	if err != nil {
		return fmt.Errorf("inspect collection %s: %w", name, err)
	}
	for _, index := range []*pb.CreateFieldIndexCollection{{
		FieldName:        partitionField,
		FieldType:        pb.FieldType_FieldTypeKeyword.Enum(),
		FieldIndexParams: pb.NewPayloadIndexParamsKeyword(&pb.KeywordIndexParams{IsTenant: new(true)}),
	}, {
		FieldName:        expiresField,
		FieldType:        pb.FieldType_FieldTypeInteger.Enum(),
		FieldIndexParams: pb.NewPayloadIndexParamsInt(&pb.IntegerIndexParams{Lookup: new(false), Range: new(true)}),
	}} {
		if info.GetResult().GetPayloadSchema()[index.FieldName] != nil {
			continue
		}
		index.CollectionName, index.Wait = name, new(true)
		if _, err := x.client.Points().CreateFieldIndex(ctx, index); err != nil {
			return fmt.Errorf("index %s of %s: %w", index.FieldName, name, err)
		}
	}
	return nil
}

// note remembers a collection, and reports whether it is new.
func (x *Index) note(name string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, known := x.known[name]
	if !known {
		x.known[name] = time.Now()
	}
	return !known
}

func (x *Index) knownCollections() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.known))
}

// list returns our collections. It calls OnEmpty if there are none at first,
// or if one has gone.
func (x *Index) list(ctx context.Context) ([]string, error) {
	asked := time.Now()
	reply, err := x.client.Collections().List(ctx, &pb.ListCollectionsRequest{})
	if err != nil {
		return nil, fmt.Errorf("list Qdrant's collections: %w", err)
	}
	var names []string
	for _, c := range reply.GetCollections() {
		if suffix, ok := strings.CutPrefix(c.GetName(), x.opts.Collection+formatVersion); ok && ourSuffix.MatchString(suffix) {
			names = append(names, c.GetName())
			if x.note(c.GetName()) {
				x.prepare(collection{name: c.GetName()}) // whoever made it may have died before its indexes
			}
		}
	}
	x.mu.Lock()
	before := len(x.known)
	maps.DeleteFunc(x.known, func(name string, seen time.Time) bool { return seen.Before(asked) && !slices.Contains(names, name) })
	empty := len(x.known) < before || !x.listed && before == 0
	x.listed = true
	x.mu.Unlock()
	if empty {
		x.onEmpty()
	}
	return names, nil
}

// firstContact connects, and finds out whether the server has our points.
func (x *Index) firstContact() {
	for {
		if _, err := x.list(x.life); err == nil {
			return
		}
		select {
		case <-time.After(contactRetry):
		case <-x.life.Done():
			return
		}
	}
}
