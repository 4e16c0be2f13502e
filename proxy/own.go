package proxy

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/metrics"
)

// probeTimeout bounds the check of a credential at the provider.
const probeTimeout = 10 * time.Second

type exchangeKey struct{}

// handleOwn adds an endpoint of Reprise's own API.
func (p *Proxy) handleOwn(pattern string, handle func(*exchange)) {
	p.own.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		x := r.Context().Value(exchangeKey{}).(*exchange)
		x.r = r
		handle(x)
	})
}

func (x *exchange) serveOwn() {
	x.API, x.Outcome = ownAPI, metrics.Local
	x.own.ServeHTTP(x.w, x.r.WithContext(context.WithValue(x.r.Context(), exchangeKey{}, x)))
}

// authorise guards stored data that the provider is never asked about. It
// answers the request itself unless the credential is known to work.
func (x *exchange) authorise() bool {
	if x.trusted() {
		return true
	}
	if x.API == ownAPI && x.upstream != x.Anthropic && x.upstream.origin != x.Anthropic.origin {
		// The path does not say whose key this is, and a guess could send it to the wrong one.
		if x.Cache.Trusted(x.r.Context(), x.Anthropic.credential(x.Tenant)) {
			return true
		}
		if x.r.Header.Get("X-Api-Key") != "" || strings.HasPrefix(apiKey(x.r.Header.Get("Authorization")), "sk-ant-") {
			x.reject(http.StatusUnauthorized, "credential_unchecked",
				"Send anthropic-version with a key for REPRISE_ANTHROPIC_URL, so that Reprise knows where to check it.")
			return false
		}
	}
	status := http.StatusUnauthorized
	if !x.Cache.Refused(x.r.Context(), x.caller.credential) {
		status = x.probeCredential()
	}
	switch status {
	case http.StatusOK:
		return true
	case http.StatusUnauthorized, http.StatusForbidden:
		x.reject(http.StatusUnauthorized, "invalid_api_key", "The provider does not accept this credential.")
	default:
		x.reject(http.StatusServiceUnavailable, "credential_unchecked",
			"The provider's /models could not confirm this credential. Try again, or after a successful chat request.")
	}
	return false
}

// probeCredential returns the status of the provider's /models, or 0. A 200
// does not make the credential trusted for hits, since some providers show
// their models to anyone.
func (x *exchange) probeCredential() int {
	ctx, cancel := context.WithTimeout(x.r.Context(), probeTimeout)
	defer cancel()
	probe := x.outbound(ctx, http.MethodGet, x.upstream.locate(&url.URL{Path: "/v1/models", RawQuery: x.r.URL.RawQuery}), nil)
	resp, err := x.Transport.RoundTrip(probe)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}

// readOwnBody reads the small body of a call to Reprise's own API.
func (x *exchange) readOwnBody(limit int64) ([]byte, error) {
	return io.ReadAll(http.MaxBytesReader(x.w, io.NopCloser(x.patientBody()), limit))
}

// replyJSON answers a call to Reprise's own API.
func (x *exchange) replyJSON(status int, value any) {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		x.reject(http.StatusInternalServerError, "internal_error", "The reply could not be encoded.")
		return
	}
	x.reply(status, jsonType, body)
}
