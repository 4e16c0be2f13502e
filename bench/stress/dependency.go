package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	pb "github.com/qdrant/go-client/qdrant"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// Reprise's default deadlines, around which a slow dependency is made to answer.
const (
	storeDeadline    = 100 * time.Millisecond
	embedderDeadline = 180 * time.Millisecond
)

// dependency is a server behind Toxiproxy.
type dependency struct {
	name     string
	label    string // its name in /metrics
	deadline time.Duration
	// crash loses the server's data, and returns what brings it back.
	crash func() (restart func())

	t     *testing.T
	proxy *toxiproxy.Proxy
}

func (d dependency) behindProxy(t *testing.T, address string) *dependency {
	toxics := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	d.t, d.proxy = t, toxiproxy.NewProxy(toxics, d.name, "127.0.0.1:0", address)
	require.NoError(t, d.proxy.Start())
	t.Cleanup(d.proxy.Stop)
	return &d
}

// fault breaks a dependency, and returns what restores it.
type fault struct {
	name  string
	apply func(*dependency) (restore func())
}

var (
	killed = fault{"killed", (*dependency).kill}
	hung   = fault{"hung", (*dependency).hang}
	slowed = fault{"slowed", (*dependency).slow}
)

func (d *dependency) kill() (restore func()) {
	d.proxy.Stop()
	restart := d.crash()
	return func() {
		restart()
		require.NoError(d.t, d.proxy.Start())
	}
}

// hang accepts connections and never answers.
func (d *dependency) hang() (restore func()) { return d.poison("timeout", `{"timeout":0}`) }

// slow answers most calls just in time, so that the breaker seldom opens.
func (d *dependency) slow() (restore func()) {
	ms := d.deadline.Milliseconds()
	return d.poison("latency", fmt.Sprintf(`{"latency":%d,"jitter":%d}`, ms*7/10, ms*4/10))
}

func (d *dependency) poison(kind, attributes string) (restore func()) {
	_, err := d.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"name":%q,"type":%[1]q,"attributes":%s}`, kind, attributes)))
	require.NoError(d.t, err)
	return func() { require.NoError(d.t, d.proxy.Toxics.RemoveToxic(d.t.Context(), kind)) }
}

func startRedis(t *testing.T) *dependency {
	port := testenv.FreePort(t)
	stop := testenv.StartRedis(t, port, "")
	return dependency{name: "Redis", label: "store", deadline: storeDeadline, crash: func() func() {
		stop()
		return func() { stop = testenv.StartRedis(t, port, "") }
	}}.behindProxy(t, "127.0.0.1:"+port)
}

func startEmbedder(t *testing.T) *dependency {
	server := rig.Provider(t, answer)
	return dependency{name: "embedder", label: "embedder", deadline: embedderDeadline, crash: func() func() {
		return func() {} // it has no data
	}}.behindProxy(t, server.Listener.Addr().String())
}

// startQdrant cannot end a server that is not its own. To Reprise, closed
// connections and lost collections look the same.
func startQdrant(t *testing.T, collection string) *dependency {
	name, address := "Qdrant", *qdrantURL
	if address == "" {
		name, address = "Qdrant's stand-in", standin.Start(t, standin.Options{}).URL
	}
	parsed, err := url.Parse(address)
	require.True(t, err == nil && parsed.Scheme == "http" && parsed.Port() != "", "-qdrant must look like http://127.0.0.1:6334")
	conn, err := grpc.NewClient(parsed.Host, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	drop := func() { dropCollections(t, pb.NewCollectionsClient(conn), collection) }
	t.Cleanup(func() { drop(); conn.Close() })
	return dependency{name: name, label: "index", deadline: storeDeadline, crash: func() func() {
		drop()
		return func() {}
	}}.behindProxy(t, parsed.Host)
}

func dropCollections(t *testing.T, collections pb.CollectionsClient, prefix string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	list, err := collections.List(ctx, &pb.ListCollectionsRequest{})
	require.NoError(t, err)
	for _, c := range list.GetCollections() {
		if strings.HasPrefix(c.GetName(), prefix) {
			_, err := collections.Delete(ctx, &pb.DeleteCollection{CollectionName: c.GetName()})
			require.NoError(t, err)
		}
	}
}
