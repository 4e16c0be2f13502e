package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// The upstream's URL is part of every key, so stored data needs a fixed one.
// No such host exists: the fake provider stands in as the HTTP_PROXY to it.
const fixedUpstream = "http://provider.invalid/v1"

func through(proxy string) []string {
	return []string{"HTTP_PROXY=" + proxy, "http_proxy=", "NO_PROXY=", "no_proxy="}
}

// askServer returns a reply's headers and its text.
func askServer(t *testing.T, server *launch.Server, api, question string, header http.Header) (http.Header, string) {
	t.Helper()
	body := fake.Body(api, "gpt-5.4-mini", false, "You are a help desk.", question)
	if api == fake.Responses { // or no-store would rule out a hit
		body = append([]byte(`{"store":false,`), body[1:]...)
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+fake.Path(api), bytes.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer test-key")
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, header)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, "%s", reply)
	text, err := fake.ReadText(api, reply)
	require.NoError(t, err)
	return resp.Header, text
}

const (
	storedQuestion = "How do I delete a branch in Git?"
	storedAnswer   = "Run git branch -d with the name of the branch."
)

func requireStoredAnswers(t *testing.T, server *launch.Server) {
	t.Helper()
	for _, api := range chatAPIs {
		askServer(t, server, api, "Is this key accepted?", http.Header{"Cache-Control": {"no-store"}})
		header, text := askServer(t, server, api, storedQuestion, nil)
		require.Contains(t, header.Get("Cache-Status"), "detail=exact", api)
		require.Equal(t, storedAnswer, text)
		// The index fills in the background, and a miss must not store an answer of its own.
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			header, text = askServer(t, server, api, "In Git, how do I remove a branch?", http.Header{"Cache-Control": {"no-store"}})
			if text == storedAnswer || time.Now().After(deadline) {
				break
			}
		}
		require.Contains(t, header.Get("Cache-Status"), "detail=semantic", api)
	}
}

// loadQdrant restores the collection in which the first release indexed the data
// folder, and returns the settings that name it.
func loadQdrant(t *testing.T) []string {
	address, key, prefix := standin.URL(t), os.Getenv("QDRANT_TEST_API_KEY"), "test_"+rand.Text()
	u, err := url.Parse(address)
	require.NoError(t, err)
	port, _ := strconv.Atoi(u.Port()) // 0 is the default port
	client, err := pb.NewClient(&pb.Config{Host: u.Hostname(), Port: port, APIKey: key, UseTLS: u.Scheme == "https", SkipCompatibilityCheck: true})
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })

	dump, err := os.ReadFile(filepath.Join("testdata", "first-release-qdrant.jsonl"))
	require.NoError(t, err)
	lines := bytes.Split(dump, []byte("\n"))
	collection, points, indexes := new(pb.CreateCollection), new(pb.UpsertPoints), []*pb.CreateFieldIndexCollection{{}, {}}
	for i, request := range []proto.Message{collection, indexes[0], indexes[1], points} {
		require.NoError(t, protojson.Unmarshal(lines[i], request))
	}
	name := prefix + collection.CollectionName
	collection.CollectionName = name
	require.NoError(t, client.CreateCollection(t.Context(), collection))
	t.Cleanup(func() { require.NoError(t, client.DeleteCollection(context.Background(), name)) })
	for _, index := range indexes {
		index.CollectionName, index.Wait = name, new(true)
		_, err = client.CreateFieldIndex(t.Context(), index)
		require.NoError(t, err)
	}
	points.CollectionName, points.Wait = name, new(true)
	_, err = client.Upsert(t.Context(), points)
	require.NoError(t, err)
	return []string{"REPRISE_QDRANT_URL=" + address, "REPRISE_QDRANT_KEY=" + key, "REPRISE_QDRANT_COLLECTION=" + prefix}
}

// The first release's binary wrote testdata/first-release.zip: a data folder, its
// export and a Redis snapshot. Never write it again: add another.
func TestWhatTheFirstReleaseStoredStillHits(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "first-release.zip"))
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	_, provider := startProvider(t)

	t.Run("data folder", func(t *testing.T) {
		server := startWithModel(t, fixedUpstream, append(through(provider), "REPRISE_DATA_DIR="+filepath.Join(dir, "data"))...)
		requireStoredAnswers(t, server)
		header, _ := askServer(t, server, fake.Chat, "What is my cat called?", http.Header{"Reprise-Session": {"chat-1"}})
		require.Equal(t, "2", header.Get("Reprise-Restored"))
	})
	t.Run("export", func(t *testing.T) {
		server := startWithModel(t, fixedUpstream, through(provider)...)
		path, err := binary()
		require.NoError(t, err)
		command := exec.CommandContext(t.Context(), path, "import", filepath.Join(dir, "export.jsonl"))
		command.Env = append(launch.Environ(), "REPRISE_ADMIN_LISTEN="+strings.TrimPrefix(server.AdminURL, "http://"))
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		requireStoredAnswers(t, server)
	})
	t.Run("Qdrant", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, archive))
		settings := append(loadQdrant(t), "REPRISE_DATA_DIR="+filepath.Join(dir, "data"))
		requireStoredAnswers(t, startWithModel(t, fixedUpstream, append(through(provider), settings...)...))
	})
	t.Run("Redis", func(t *testing.T) {
		port := testenv.FreePort(t)
		testenv.StartRedis(t, port, "", "--dir", dir)
		requireStoredAnswers(t, startWithModel(t, fixedUpstream, append(through(provider), "REPRISE_REDIS_URL=redis://127.0.0.1:"+port)...))
	})
}
