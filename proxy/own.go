package proxy

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/proxy/api"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/tenant"
)

// probeTimeout bounds the check of a credential at the provider.
const probeTimeout = 10 * time.Second

// serveAPI answers a call to one of Reprise's own endpoints.
func (p *Proxy) serveAPI(w *client, r *request, report *Report) {
	report.Outcome = cache.Local
	w.Header().Set("Cache-Control", "no-store")
	out, err := p.api.Serve(w, api.Call{
		Request: r.Request, Tenant: r.caller.Tenant, Format: r.format,
		Authorise: func(query string) error { return p.authorise(r, query) },
		ReadBody: func(limit int64) ([]byte, error) {
			err := p.readBody(r, cmp.Or(limit, p.MaxBody))
			return r.content.bytes, err
		},
	})
	if err != nil {
		w.fail(err)
	} else if out != nil {
		w.whole(http.StatusOK, out.Stream, out.Body)
	}
}

// authorise guards stored data that the provider is never asked about. It
// returns an error unless the credential is known to work.
func (p *Proxy) authorise(r *request, query string) error {
	ctx := r.Context()
	if p.trust.Trusted(ctx, r.credential()) {
		return nil
	}
	if r.api == ownAPI && r.upstream.origin != p.Anthropic.origin {
		// The path does not say whose key this is, and a guess could send it to the wrong one.
		if p.trust.Trusted(ctx, r.caller.At(p.Anthropic.origin)) {
			return nil
		}
		if r.Header.Get("X-Api-Key") != "" || strings.HasPrefix(tenant.APIKey(r.Header.Get("Authorization")), "sk-ant-") {
			return failure.New(http.StatusUnauthorized, "credential_unchecked",
				"Send anthropic-version with a key for REPRISE_ANTHROPIC_URL, so that Reprise knows where to check it.")
		}
	}
	works, refused := false, p.trust.Refused(ctx, r.credential())
	if !refused {
		works, refused = p.probeCredential(r, query)
	}
	switch {
	case works:
		return nil
	case refused:
		return failure.New(http.StatusUnauthorized, "invalid_api_key", "The provider does not accept this credential.")
	}
	return failure.New(http.StatusServiceUnavailable, "credential_unchecked",
		"The provider's /models could not confirm this credential. Try again, or after a successful chat request.")
}

// probeCredential asks the provider's /models. A 200 does not make the
// credential trusted for hits, since some providers show their models to anyone.
func (p *Proxy) probeCredential(r *request, query string) (works, refused bool) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	resp, err := p.Transport.RoundTrip(r.outbound(ctx, http.MethodGet, r.upstream.locate(&url.URL{Path: "/v1/models", RawQuery: query}), nil))
	if err != nil {
		return false, false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK, refusesCredential(resp)
}
