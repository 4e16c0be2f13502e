package embed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var tinyContent = map[string]string{"tokenizer.json": "the vocabulary", "model.safetensors": "a few weights"}

func tinyFile(name string) modelFile {
	return modelFile{name, fmt.Sprintf("%x", sha256.Sum256([]byte(tinyContent[name]))), int64(len(tinyContent[name]))}
}

var tiny = spec{name: "maker/tiny", revision: "abc", tokenizer: tinyFile("tokenizer.json"), weights: tinyFile("model.safetensors")}

func serveTiny(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, tinyContent[strings.TrimPrefix(r.URL.Path, "/maker/tiny/resolve/abc/")])
}

// startHub returns the count of the requests that it gets.
func startHub(t *testing.T, handler http.HandlerFunc) *atomic.Int64 {
	var requests atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL+"/")
	t.Setenv("HF_HUB_OFFLINE", "0")
	return &requests
}

func pullTiny(ctx context.Context, dir string) error {
	return LocalOptions{ModelDir: dir}.pull(ctx, []spec{tiny})
}

func cached(dir, name string) string {
	return filepath.Join(dir, "models--maker--tiny", "snapshots", "abc", name)
}

func assertContent(t *testing.T, want, name string) {
	t.Helper()
	got, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
}

func TestPullFillsTheCacheOnce(t *testing.T) {
	requests, dir := startHub(t, serveTiny), t.TempDir()
	for range 2 {
		require.NoError(t, pullTiny(t.Context(), dir))
	}
	assert.EqualValues(t, 2, requests.Load())
	assertContent(t, "a few weights", cached(dir, "model.safetensors"))
}

func TestProcessesThatShareACacheDownloadOnce(t *testing.T) {
	requests, dir := startHub(t, serveTiny), t.TempDir()
	var pulls sync.WaitGroup
	for range 4 {
		pulls.Go(func() { assert.NoError(t, pullTiny(t.Context(), dir)) })
	}
	pulls.Wait()
	assert.EqualValues(t, 2, requests.Load())
}

func TestABadDownloadLeavesNothingAndTheNextOneSucceeds(t *testing.T) {
	for cause, handler := range map[string]http.HandlerFunc{
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "14")
			fmt.Fprint(w, "the voc")
		},
		"damaged": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>Sign in</p>") },
		"expected 14 bytes": func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, "the vocabulary")
			}
		},
		"404": http.NotFound,
	} {
		t.Run(cause, func(t *testing.T) {
			dir := t.TempDir()
			startHub(t, handler)
			assert.ErrorContains(t, pullTiny(t.Context(), dir), cause)
			assert.NoFileExists(t, cached(dir, "tokenizer.json"))
			assert.NoFileExists(t, cached(dir, "tokenizer.json.partial"))
			startHub(t, serveTiny)
			assert.NoError(t, pullTiny(t.Context(), dir))
		})
	}
}

func TestADownloadEndsWhenTheHubFallsSilentButNotWhileItIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for range 3 {
				time.Sleep(stallTimeout / 2)
				fmt.Fprint(w, "x")
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		}))
		start := time.Now()
		client := hub.Client()
		t.Setenv("HF_ENDPOINT", hub.URL)
		var progress strings.Builder
		err := LocalOptions{Progress: &progress}.fetch(t.Context(), client, tiny, tiny.weights, io.Discard)
		assert.ErrorIs(t, err, errStalled)
		assert.Contains(t, progress.String(), "maker/tiny/model.safetensors")
		assert.Equal(t, 3*stallTimeout/2+stallTimeout, time.Since(start))
	})
}

func TestADamagedFileInTheCacheHeals(t *testing.T) {
	startHub(t, serveTiny)
	dir := t.TempDir()
	require.NoError(t, pullTiny(t.Context(), dir))
	for _, damage := range []string{"", "a few", "a few weighTs", "a few weights and more"} {
		require.NoError(t, os.WriteFile(cached(dir, "model.safetensors"), []byte(damage), 0o600))
		require.NoError(t, os.WriteFile(cached(dir, "model.safetensors.partial"), []byte("left by a killed process"), 0o600))
		require.NoError(t, pullTiny(t.Context(), dir))
		assertContent(t, "a few weights", cached(dir, "model.safetensors"))
	}
}

func TestAPlainFolderIsCheckedButNeverDownloadedOver(t *testing.T) {
	requests := startHub(t, serveTiny)
	for _, name := range []string{"tiny", "maker/tiny"} {
		dir := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
		assert.ErrorIs(t, pullTiny(t.Context(), dir), os.ErrNotExist)
		for file, content := range tinyContent {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name, file), []byte(content), 0o600))
		}
		assert.NoError(t, pullTiny(t.Context(), dir))

		weights := filepath.Join(dir, name, "model.safetensors")
		require.NoError(t, os.WriteFile(weights, []byte("other weights"), 0o600))
		assert.ErrorContains(t, pullTiny(t.Context(), dir), weights+": damaged")
		assertContent(t, "other weights", weights)
	}
	assert.Zero(t, requests.Load())
}

func TestOfflineModeUsesTheDiskAndNeverTheHub(t *testing.T) {
	requests, dir := startHub(t, serveTiny), t.TempDir()
	for _, value := range []string{"1", "true", "Yes", "ON"} {
		t.Setenv("HF_HUB_OFFLINE", value)
		assert.ErrorContains(t, pullTiny(t.Context(), dir), "HF_HUB_OFFLINE")
	}
	assert.Zero(t, requests.Load())
	t.Setenv("HF_HUB_OFFLINE", "0")
	require.NoError(t, pullTiny(t.Context(), dir))
	t.Setenv("HF_HUB_OFFLINE", "1")
	assert.NoError(t, pullTiny(t.Context(), dir))
}

func TestCloseStopsADownload(t *testing.T) {
	started := make(chan struct{})
	startHub(t, func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
	})
	options := LocalOptions{ModelDir: t.TempDir()}
	local := NewLocal(options)
	<-started
	local.Close()
	assert.ErrorIs(t, local.Wait(t.Context()), errClosed)
	assert.False(t, OnDisk(options))
}

func TestARealModelRunsOfflineAndNoticesDamageWhileInUse(t *testing.T) {
	requireModels(t)
	requests := startHub(t, http.NotFound)
	options := LocalOptions{ModelDir: t.TempDir(), EnglishOnly: true}
	source, _ := LocalOptions{}.folder(englishSpec)
	plain := filepath.Join(options.ModelDir, path.Base(English))
	require.NoError(t, os.Mkdir(plain, 0o700))
	for _, f := range englishSpec.files() {
		content, err := os.ReadFile(filepath.Join(source, f.name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(plain, f.name), content, 0o600))
	}
	assert.True(t, OnDisk(options))
	local := NewLocal(options)
	defer local.Close()
	_, err := local.Embed(t.Context(), "before")
	require.NoError(t, err)

	require.NoError(t, os.Truncate(filepath.Join(plain, englishSpec.weights.name), 1<<20))
	_, err = local.Embed(t.Context(), "after")
	assert.ErrorIs(t, err, errChanged)
	assert.False(t, OnDisk(options))
	assert.Zero(t, requests.Load())
}

func TestDefaultModelDirFollowsHuggingFace(t *testing.T) {
	settings := []struct{ variable, suffix string }{
		{"XDG_CACHE_HOME", "huggingface/hub"}, {"HF_HOME", "hub"}, {"HUGGINGFACE_HUB_CACHE", ""}, {"HF_HUB_CACHE", ""},
	}
	for _, s := range settings {
		t.Setenv(s.variable, "")
	}
	t.Setenv("TEST_DISK", "disk")
	home, _ := os.UserHomeDir()
	assert.Equal(t, filepath.Join(home, ".cache/huggingface/hub"), DefaultModelDir())
	for _, s := range settings { // each overrides those before it
		for value, want := range map[string]string{
			s.variable: s.variable, "~": home, "~/" + s.variable: filepath.Join(home, s.variable), "a/~/b": "a/~/b",
			"~no-such-user/a": "~no-such-user/a", "$TEST_DISK/${TEST_DISK}/$TEST_UNSET": "disk/disk/$TEST_UNSET",
		} {
			t.Setenv(s.variable, value)
			assert.Equal(t, filepath.Join(want, s.suffix), DefaultModelDir())
		}
	}
}
