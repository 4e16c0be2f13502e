package qdrant

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// open returns an index, and a count of its calls of OnEmpty.
func open(t *testing.T, opts Options) (*Index, *atomic.Int32) {
	emptied := new(atomic.Int32)
	x, err := Open(opts, cache.IndexOptions{Now: new(Clock).Now, OnEmpty: func() { emptied.Add(1) }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, x.Close()) })
	return x, emptied
}

// server returns options for collections of the test's own, on the server at
// QDRANT_TEST_URL or else on a stand-in.
func server(t *testing.T) Options {
	opts := Options{URL: standin.URL(t), APIKey: os.Getenv("QDRANT_TEST_API_KEY"), Collection: "test_" + rand.Text()}
	t.Cleanup(func() { dropCollections(t, opts) })
	return opts
}

func dropCollections(t *testing.T, opts Options) {
	client, err := connect(&opts)
	require.NoError(t, err)
	defer client.Close()
	list, err := client.Collections().List(context.Background(), &pb.ListCollectionsRequest{})
	require.NoError(t, err)
	for _, c := range list.GetCollections() {
		if strings.HasPrefix(c.Name, opts.Collection) {
			_, err := client.Collections().Delete(context.Background(), &pb.DeleteCollection{CollectionName: c.Name})
			require.NoError(t, err)
		}
	}
}

func awaitAbove(t *testing.T, count *atomic.Int32, n int32) {
	t.Helper()
	require.Eventually(t, func() bool { return count.Load() > n }, Patience, time.Millisecond)
}

var point = Point("a", "p", 1, 0)

func TestIndexConforms(t *testing.T) {
	RunIndex(t, func(t *testing.T, index cache.IndexOptions) cache.Index {
		x, err := Open(server(t), index)
		require.NoError(t, err)
		return x
	})
}

func TestReplicasShareTheirPoints(t *testing.T) {
	opts := server(t)
	opts.Shards, opts.Replicas = 2, 1
	writer, _ := open(t, opts)
	early, _ := open(t, opts)
	require.False(t, Populated(t, early, "p"))
	require.NoError(t, writer.Add(t.Context(), point))
	require.True(t, Populated(t, early, "p"))

	late, emptied := open(t, opts)
	require.Len(t, Nearest(t, late, point, 1), 1)
	require.NoError(t, late.Remove(t.Context(), point.Key))
	require.Empty(t, Nearest(t, writer, point, 1))
	require.Zero(t, emptied.Load(), "a replica that joins must not rebuild")
}

func TestAnotherDeploymentsCollectionsAreLeftAlone(t *testing.T) {
	opts := server(t)
	ours, _ := open(t, opts)
	opts.Collection += "-v1-staging"
	theirs, _ := open(t, opts)
	require.NoError(t, theirs.Add(t.Context(), point))
	require.False(t, Populated(t, ours, "p"))
	require.NoError(t, ours.Remove(t.Context(), point.Key))
	require.True(t, Populated(t, theirs, "p"))
}

func TestADroppedCollectionIsNoticedByAnyCall(t *testing.T) {
	opts := server(t)
	x, emptied := open(t, opts)
	for _, call := range []func(){
		func() { require.Empty(t, Nearest(t, x, point, 1)) },
		func() { require.False(t, Populated(t, x, "p")) },
		func() { require.NoError(t, x.Sweep(t.Context())) },
		func() { require.NoError(t, x.Add(t.Context(), point)) },
	} {
		require.NoError(t, x.Add(t.Context(), point))
		require.Len(t, Nearest(t, x, point, 1), 1)
		require.NoError(t, (<-x.prepare(x.collectionOf(point.Vector))).Err) // nothing is left under way
		before := emptied.Load()
		dropCollections(t, opts)
		call()
		awaitAbove(t, emptied, before)
	}
}

func TestALostPayloadIndexDoesNotStopSearches(t *testing.T) {
	x, _ := open(t, server(t))
	require.NoError(t, x.Add(t.Context(), point))
	for _, field := range []string{partitionField, expiresField} {
		_, err := x.client.Points().DeleteFieldIndex(t.Context(), &pb.DeleteFieldIndexCollection{
			CollectionName: x.collectionOf(point.Vector).name, FieldName: field, Wait: new(true),
		})
		require.NoError(t, err)
		require.Len(t, Nearest(t, x, point, 1), 1)
	}
}

func TestCreationGoesOnAfterTheCallerHasLeft(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	proceed := make(chan struct{})
	slow := standin.Start(t, standin.Options{Before: func(_ context.Context, method string) error {
		if strings.HasSuffix(method, "Collections/Create") {
			leave()
			<-proceed
		}
		return nil
	}})
	x, emptied := open(t, Options{URL: slow.URL})
	awaitAbove(t, emptied, 0)
	require.ErrorIs(t, x.Add(ctx, point), context.Canceled)
	close(proceed)
	awaitAbove(t, emptied, 1)
}

func TestADeadOrHungServerHoldsNobody(t *testing.T) {
	hung := standin.Start(t, standin.Options{Before: func(ctx context.Context, _ string) error {
		<-ctx.Done()
		return ctx.Err()
	}})
	for _, url := range []string{hung.URL, "http://127.0.0.1:" + testenv.FreePort(t)} {
		x, _ := open(t, Options{URL: url})
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := x.Search(ctx, point.Partition, point.Vector, 1)
		require.Error(t, err)
		_, err = x.Populated(ctx, point.Partition)
		require.Error(t, err)
		require.Error(t, x.Add(ctx, point))
		cancel()
	}
}

func TestTheAPIKeyIsSent(t *testing.T) {
	url := standin.Start(t, standin.Options{APIKey: "right"}).URL
	right, _ := open(t, Options{URL: url, APIKey: "right"})
	require.NoError(t, right.Add(t.Context(), point))
	wrong, _ := open(t, Options{URL: url, APIKey: "wrong"})
	require.ErrorContains(t, wrong.Add(t.Context(), point), "Unauthenticated")
}

func TestBadOptionsNameTheRule(t *testing.T) {
	for opts, rule := range map[Options]string{
		{URL: "127.0.0.1:6334"}:                      "must look like",
		{URL: "http://:hunter2@127.0.0.1"}:           "must look like",
		{URL: "http://127.0.0.1:99999"}:              "must look like",
		{URL: "http://127.0.0.1:6333"}:               "gRPC port",
		{URL: "http://127.0.0.1", Collection: "a/b"}: "collection name",
		{URL: "http://127.0.0.1", Shards: -1}:        "negative",
	} {
		_, err := Open(opts, cache.IndexOptions{})
		require.ErrorContains(t, err, rule)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
