package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// hastyProvider answers before it has read a request, as one that refuses a key may.
type hastyProvider struct{ unread chan io.Reader }

func (p hastyProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.unread <- r.Body
	return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
}

func TestABodyThatIsStillBeingSentIsNotReusedForAnotherRequest(t *testing.T) {
	t.Parallel()
	const requests = 20
	s, provider := servertest.Start(t), hastyProvider{make(chan io.Reader, requests)}
	s.Proxy.Transport = provider
	request := func(n int) []byte { return body(fake.Chat, "", strings.Repeat(fmt.Sprintf("%02d ", n), 100)) }
	for n := range requests {
		require.Equal(t, http.StatusForbidden, s.Post(fake.Chat, request(n)).Status)
	}
	for n := range requests {
		sent, err := io.ReadAll(<-provider.unread)
		require.NoError(t, err)
		assert.Equal(t, string(request(n)), string(sent))
	}
}

func TestAProviderGetsEachClientsOwnBytesHoweverItReplies(t *testing.T) {
	t.Parallel()
	const clients, each = 8, 12
	request := func(n int) []byte {
		return body(fake.Chat, "", strings.Repeat(fmt.Sprintf("%03d ", n), 100+n*n%37*2000))
	}
	provider := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.Header.Get("X-Number"))
		reply := http.NewResponseController(w)
		switch n % 3 {
		case 0: // refuses, and reads on
			_ = reply.EnableFullDuplex()
			w.Header().Set("Content-Length", "0")
			if r.ProtoMajor == 1 {
				// The deadline below may end the connection, which must not fail the next request.
				w.Header().Set("Connection", "close")
			}
			w.WriteHeader(http.StatusForbidden)
			_ = reply.Flush()
			_ = reply.SetReadDeadline(time.Now().Add(20 * time.Millisecond)) // a refused client stops sending
		case 1:
			panic(http.ErrAbortHandler)
		}
		got, _ := io.ReadAll(r.Body) // a request that was answered may be cut short
		assert.True(t, bytes.HasPrefix(request(n), got), "request %d holds another's bytes", n)
	})
	for _, http2 := range []bool{false, true} {
		upstream := httptest.NewUnstartedServer(provider)
		upstream.EnableHTTP2 = http2
		upstream.StartTLS()
		s := servertest.Start(t, "UPSTREAM_URL="+upstream.URL+"/v1")
		s.Proxy.Transport = upstream.Client().Transport
		var running sync.WaitGroup
		for client := range clients {
			running.Go(func() {
				for n := client * each; n < (client+1)*each; n++ {
					reply := s.Post(fake.Chat, request(n), "X-Number: "+strconv.Itoa(n))
					if n%3 == 2 {
						assert.Equal(t, http.StatusOK, reply.Status)
					}
				}
			})
		}
		running.Wait()
		upstream.Close()
	}
}
