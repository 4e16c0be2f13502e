package tenant_test

import (
	"encoding/hex"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/tenant"
)

func identify(t *testing.T, ignored string, pairs ...string) tenant.Caller {
	var list tenant.IgnoredHeaders
	require.NoError(t, list.UnmarshalText([]byte(ignored)))
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	caller, ok := tenant.NewDirectory(nil, list).Identify(header, "")
	require.True(t, ok)
	return caller
}

func TestTenantIDsAndKeyedHeadersKeepTheirStoredForm(t *testing.T) {
	digest := cache.Digest(":sk-1", "Openai-Project:p")
	assert.Equal(t, tenant.Caller{Tenant: hex.EncodeToString(digest[:16]), Headers: "Anthropic-Beta:b\nAnthropic-Version:v"},
		identify(t, "", "Authorization", "Bearer sk-1", "OpenAI-Project", "p", "Anthropic-Version", "v", "Anthropic-Beta", "b",
			"User-Agent", "u", "X-Stainless-Lang", "go", "Accept", "*/*", "Content-Type", "application/json"))
}

func TestTwoCredentialsNeverBecomeOneTenant(t *testing.T) {
	for _, name := range []string{
		"Authorization", "X-Api-Key", "Cookie", "X-Portkey-Api-Key", "X-Portkey-Virtual-Key", "X-Trace-Token", "X-Trace-Id-Secret",
		"X-Stainless-Api-Key", "X-Csrf-Auth", "Helicone-Auth", "Cf-Access-Client-Secret",
	} {
		assert.NotEqual(t, identify(t, "*", name, "a").Tenant, identify(t, "*", name, "b").Tenant, name)
		assert.ErrorContains(t, new(tenant.IgnoredHeaders).UnmarshalText([]byte("x-build,"+name)), "credential", name)
	}
}

func TestASessionHeaderIsHarmlessOnlyFromCodex(t *testing.T) {
	assert.Empty(t, identify(t, "", "Session_id", "1", "Originator", "codex_exec").Headers)
	assert.NotEmpty(t, identify(t, "", "Session_id", "1").Headers)
}
