package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/apptest"
	"github.com/reprise-proxy/reprise/internal/fake"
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
	s, provider := apptest.Start(t), hastyProvider{make(chan io.Reader, requests)}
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
