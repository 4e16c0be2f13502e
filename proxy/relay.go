package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
)

// setCookie is never relayed: a client that sent the cookie back would become
// another tenant, and lose its cache and its sessions.
const setCookie = "Set-Cookie"

// relayedHeader returns the provider's headers as the client is to get them.
func relayedHeader(provider http.Header, status string) http.Header {
	header := make(http.Header, len(provider)+2)
	for name, values := range provider {
		if !isHopByHop(name, provider) && name != "Content-Length" && name != requestIDHeader && name != setCookie {
			header[name] = values[:len(values):len(values)]
		}
	}
	header.Add(cacheStatus, status)
	exposeOwnHeaders(header)
	return header
}

func upstreamID(header http.Header) string {
	return cmp.Or(header.Get("X-Request-Id"), header.Get("Request-Id"))
}

// unreadReply relays a reply as it comes, of which head has been read already.
func unreadReply(resp *http.Response, header http.Header, head []byte) reply {
	buffer := make([]byte, 8<<10)
	return reply{status: resp.StatusCode, header: header, body: head, rest: func() ([]byte, error) {
		n, err := resp.Body.Read(buffer)
		return buffer[:n], err
	}}
}

// readReply reads an unstreamed reply with status 200, if it ends within the
// limit. White space that comes ahead of it is relayed at once: a provider sends
// that to keep the client's timeout from running out.
func readReply(w *client, resp *http.Response, header http.Header, limit int64, shared *sharedCall) reply {
	source := &keepAliveReader{Reader: io.LimitReader(resp.Body, limit+1), relay: func(space []byte) {
		w.start(http.StatusOK, header, -1)
		w.write(space)
		w.flush()
		shared.finish() // equal requests would time out in silence, so they make their own calls
	}}
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), limit)+bytes.MinRead))
	if _, err := body.ReadFrom(source); err != nil {
		return reply{err: upstreamFailure(err), unread: cache.Incomplete}
	}
	if int64(body.Len())+source.relayed > limit {
		out := unreadReply(resp, header, body.Bytes())
		out.unread = cache.TooLarge
		return out
	}
	return reply{status: http.StatusOK, header: header, body: body.Bytes()}
}

// keepAliveReader hands the reads that hold only white space to relay, until
// one holds more.
type keepAliveReader struct {
	io.Reader
	relay   func([]byte)
	relayed int64
	begun   bool
}

func (r *keepAliveReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.begun = r.begun || len(bytes.TrimLeft(p[:n], " \t\r\n")) > 0; r.begun || n == 0 || err != nil {
		return n, err
	}
	r.relay(p[:n])
	r.relayed += int64(n)
	return 0, nil
}
