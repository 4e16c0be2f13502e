package proxy

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

// passUnread forwards a request to a cached API without looking at its body. It
// refuses one that would lose its meaning so.
func (p *Proxy) passUnread(w *client, r *request, report *Report, reason cache.Reason, body io.ReadCloser) {
	switch {
	case r.inSession() && r.compressed():
		w.fail(failure.New(http.StatusUnsupportedMediaType, string(reason), "A request with "+sessionHeader+" cannot have a Content-Encoding."))
	case r.inSession():
		w.fail(errNoRoom)
	case r.controls.OnlyIfCached:
		report.Decision = cache.Decision{Outcome: cache.Pass, Reason: reason}
		w.send(p.notCached(r, report.Decision))
	default:
		p.passThrough(w, r, report, reason, body)
	}
}

// passThrough forwards a request untouched, uploads and upgrades included.
func (p *Proxy) passThrough(w *client, r *request, report *Report, reason cache.Reason, body io.ReadCloser) {
	report.Decision = cache.Decision{Outcome: cache.Pass, Reason: reason}
	own, others := splitRequestedHeaders(r.Header)
	// A provider may start its reply before an upload has ended.
	_ = http.NewResponseController(w).EnableFullDuplex()
	forwarder := httputil.ReverseProxy{
		Transport:  p.Transport,
		BufferPool: copyBuffers{},
		ErrorLog:   slog.NewLogLogger(p.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(x *httputil.ProxyRequest) {
			x.Out.URL, x.Out.Host = r.upstream.locate(x.In.URL), ""
			if body == http.NoBody {
				x.Out.Body, x.Out.ContentLength = nil, 0
			} else if x.Out.Body != nil {
				x.Out.Body = body
			}
			if r.forProvider(x.Out.Header); own != "" {
				x.Out.Header.Set(requestHeaders, others)
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			p.noteReply(r, resp)
			w.status, w.upstreamID = resp.StatusCode, upstreamID(resp.Header)
			resp.Header.Del(setCookie)
			resp.Header.Add(cacheStatus, forwardStatus(report.Decision, false))
			if own != "" && resp.Header[allowOrigin] != nil {
				resp.Header.Add("Access-Control-Allow-Headers", own)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			p.noteUpstream(0)
			w.fail(upstreamFailure(err))
		},
	}
	forwarder.ServeHTTP(w.ResponseWriter, r.Request)
}
