package proxy

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/reprise-proxy/reprise/metrics"
)

// passUnread forwards a request to a cached route without looking at its body.
func (x *exchange) passUnread(reason string, body io.ReadCloser) {
	if !x.mustRead(reason) && x.readControls() && x.mayForward() {
		x.passThrough(reason, body)
	}
}

// passThrough forwards a request untouched, uploads and upgrades included.
func (x *exchange) passThrough(reason string, body io.ReadCloser) {
	x.Outcome, x.Reason = metrics.Pass, reason
	// A provider may start its reply before an upload has ended.
	_ = http.NewResponseController(x.w).EnableFullDuplex()
	forwarder := httputil.ReverseProxy{
		Transport:  x.Transport,
		BufferPool: copyBuffers{},
		ErrorLog:   slog.NewLogLogger(x.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = x.upstream.locate(r.In.URL), ""
			if r.Out.Body != nil {
				r.Out.Body = body
			}
			x.forProvider(r.Out.Header)
		},
		ModifyResponse: func(resp *http.Response) error {
			x.noteStatus(resp)
			x.Status = resp.StatusCode
			resp.Header.Del(setCookie)
			resp.Header.Add(cacheStatus, x.forwardStatus())
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			x.Metrics.Upstream(0)
			x.failUpstream(err)
		},
	}
	forwarder.ServeHTTP(x.w, x.r)
}
