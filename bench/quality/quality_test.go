package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recklessCache serves the first answer of a namespace to every later request.
func recklessCache(t *testing.T) *driver {
	d := new(driver)
	upstream := d.provider()
	t.Cleanup(upstream.Close)
	first := map[string][]byte{}
	cache := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		namespace := r.Header.Get("Reprise-Namespace")
		if first[namespace] == nil {
			reply := httptest.NewRecorder()
			upstream.Config.Handler.ServeHTTP(reply, r)
			first[namespace] = reply.Body.Bytes()
		} else {
			w.Header().Set("Cache-Status", "reprise; hit; detail=semantic")
		}
		_, _ = w.Write(first[namespace])
	}))
	t.Cleanup(cache.Close)
	d.url = cache.URL
	return d
}

func TestARecklessCacheMissesTheTargets(t *testing.T) {
	d := recklessCache(t)
	for _, c := range []struct {
		set         set
		hits, wrong ratio
	}{
		{set{"support-ko", supportTraffic, 0, 0.02}, ratio{89, 90}, ratio{75, 89}},
		{set{"near-miss-fresh", nearMisses, 0, 0.03}, ratio{1, 60}, ratio{119, 119}},
		{set{"must-miss-fresh", mustMisses, 0, 0.03}, ratio{}, ratio{40, 40}},
	} {
		scenarios, err := c.set.build(source{order: 1}, c.set.name)
		require.NoError(t, err)
		got, err := d.playAll(c.set.name, scenarios, 1)
		require.NoError(t, err)
		assert.Equal(t, c.hits, got.hits, c.set.name)
		assert.Equal(t, c.wrong, got.wrong, c.set.name)

		rows := []*row{{set: c.set, results: map[string]tally{defaultSetting: got}}}
		assert.ErrorContains(t, report(io.Discard, rows, []string{defaultSetting}), c.set.name)
	}
}

func TestABusyEmbedderCannotPassForASafeMatcher(t *testing.T) {
	var got tally
	got.count(step{role: trap}, outcome{status: "reprise; fwd=miss; detail=embedder_busy"})
	var out strings.Builder
	rows := []*row{{set: set{name: "traps"}, results: map[string]tally{defaultSetting: got}}}
	require.Error(t, report(&out, rows, []string{defaultSetting}))
	assert.Contains(t, out.String(), "100.0% (1/1) missed because the embedder was busy")
}
