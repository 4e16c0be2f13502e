package admin

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/session"
)

// ErrNoServer reports an admin address at which nothing listens.
var ErrNoServer = errors.New("no server is listening")

// Client calls the admin API of a running server.
type Client struct {
	// URL is the console's address.
	URL       string
	token     string
	transport *http.Transport
}

// NewClient returns a client of the server that runs with these settings.
func NewClient(cfg *config.Config) (*Client, error) {
	host, port, _ := net.SplitHostPort(string(cfg.AdminListen)) // config has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	// A bare transport follows no redirect and uses no proxy, so the token and
	// the keys go nowhere else.
	c := &Client{URL: "http://" + net.JoinHostPort(host, port), token: cfg.AdminToken, transport: &http.Transport{DisableKeepAlives: true}}
	if cfg.TLSCert != "" {
		var err error
		if c.transport.TLSClientConfig, err = trusting(cfg.TLSCert); err != nil {
			return nil, fmt.Errorf("REPRISE_TLS_CERT: %w", err)
		}
		c.URL = "https://" + net.JoinHostPort(host, port)
	}
	return c, nil
}

// trusting accepts the server's own certificate, under the name that it bears,
// which is seldom that of the address it listens on.
func trusting(path string) (*tls.Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("the file holds no PEM certificate")
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(text)
	if len(leaf.DNSNames) > 0 {
		trust.ServerName = strings.Replace(leaf.DNSNames[0], "*", "any", 1)
	} else if len(leaf.IPAddresses) > 0 {
		trust.ServerName = leaf.IPAddresses[0].String()
	}
	return trust, nil
}

// send returns the body of a successful reply.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+apiPrefix+path, body)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, fmt.Errorf("%w at %s; start reprise, or give this command the server's REPRISE_ADMIN_LISTEN or --env-file", ErrNoServer, c.URL)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", c.URL, err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := &Error{Status: resp.StatusCode}
	if json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %d, and is not Reprise's admin port with these TLS settings", c.URL, resp.StatusCode)
	}
	return nil, refusal
}

func encode(in any) io.Reader {
	body, _ := json.Marshal(in, lenient) // every request type can be encoded
	return bytes.NewReader(body)
}

func ask[Out any](ctx context.Context, c *Client, method, path string, body io.Reader) (out Out, err error) {
	reply, err := c.send(ctx, method, path, body)
	if err != nil {
		return out, err
	}
	defer reply.Close()
	if err := json.UnmarshalRead(reply, &out); err != nil {
		return out, fmt.Errorf("read the reply of %s: %w", c.URL, err)
	}
	return out, nil
}

// Stats returns the server's figures.
func (c *Client) Stats(ctx context.Context) (Stats, error) {
	return ask[Stats](ctx, c, http.MethodGet, "/stats", nil)
}

// Diagnosis says why requests missed.
func (c *Client) Diagnosis(ctx context.Context) (Diagnosis, error) {
	return ask[Diagnosis](ctx, c, http.MethodGet, "/diagnosis", nil)
}

// Purge removes entries, or counts them.
func (c *Client) Purge(ctx context.Context, in PurgeRequest) (Purged, error) {
	return ask[Purged](ctx, c, http.MethodPost, "/purge", encode(in))
}

// Erase removes all data of one end user.
func (c *Client) Erase(ctx context.Context, in EraseRequest) (Erased, error) {
	return ask[Erased](ctx, c, http.MethodPost, "/erase", encode(in))
}

// Move gives one tenant's sessions to another.
func (c *Client) Move(ctx context.Context, in MoveRequest) (session.Counts, error) {
	return ask[session.Counts](ctx, c, http.MethodPost, "/sessions/move", encode(in))
}

// Tenant returns a caller's tenant.
func (c *Client) Tenant(ctx context.Context, in Caller) (Tenant, error) {
	return ask[Tenant](ctx, c, http.MethodPost, "/tenant", encode(in))
}

// Warm stores an FAQ in the context of a sample request.
func (c *Client) Warm(ctx context.Context, in WarmRequest, report func(Progress)) (Stored, error) {
	return c.follow(ctx, "/warm", encode(in), report)
}

// LoadFAQ stores an FAQ for a tenant or a namespace.
func (c *Client) LoadFAQ(ctx context.Context, in FAQRequest, report func(Progress)) (Stored, error) {
	return c.follow(ctx, "/faq", encode(in), report)
}

// Import stores the entries of an export.
func (c *Client) Import(ctx context.Context, file io.Reader, report func(Progress)) (Stored, error) {
	return c.follow(ctx, "/import", file, report)
}

func (c *Client) follow(ctx context.Context, path string, body io.Reader, report func(Progress)) (Stored, error) {
	reply, err := c.send(ctx, http.MethodPost, path, body)
	if err != nil {
		return Stored{}, err
	}
	defer reply.Close()
	for lines := jsontext.NewDecoder(reply); ; {
		var p Progress
		switch err := json.UnmarshalDecode(lines, &p); {
		case err != nil:
			return Stored{}, fmt.Errorf("the entries are stored, but the server's report on indexing them broke off: %w", err)
		case p.Error != "":
			return Stored{}, errors.New(p.Error)
		case p.Result != nil:
			return *p.Result, nil
		}
		report(p)
	}
}

// Export writes every entry to out, calls step for each, and returns their number.
func (c *Client) Export(ctx context.Context, out io.Writer, step func()) (entries int, err error) {
	reply, err := c.send(ctx, http.MethodGet, "/export", nil)
	if err != nil {
		return 0, err
	}
	defer reply.Close()
	for lines := bufio.NewReader(reply); ; entries++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return entries, nil
		} else if err != nil {
			return entries, fmt.Errorf("the export broke off: %w", err)
		}
		if _, err := out.Write(line); err != nil {
			return entries, err
		}
		step()
	}
}
