package proxy

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
)

// setCookie is never relayed: a client that sent the cookie back would become
// another tenant, and lose its cache and its sessions.
const setCookie = "Set-Cookie"

// relayHeader starts the reply with the provider's status and headers.
func (x *exchange) relayHeader(resp *http.Response, length int64) {
	header := x.w.Header()
	for name, values := range resp.Header {
		if !isHopByHop(name, resp.Header) && name != "Content-Length" && name != "Reprise-Request-Id" && name != setCookie {
			header[name] = values
		}
	}
	if length >= 0 {
		header["Content-Length"] = []string{strconv.FormatInt(length, 10)}
	}
	header.Add(cacheStatus, x.forwardStatus())
	x.writeHeader(resp.StatusCode)
}

// readUpTo reads a reply, and reports whether it ended within the limit.
func readUpTo(resp *http.Response, limit int64) (body []byte, whole bool, err error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), limit)+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(resp.Body, limit+1))
	return buffer.Bytes(), int64(buffer.Len()) <= limit, err
}

func (x *exchange) relayBody(resp *http.Response) {
	body, whole, err := readUpTo(resp, x.MaxAnswer)
	if err != nil {
		x.notStored(unstoredIncomplete)
		if !x.serveStandby(http.StatusBadGateway) {
			x.failUpstream(err)
		}
		return
	}
	if !whole {
		x.notStored(unstoredTooLarge)
		if x.commit(nil) {
			x.relayUnread(resp, body)
		}
		return
	}
	if answer, err := x.format.ParseAnswer(body); err == nil {
		x.conclude(answer)
		if !x.commit(answer) {
			return
		}
	} else {
		x.notStored(unstoredIncomplete)
		x.endTurn(http.StatusBadGateway)
	}
	if x.Entry != nil {
		resp.Header.Set(entryHeader, x.Entry.Key.String())
	}
	x.relayHeader(resp, int64(len(body)))
	x.write(body)
}

// relayUnread copies a reply, of which head has been read already.
func (x *exchange) relayUnread(resp *http.Response, head []byte) {
	x.relayHeader(resp, resp.ContentLength)
	x.write(head)
	buffer := copyBuffers{}.Get()
	defer copyBuffers{}.Put(buffer)
	for {
		n, err := resp.Body.Read(buffer)
		x.write(buffer[:n])
		if err == io.EOF {
			return
		}
		if err != nil {
			x.abort(err)
		}
	}
}

func (x *exchange) flush() { _ = http.NewResponseController(x.w).Flush() } // see write

// abort breaks the connection, the only way to fail a reply that has begun.
func (x *exchange) abort(cause error) {
	if x.failure = cause; x.r.Context().Err() != nil {
		x.Status, x.failure = statusClientGone, nil
	}
	panic(http.ErrAbortHandler)
}
