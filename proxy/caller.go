package proxy

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
)

// caller is who sent a request.
type caller struct {
	// credential names the tenant's credentials at this request's upstream.
	credential cache.Key
	// keyHeader is where a client key was presented; empty without client keys.
	keyHeader string
	versions  string
}

// keyHeaders are the usual places for an API key, in which one key is one
// tenant whichever API it is used with.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

// isCredential takes a lower-case name. It errs towards yes, which only
// separates callers who could have shared.
func isCredential(name string) bool {
	if name == "idempotency-key" || strings.HasPrefix(name, "reprise-") || strings.HasPrefix(name, "sec-websocket-") {
		return false
	}
	return containsAny(name, "auth", "key", "token", "secret", "cookie", "credential", "organization", "project", "workspace")
}

// isSelector reports whether a header may pick an API version, a model behind a
// gateway, or an end user. Those that describe the SDK do not.
func isSelector(name string) bool {
	return containsAny(name, "version", "beta", "model", "deployment", "provider", "guardrail", "tenant", "user") &&
		!strings.HasPrefix(name, "x-stainless-") && !strings.HasSuffix(name, "user-agent")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// apiKey returns the key in one of the keyHeaders.
func apiKey(value string) string {
	const scheme = "bearer "
	if len(value) > len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
		return value[len(scheme):]
	}
	return value
}

func digestKeys(clientKeys map[string]string) map[cache.Key]string {
	tenants := make(map[cache.Key]string, len(clientKeys))
	for key, tenant := range clientKeys {
		tenants[cache.Digest(key)] = tenant
	}
	return tenants
}

// identify finds the request's tenant, or refuses it.
func (x *exchange) identify() bool {
	var ok bool
	if x.Tenant, x.caller, ok = x.callerOf(x.r, x.upstream); !ok {
		x.reject(http.StatusUnauthorized, "invalid_api_key", "Reprise does not know this client key.")
	}
	return ok
}

func (p *Proxy) callerOf(r *http.Request, upstream *Upstream) (tenant string, c caller, ok bool) {
	var secrets, versions []string
	var lower [64]byte
	for name, values := range r.Header {
		switch lower := string(appendLower(lower[:0], name)); {
		case isCredential(lower):
			value := strings.Join(values, "\n")
			if slices.Contains(keyHeaders, name) {
				secrets = append(secrets, ":"+apiKey(value))
			} else {
				secrets = append(secrets, name+":"+value)
			}
		case isSelector(lower):
			versions = append(versions, name+":"+strings.Join(values, ","))
		}
	}
	for parameter := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if name, _, _ := strings.Cut(parameter, "="); name != "" && isCredential(strings.ToLower(name)) {
			secrets = append(secrets, "?"+parameter)
		}
	}
	slices.Sort(versions)
	c.versions = strings.Join(versions, "\n")

	if p.ClientKeys != nil {
		for _, name := range keyHeaders {
			if tenant, ok = p.tenants[cache.Digest(apiKey(r.Header.Get(name)))]; ok {
				c.keyHeader = name
				return tenant, c, true
			}
		}
		return "", c, false
	}
	slices.Sort(secrets)
	digest := cache.Digest(slices.Compact(secrets)...)
	tenant = hex.EncodeToString(digest[:16])
	c.credential = upstream.credential(tenant)
	return tenant, c, true
}

func (u *Upstream) credential(tenant string) cache.Key { return cache.Digest(tenant, u.origin) }

// appendLower is strings.ToLower for a header's name, without the allocation.
func appendLower(dst []byte, name string) []byte {
	for _, b := range []byte(name) {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

// trusted reports whether the caller may read stored data without the
// provider being asked. A client key is vouched for by the operator.
func (x *exchange) trusted() bool {
	return x.caller.keyHeader != "" || x.Cache.Trusted(x.r.Context(), x.caller.credential)
}

// noteStatus records the provider's reply, and a credential that it refuses.
func (x *exchange) noteStatus(resp *http.Response) {
	x.Metrics.Upstream(resp.StatusCode)
	if x.upstreamID = resp.Header.Get("X-Request-Id"); x.upstreamID == "" {
		x.upstreamID = resp.Header.Get("Request-Id")
	}
	if x.caller.keyHeader == "" && resp.StatusCode == http.StatusUnauthorized {
		x.Cache.Distrust(x.r.Context(), x.caller.credential)
	}
}

// noteSuccess vouches for the credential once the provider has answered a
// paid request. A 200 alone is not enough: some send their errors in one.
func (x *exchange) noteSuccess() {
	if x.caller.keyHeader == "" {
		x.Cache.Trust(x.r.Context(), x.caller.credential, x.Time)
	}
}
