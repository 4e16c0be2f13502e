package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/eval"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/proxy"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestShadowModeRecordsWhatReplayAndCalibrateRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traffic.jsonl")
	s := servertest.Start(t, "MODE=shadow", "RECORD_FILE="+path)
	for _, api := range servertest.ChatAPIs {
		s.Post(api, fake.Body(api, servertest.Model, true, "", "When do you open on "+api+"?")).Is("miss")
		s.Ask(api, "When do you open on "+api+"?").Is("miss")
		s.Ask(api, "When do you open on "+api+"?", "Reprise-Namespace: other").Is("miss")
		s.Ask(api, "My private matter", "Cache-Control: no-store")
	}
	s.Post(fake.Chat, fake.Body(fake.Chat, servertest.Model, false, "", "Name a river.", "The Nile.", "Another?")).Is("miss")

	// A crash leaves half a line, which the next start drops.
	s = s.Restart("RECORD_FILE=")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(whole, `{"time":"2027-`...), 0o600))
	require.NoError(t, os.Chmod(path, 0o644))
	s = s.Restart("RECORD_FILE=" + path)
	s.Ask(fake.Chat, "Do you deliver?").Is("miss")
	s = s.Restart()

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(text), servertest.Key)
	assert.NotContains(t, string(text), "private")
	if info, _ := os.Stat(path); runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}

	replayed := gjson.Parse(operate(t, s, "SIMILARITY_THRESHOLD=off").run("replay", path, "--json"))
	assert.EqualValues(t, 11, replayed.Get("requests").Int())
	assert.EqualValues(t, 3, replayed.Get("outcomes.exact").Int())
	assert.Zero(t, replayed.Get("estimated.without_answer").Int()+replayed.Get("estimated.without_time").Int())
	dataset, err := eval.ReadDataset(strings.NewReader(string(text)))
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(*dataset), "Do you deliver?")
	assert.NotContains(t, fmt.Sprint(*dataset), "Another?")
}

func TestARecordingStopsAtItsSizeAndHarmsNoOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traffic.jsonl")
	s := servertest.Start(t, "MODE=shadow", "RECORD_FILE="+path, "RECORD_MAX_SIZE=2KB")
	for i := range 20 {
		s.Ask(fake.Chat, fmt.Sprint("Question ", i)).Is("miss")
	}
	require.Eventually(t, func() bool { return s.Health()["recording"] != nil }, time.Minute, 10*time.Millisecond)
	assert.ErrorContains(t, s.Health()["recording"], "REPRISE_RECORD_MAX_SIZE")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.InDelta(t, 1500, info.Size(), 548)

	_, err = proxy.OpenRecording(path, 1000)
	assert.ErrorContains(t, err, "another process")
	_, err = proxy.OpenRecording(operate(t, s).file("my notes"), 1000)
	assert.ErrorContains(t, err, "not a recording")
}
