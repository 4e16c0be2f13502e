package proxy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm/anthropic"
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
		"The provider could not confirm this credential. Try again, or after a successful chat request.")
}

// probeCredential asks the provider whether the key works, in ways that cost
// nothing. A reply shows that only if a wrong key is refused there, since some
// providers list their models to anyone. Those get a chat without messages. If
// that is not refused either, the key passes.
func (p *Proxy) probeCredential(r *request, query string) (works, refused bool) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	method, path, body := http.MethodGet, "/v1/models", []byte(nil)
	ask := func(wrongKey bool) (status int, reply []byte) {
		req := r.outbound(ctx, method, r.upstream.locate(&url.URL{Path: path, RawQuery: query}), body)
		req.Header.Set("Content-Type", "application/json")
		req.Header.Del("Content-Encoding")
		req.Header.Del("Idempotency-Key")
		for name, wrong := range map[string]string{"Authorization": "Bearer wrong", "X-Api-Key": "wrong", "Api-Key": "wrong"} {
			if wrongKey && req.Header[name] != nil { // the provider may ignore the header that the key came in
				req.Header.Set(name, wrong)
			}
		}
		resp, err := p.Transport.RoundTrip(req)
		if err != nil {
			return 0, nil
		}
		defer resp.Body.Close()
		reply, _ = io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // its start is enough
		return resp.StatusCode, reply
	}
	status, reply := ask(false)
	if status != http.StatusOK || tenant.IsRefusal(ask(true)) {
		return status == http.StatusOK, tenant.IsRefusal(status, reply)
	}

	method, path = http.MethodPost, "/v1/chat/completions"
	body = fmt.Appendf(nil, `{"model":%q,"max_tokens":1,"messages":[]}`, gjson.GetBytes(reply, "data.0.id").Str)
	if r.format == (anthropic.Format{}) {
		path = "/v1/messages"
	}
	status, reply = ask(false)
	refused = tenant.IsRefusal(status, reply)
	return !refused && status != 0 && status != http.StatusTooManyRequests && status < http.StatusInternalServerError, refused
}
