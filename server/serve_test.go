package server_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// serve runs the server's own listeners, and returns the client port's address.
func serve(t *testing.T, settings ...string) (s *servertest.Server, address string, shutDown func() error) {
	address = "127.0.0.1:" + testenv.FreePort(t)
	s = servertest.Start(t, append(settings, "LISTEN="+address, "ADMIN_LISTEN=127.0.0.1:0")...)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx) }()
	require.Eventually(t, func() bool { return accepts(address) }, 20*time.Second, time.Millisecond)
	return s, address, func() error { cancel(); return <-done }
}

func accepts(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func chatRequest(stream bool) io.Reader {
	return bytes.NewReader(fake.Body(fake.Chat, "m", stream, "", "A private question?"))
}

func TestShutdownLetsAStreamFinish(t *testing.T) {
	s, address, shutDown := serve(t)
	gate := make(chan struct{})
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{Text: "All of it.", BeforeEvent: func(n int) {
			if n == 1 {
				<-gate
			}
		}}
	})
	resp, err := http.Post("http://"+address+fake.Path(fake.Chat), "application/json", chatRequest(true))
	require.NoError(t, err)
	defer resp.Body.Close()

	stopped := make(chan error)
	go func() { stopped <- shutDown() }()
	require.Eventually(t, func() bool { return !accepts(address) }, 20*time.Second, time.Millisecond)
	close(gate)
	stream, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	text, err := fake.ReadText(fake.Chat, stream)
	require.NoError(t, err)
	require.Equal(t, "All of it.", text)
	require.NoError(t, <-stopped)
}

func TestTheListenersSpeakTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	_, address, shutDown := serve(t, "TLS_CERT="+file, "TLS_KEY="+file)
	resp, err := lender.Client().Post("https://"+address+fake.Path(fake.Chat), "application/json", chatRequest(false))
	require.NoError(t, err)
	resp.Body.Close()
	require.Equal(t, http.StatusOK, resp.StatusCode)
	require.NoError(t, shutDown())
}

func TestTracesAreSentWhenTheStandardVariableIsSet(t *testing.T) {
	exported := make(chan []byte, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		spans, _ := io.ReadAll(r.Body)
		exported <- spans
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)

	s, address, shutDown := serve(t)
	resp, err := http.Post("http://"+address+fake.Path(fake.Chat)+"?key=sekrit", "application/json", chatRequest(false))
	require.NoError(t, err)
	resp.Body.Close()
	require.NotEmpty(t, s.Provider.Last().Header.Get("Traceparent"))
	require.NoError(t, shutDown())

	var spans string
	for len(exported) > 0 {
		spans += string(<-exported)
	}
	require.Contains(t, spans, resp.Header.Get("Reprise-Request-Id"))
	require.Contains(t, spans, "provider")
	require.NotContains(t, spans, "private")
	require.NotContains(t, spans, "sekrit")
}

func TestASecondServerOnTheSameFolderIsRefused(t *testing.T) {
	s := servertest.Start(t, "SIMILARITY_THRESHOLD=off")
	_, err := server.New(s.Config, server.Options{})
	require.ErrorContains(t, err, "another Reprise process")
	s.Ask(fake.Chat, "Still there?").Is("miss")
	s.Ask(fake.Chat, "Still there?").Is("exact")
}

func TestTheMainSeriesExistFromTheStart(t *testing.T) {
	s := servertest.Start(t)
	resp, err := http.Get(s.AdminURL + "/metrics")
	require.NoError(t, err)
	defer resp.Body.Close()
	scrape, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	for _, series := range []string{
		`requests_total{outcome="semantic"`, "tokens_saved_total{", "provider_tokens_total{", "similarity_bucket{",
		"request_duration_seconds_bucket{", "entries 0", "evictions_total 0", "store_errors_total{", "wrong_hit_rate_estimate 0",
	} {
		require.Contains(t, string(scrape), "\nreprise_"+series)
	}
}

func TestAClosedServerLeavesNoGoroutines(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("traffic", func(t *testing.T) {
		s := servertest.Start(t, "AUDIT_EVERY=1")
		for _, api := range servertest.ChatAPIs {
			s.Ask(api, "How do I reset my password?").Is("miss")
			s.Ask(api, "Hello, how do I reset my password?", "Reprise-Session: one-"+api).Text()
			s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{DropAfter: 2} })
			require.Error(t, s.Post(api, fake.Body(api, "m", true, "", "Cut me off")).Err)
			s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{} })
		}
	})
	http.DefaultClient.CloseIdleConnections()
	goleak.VerifyNone(t, before)
}
