package admin_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/internal/fake"
)

func TestWithoutATokenOtherPagesCannotUseTheConsoleOrTheAPI(t *testing.T) {
	s := start(t)
	s.Ask(fake.Chat, "Where is my order?").Is("miss")
	for _, header := range []string{
		"Host: other.example", "Host: localhost.other.example:8081", "Origin: https://other.example", "Origin: null",
		"Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		for path, want := range map[string]int{"/": 403, "/api/v1/export": 403, "/metrics": 200, "/healthz": 200, "/readyz": 200} {
			status, _ := s.admin(http.MethodGet, path, nil, header)
			assert.Equal(t, want, status, "%s with %s", path, header)
		}
		status, _ := s.admin(http.MethodPost, "/api/v1/purge", `{"all":true}`, header)
		assert.Equal(t, http.StatusForbidden, status, header)
	}
	s.Ask(fake.Chat, "Where is my order?").Is("exact")
	for _, header := range []string{"Host: localhost:8081", "Host: [::1]:8081", "Origin: " + s.AdminURL, "Sec-Fetch-Site: none"} {
		status, _ := s.admin(http.MethodGet, "/api/v1/stats", nil, header)
		assert.Equal(t, http.StatusOK, status, header)
	}
}

func TestOffLoopbackTheConsoleNeedsAToken(t *testing.T) {
	s := start(t, "ADMIN_LISTEN=0.0.0.0:8081")
	for _, path := range []string{"/", "/api/v1/stats"} {
		status, reply := s.admin(http.MethodGet, path, nil)
		assert.Equal(t, http.StatusForbidden, status)
		assert.Contains(t, reply, "Set REPRISE_ADMIN_TOKEN")
	}

	s.Server = s.Restart("ADMIN_TOKEN=open-sesame")
	for header, want := range map[string]int{
		"X: y": 401, "Authorization: Bearer open-sesam": 401, "Authorization: Basic open-sesame": 401, "Authorization: Bearer open-sesame": 200,
	} {
		status, _ := s.admin(http.MethodGet, "/api/v1/stats", nil, header, "Host: reprise.example")
		assert.Equal(t, want, status, header)
	}
	for _, path := range []string{"/console/../api/v1/stats", "/console/%2e%2e/api/v1/stats"} {
		_, reply := s.admin(http.MethodGet, path, nil)
		assert.NotContains(t, reply, "hit_rate")
	}
}
