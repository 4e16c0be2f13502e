package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Trusted Types make the browser refuse any attempt to set text as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if err := s.admit(r); err != nil {
		if err.Status == http.StatusUnauthorized {
			header.Set("WWW-Authenticate", "Bearer")
		}
		writeError(w, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) admit(r *http.Request) *Error {
	switch token := s.Config.AdminToken; {
	case token != "":
		// The console's own files hold no data, and must load to ask for the token.
		if r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, "/console/") || hasToken(r, token) {
			return nil
		}
		return &Error{http.StatusUnauthorized, "The admin token is missing or wrong. Send REPRISE_ADMIN_TOKEN as a Bearer token."}
	case !s.Config.AdminListen.Loopback():
		return &Error{http.StatusForbidden, "The console and the admin API are disabled, because other machines can reach " +
			"REPRISE_ADMIN_LISTEN and no token guards it. Set REPRISE_ADMIN_TOKEN, or listen on 127.0.0.1."}
	case !isLoopbackHost(r.Host):
		return &Error{http.StatusForbidden, "Without REPRISE_ADMIN_TOKEN, the host must be localhost or a loopback address."}
	case isFromAnotherSite(r):
		return &Error{http.StatusForbidden, "Requests from other web pages are refused. Type the console's address into the browser."}
	}
	return nil
}

// hasToken compares digests, so that not even the token's length shows.
func hasToken(r *http.Request, token string) bool {
	scheme, presented, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// isLoopbackHost keeps out a page whose own name was pointed at this machine.
func isLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// isFromAnotherSite covers reads too, which http.CrossOriginProtection lets by.
func isFromAnotherSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}
