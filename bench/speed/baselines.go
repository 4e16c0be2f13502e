package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

// upstreamVariable makes this program a server: the bare proxy in front of the
// URL that it holds, or the instant provider if it is empty.
const upstreamVariable = "SPEED_UPSTREAM"

// startChild runs a server until t ends. Its first line of output is its URL.
func startChild(t *testing.T, cmd *exec.Cmd) (url string) {
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // fails only if it has already ended
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err, "%s did not start", cmd.Path)
	return strings.TrimSpace(line)
}

// startBaseline gives the server a process of its own, as Reprise has.
func startBaseline(t *testing.T, upstream string) (url string) {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), upstreamVariable+"="+upstream)
	return startChild(t, cmd)
}

func serveBaseline(upstream string) error {
	var handler http.Handler = &instantProvider{}
	if upstream != "" {
		target, err := url.Parse(upstream)
		if err != nil {
			return err
		}
		handler = bareProxy(target)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return http.Serve(listener, handler)
}

// bareProxy is the standard proxy, with enough idle connections that it never
// has to dial again.
func bareProxy(upstream *url.URL) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport: &http.Transport{MaxIdleConnsPerHost: 4 * connections},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick reply can close the request's body while the
		// transport is still reading its end, which breaks the reply.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
}

const (
	firstToken = "Certainly."
	answerText = firstToken + " Open the settings page from the menu in the top corner, choose the account " +
		"section, and follow the steps shown there. The change takes effect at once on every device where you " +
		"are signed in. If the option is greyed out, an administrator has locked it, and only they can " +
		"release it. We send a confirmation by email either way."

	// pauseHeader makes the instant provider rest after the first token, as a
	// model does, so that the rest of the stream does not arrive with it.
	pauseHeader = "Speed-Pause"
	pause       = time.Millisecond
)

// instantProvider replays what the fake provider said to the first request of
// each kind. It parses nothing, so it hides as little of a proxy's cost as it can.
type instantProvider struct {
	replies sync.Map // by kind
	buffers sync.Pool
}

// reach is how much of each end of a body the instant provider looks at.
const reach = 256

type kind struct {
	path          string
	stream, usage bool
	// opening tells large prompts apart, since a Responses reply echoes its instructions.
	opening [reach]byte
}

type recording struct {
	header     http.Header
	head, tail []byte // a stream is cut after its first token
}

func (p *instantProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, ok := p.buffers.Get().(*bytes.Buffer)
	if !ok {
		body = new(bytes.Buffer)
	}
	defer p.buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	k := kind{path: r.URL.Path, stream: mentions(body.Bytes(), `"stream":true`), usage: mentions(body.Bytes(), "include_usage")}
	if body.Len() > 16*reach {
		copy(k.opening[:], body.Bytes())
	}
	found, ok := p.replies.Load(k)
	if !ok {
		r.Body = io.NopCloser(body)
		found, _ = p.replies.LoadOrStore(k, record(r, k.stream))
	}
	reply := found.(*recording)
	for name, values := range reply.header {
		w.Header()[name] = values
	}
	_, _ = w.Write(reply.head) // the load generator reports a broken connection
	if k.stream {
		_ = http.NewResponseController(w).Flush()
		if r.Header.Get(pauseHeader) != "" {
			time.Sleep(pause)
		}
		_, _ = w.Write(reply.tail)
	}
}

// mentions looks at the two ends of a body, where its options are.
func mentions(body []byte, text string) bool {
	return bytes.Contains(body[:min(reach, len(body))], []byte(text)) ||
		bytes.Contains(body[max(0, len(body)-reach):], []byte(text))
}

func record(r *http.Request, stream bool) *recording {
	provider, w := fake.New(), httptest.NewRecorder()
	provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: answerText} })
	provider.ServeHTTP(w, r)
	body := w.Body.Bytes()
	cut := len(body)
	if token := bytes.Index(body, []byte(strconv.Quote(firstToken))); stream && token >= 0 {
		cut = token + bytes.Index(body[token:], []byte("\n\n")) + len("\n\n")
	}
	return &recording{w.Header(), body[:cut], body[cut:]}
}
