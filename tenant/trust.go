package tenant

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

const (
	// trustFor is how long a success at the provider vouches for a credential.
	trustFor = time.Hour
	// refusedFor is how long a credential that stopped working is remembered.
	refusedFor = 30 * 24 * time.Hour
	// recheckAfter bounds both the reads and writes of a credential's flag,
	// and the time that a refusal takes to reach other replicas.
	recheckAfter = time.Second
)

// Credential is a caller's key at one provider. The zero value is a client
// key, which the operator vouches for and no provider sees.
type Credential struct{ tenant, origin string }

// At returns the caller's credential at the provider with this origin.
func (c Caller) At(origin string) Credential {
	if c.KeyHeader != "" {
		return Credential{}
	}
	return Credential{c.Tenant, origin}
}

func (c Credential) flag(kind string) string {
	return kind + ":" + cache.Digest(c.tenant, c.origin).String()
}

// Trust remembers which credentials the providers accept. A hit never reaches
// the provider, so without this a revoked key would go on reading the cache.
type Trust struct {
	flags cache.GuardedFlags
	now   func() time.Time
	known bounded.Table[Credential, credentialState]
}

// credentialState is this process's view of a credential that has worked.
type credentialState struct {
	read, written time.Time
	// refused holds even if the store could not be told.
	refused time.Time
}

// NewTrust returns a Trust that replicas share through the flags.
func NewTrust(flags cache.GuardedFlags, now func() time.Time) *Trust {
	return &Trust{flags, now, bounded.New[Credential, credentialState](100_000)}
}

// Trusted reports whether the provider accepted the credential within the
// last hour, and has not refused it since.
func (t *Trust) Trusted(ctx context.Context, c Credential) bool {
	if c == (Credential{}) {
		return true
	}
	now := t.now()
	state, _ := t.known.Get(c)
	if !state.refused.IsZero() {
		return false
	}
	if now.Sub(state.read) < recheckAfter {
		return true
	}
	if !t.flags.Has(ctx, c.flag("trusted")) {
		return false
	}
	state = t.known.Update(c, func(state credentialState) credentialState {
		state.read = now
		return state
	})
	return state.refused.IsZero()
}

// Refused reports whether a credential that once worked has since been refused.
// It means something only for a credential that is not Trusted.
func (t *Trust) Refused(ctx context.Context, c Credential) bool {
	state, _ := t.known.Get(c)
	return c != Credential{} && (!state.refused.IsZero() || t.flags.Has(ctx, c.flag("refused")))
}

// Accept records that the provider answered a paid request, which was sent at
// the given time. A long stream that ends after a refusal does not undo that.
func (t *Trust) Accept(ctx context.Context, c Credential, sent time.Time) {
	now := t.now()
	state, _ := t.known.Get(c)
	if c == (Credential{}) || now.Sub(state.written) < recheckAfter || sent.Before(state.refused) {
		return
	}
	t.known.Set(c, credentialState{read: now, written: now})
	if !t.flags.Healthy() {
		return // the request has waited for the store once already
	}
	refused := ""
	if now.Sub(state.written) > trustFor {
		refused = c.flag("refused")
	}
	// If this fails, a later request is forwarded and tries again.
	t.flags.Replace(ctx, refused, c.flag("trusted"), trustFor)
}

// Refuse records a refusal. A credential that never worked leaves nothing behind.
func (t *Trust) Refuse(ctx context.Context, c Credential) {
	if _, seen := t.known.Get(c); c == (Credential{}) || !seen && !t.flags.Has(ctx, c.flag("trusted")) {
		return
	}
	t.known.Set(c, credentialState{refused: t.now()})
	// If this fails, each replica learns at its own next refusal, or within the hour.
	t.flags.Replace(ctx, c.flag("trusted"), c.flag("refused"), refusedFor)
}

// invalidKey finds the wordings of providers that answer a bad key with 400.
// A false find costs one miss.
var invalidKey = regexp.MustCompile(`(?i)api[ _-]?key|(invalid|expired|incorrect)[ _](access[ _]|bearer[ _])?(key|token|credential)s?\b|authentication|unauthenticated|unauthori[sz]ed`)

// IsRefusal reports whether a provider's reply refuses the credential. The body
// matters only with status 400.
func IsRefusal(status int, body []byte) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusBadRequest && invalidKey.Match(body)
}
