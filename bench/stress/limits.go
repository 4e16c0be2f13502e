package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

const (
	refusalLimit = time.Second
	maxBody      = 64 * megabyte  // the default of REPRISE_MAX_BODY
	maxBuffered  = 256 * megabyte // and of REPRISE_MAX_BUFFERED
	badWaves     = 3
	badTenant    = "careless"
	// providerRefusal tells the provider's refusals from Reprise's.
	providerRefusal = http.StatusUnprocessableEntity
)

var cachedAPIs = append(slices.Clone(chatAPIs), fake.Embeddings)

// badBody is input that Reprise must refuse with a status and a cause.
type badBody struct {
	name    string
	bytes   []byte
	chunked bool
	code    int
	cause   string
}

// atOnce is a number of copies that more than fills REPRISE_MAX_BUFFERED, for
// all but the smallest body.
func (b badBody) atOnce() int { return min(max(2*maxBuffered/len(b.bytes), 32), 128) }

func badBodies() []badBody {
	const opening, large = `{"model":"gpt-4o-mini","messages":`, maxBody - megabyte
	tooLarge := fake.Body(fake.Chat, rig.Model, false, "", strings.Repeat("a", 2*maxBody))
	tooDeep := func(name, value string) badBody {
		return badBody{name, []byte(opening + value), false, http.StatusBadRequest, "nested deeper"}
	}
	deepAfter := func(size int) string { return "[" + strings.Repeat("[0],", size/4) + strings.Repeat("[", 1000) }
	return []badBody{
		{"large", tooLarge, false, http.StatusRequestEntityTooLarge, "REPRISE_MAX_BODY"},
		{"large-chunked", tooLarge, true, http.StatusRequestEntityTooLarge, "REPRISE_MAX_BODY"},
		tooDeep("nested-objects", strings.Repeat(`{"a":`, 100_000)),
		tooDeep("nested-arrays", strings.Repeat("[", large)),
		tooDeep("nested-after-4MB", deepAfter(4*megabyte)),
		tooDeep("nested-after-63MB", deepAfter(large)),
	}
}

// badInput starts a server for each kind, so that each has its own peak.
func badInput(t *testing.T) {
	for _, body := range badBodies() {
		rig.Run(t, body.name, func(t *testing.T) {
			rig.Table(fmt.Sprintf("Bad input under a cap of %s: %s", memoryLimit, body.name))
			body.mustBeRefused(t)
		})
	}
}

func (b badBody) mustBeRefused(t *testing.T) {
	server := startEnglish(t, startStrictProvider(t))
	// The Go runtime ends the process if its heap would pass this limit.
	output, err := exec.Command(testenv.Program(t, "prlimit"), "--pid", strconv.Itoa(server.Process.Pid),
		fmt.Sprintf("--data=%d", int64(memoryLimit*megabyte))).CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Cleanup(func() {
		log, _ := os.ReadFile(server.LogFile) // without it the figures still stand
		if _, crash, found := strings.Cut(string(log), "fatal error: "); found {
			cause, _, _ := strings.Cut(crash, "\n")
			t.Error("the server crashed:", cause)
		}
	})

	var alone results
	for _, api := range cachedAPIs {
		alone = append(alone, b.send(server.URL, api))
	}
	rig.Row("one at a time: not refused with the cause", rig.AtMost(t, len(alone.where(func(r result) bool { return r.err != nil || r.status != "" })), 0))
	rig.Row("one at a time: longest", rig.AtMost(t, alone.took(t, 1), refusalLimit))

	together, good := b.sendMany(server.URL)
	failed := append(together, good...).where(func(r result) bool { return r.err != nil })
	if len(failed) > 0 {
		t.Log("the first failure:", failed[0].err)
	}
	rig.Row(fmt.Sprintf("%d at once: not refused, or good ones that failed", b.atOnce()), rig.AtMost(t, len(failed), 0))
	rig.Row("past REPRISE_MAX_BUFFERED, left to the provider", len(together.where(func(r result) bool { return r.status != "" })))
	rig.Row(fmt.Sprintf("%d at once: longest", b.atOnce()), rig.AtMost(t, together.took(t, 1), refusalLimit))
	rig.Row("peak resident memory", rig.AtMost(t, rig.UsageOf(t, server.Process).Peak, memoryLimit))
}

// sendMany sends waves of the body, each with one good request in its midst.
func (b badBody) sendMany(url string) (bad, good results) {
	for range badWaves {
		wave := make(results, b.atOnce())
		var sending sync.WaitGroup
		for i := range wave {
			sending.Go(func() { wave[i] = b.send(url, cachedAPIs[i%len(cachedAPIs)]) })
		}
		good = append(good, newQuestion("careful").ask(url))
		sending.Wait()
		bad = append(bad, wave...)
	}
	return bad, good
}

// send leaves a Cache-Status in the result if the refusal was the provider's.
func (b badBody) send(url, api string) result {
	req := rig.Post(url, api, badTenant, bytes.NewReader(b.bytes))
	if b.chunked {
		req.ContentLength = -1
	}
	r := result{sent: time.Now()}
	reply, err := rig.Send(req)
	r.took, r.status, r.err = time.Since(r.sent), reply.CacheStatus, err
	if err == nil && reply.Code != providerRefusal && (reply.Code != b.code || !bytes.Contains(reply.Body, []byte(b.cause))) {
		r.err = fmt.Errorf("status %d: %.200s", reply.Code, reply.Body)
	}
	return r
}

// startStrictProvider refuses a bad body after its first megabyte.
func startStrictProvider(t *testing.T) (url string) {
	provider := fake.New()
	provider.Respond(answer)
	return rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tenantOf(r.Header) != badTenant {
			provider.ServeHTTP(w, r)
			return
		}
		_, _ = io.CopyN(io.Discard, r.Body, megabyte) // a shorter body is refused too
		http.Error(w, "unreadable", providerRefusal)
	})).URL
}
