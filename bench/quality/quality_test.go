package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

// recklessCache serves the first answer of a namespace to every later request.
func recklessCache(t *testing.T, d *driver) (url string) {
	provider := rig.Provider(t, d.respond).Config.Handler
	first := map[string][]byte{}
	return rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		namespace := r.Header.Get("Reprise-Namespace")
		if first[namespace] == nil {
			reply := httptest.NewRecorder()
			provider.ServeHTTP(reply, r)
			first[namespace] = reply.Body.Bytes()
		} else {
			w.Header().Set("Cache-Status", "reprise; hit; detail=semantic")
		}
		_, _ = w.Write(first[namespace])
	})).URL
}

type verdict struct {
	testing.TB
	missed bool
}

func (v *verdict) Fail() { v.missed = true }

func missesATarget(s set, got tally) bool {
	var v verdict
	s.report(&v, defaultThreshold, got, true)
	return v.missed
}

func TestARecklessCacheMissesTheTargets(t *testing.T) {
	*topicsFlag = "all"
	t.Cleanup(func() { *topicsFlag = "open" })
	for _, c := range []struct {
		set         set
		hits, wrong ratio
	}{
		{set{"support-ko", supportTraffic, 0, 0.02}, ratio{89, 90}, ratio{75, 89}},
		{set{"near-miss-fresh", nearMisses, 0, 0.03}, ratio{1, 60}, ratio{119, 119}},
		{set{"must-miss-fresh", mustMisses, 0, 0.03}, ratio{}, ratio{40, 40}},
	} {
		d := new(driver)
		got := d.play(t, recklessCache(t, d), c.set.name, c.set.build(source{t, 1}, c.set.name))
		assert.Equal(t, c.hits, got.hits, c.set.name)
		assert.Equal(t, c.wrong, got.wrong, c.set.name)
		assert.True(t, missesATarget(c.set, got), c.set.name)
	}
}

func TestABusyEmbedderCannotPassForASafeMatcher(t *testing.T) {
	var got tally
	got.count(step{role: trap}, "reprise; fwd=miss", nil)
	assert.False(t, missesATarget(set{}, got))
	got.count(step{role: trap}, "reprise; fwd=miss; detail=embedder_busy", nil)
	assert.True(t, missesATarget(set{}, got))
}
