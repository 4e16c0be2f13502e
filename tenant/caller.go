// Package tenant knows who is calling: the tenant that a request belongs to,
// whether its credential still works, and what its end user was last told.
package tenant

import (
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
)

// Caller is who sent a request.
type Caller struct {
	// Tenant is a client key's name, or else a digest of the credentials.
	Tenant string
	// KeyHeader is where a client key was presented; empty without client keys.
	KeyHeader string
	// Headers holds, as sorted "Name:value" lines, the other headers that may
	// name a caller or change an answer.
	Headers string
}

// Directory finds the callers of requests.
type Directory struct {
	// names holds tenants by the digest of a client key. It is nil without any.
	names   map[cache.Key]string
	ignored IgnoredHeaders
}

// NewDirectory takes tenants' names by client key. Without client keys, any
// credential is passed on, and is a tenant of its own.
func NewDirectory(clientKeys map[string]string, ignored IgnoredHeaders) *Directory {
	d := &Directory{ignored: ignored}
	if clientKeys != nil {
		d.names = map[cache.Key]string{}
	}
	for key, name := range clientKeys {
		d.names[cache.Digest(key)] = name
	}
	return d
}

// MayExist reports whether a request could ever have this tenant.
func (d *Directory) MayExist(tenant string) bool {
	if d.names != nil {
		return slices.Contains(slices.Collect(maps.Values(d.names)), tenant)
	}
	id, err := hex.DecodeString(tenant)
	return err == nil && len(id) == idBytes && tenant == strings.ToLower(tenant)
}

// idBytes is how much of the digest of its credentials names a tenant.
const idBytes = 16

// keyHeaders are the usual places for an API key, in which one key is one
// tenant whichever API it is used with.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

// APIKey returns the key in a header's value, without the Bearer scheme.
func APIKey(value string) string {
	const scheme = "bearer "
	if len(value) > len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
		return value[len(scheme):]
	}
	return value
}

// Identify returns the sender of a request with these headers and this query.
// If there are client keys and it has none of them, ok is false and the caller
// has no tenant.
func (d *Directory) Identify(header http.Header, query string) (c Caller, ok bool) {
	var secrets, others []string
	for name, values := range header {
		switch d.classify(name, header) {
		case credential:
			value := strings.Join(values, "\n")
			if slices.Contains(keyHeaders, name) {
				secrets = append(secrets, ":"+APIKey(value))
			} else {
				secrets = append(secrets, name+":"+value)
			}
		case separating:
			others = append(others, name+":"+strings.Join(values, ","))
		}
	}
	slices.Sort(others)
	c.Headers = strings.Join(others, "\n")

	if d.names != nil {
		for _, name := range keyHeaders {
			if c.Tenant, ok = d.names[cache.Digest(APIKey(header.Get(name)))]; ok {
				c.KeyHeader = name
				break
			}
		}
		return c, ok
	}
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); MayBeCredential(name) {
			secrets = append(secrets, "?"+parameter)
		}
	}
	slices.Sort(secrets)
	digest := cache.Digest(slices.Compact(secrets)...)
	c.Tenant = hex.EncodeToString(digest[:idBytes])
	return c, true
}
