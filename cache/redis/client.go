package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// A dial goes on after its caller has left, and Close may wait for it.
	dialTimeout = 2 * time.Second
	// replyTimeout bounds a large call whose context has no deadline, such as an import.
	replyTimeout = time.Minute
)

// The client would log every failed dial. Each also comes back as an error.
var silenceClient = sync.OnceFunc(logging.Disable)

// newClient returns the kind of client that the URL asks for, unconnected.
func newClient(rawURL string) (goredis.UniversalClient, error) {
	silenceClient()
	opts, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	opts.ContextTimeoutEnabled = true
	opts.DialTimeout, opts.ReadTimeout, opts.WriteTimeout = dialTimeout, replyTimeout, replyTimeout
	// One retry replaces a connection that a restart broke. More would only
	// keep a request waiting for a server that is down.
	opts.MaxRetries, opts.DialerRetries = 1, 1
	opts.Protocol, opts.DisableIdentity = 2, true
	opts.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return goredis.NewUniversalClient(opts), nil
}

// parseURL reads a URL. Its errors quote none of it: where a password is badly
// escaped, any part may be a piece of the password.
func parseURL(rawURL string) (*goredis.UniversalOptions, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errors.New("must look like redis://user:password@host:6379/0, with special characters percent-encoded")
	}
	scheme, topology, _ := strings.Cut(u.Scheme, "+")
	if scheme != "redis" && scheme != "rediss" || topology != "" && topology != "sentinel" && topology != "cluster" {
		return nil, errors.New("must start with redis:// or rediss://, or with either and +sentinel or +cluster")
	}
	server, err := goredis.ParseURL((&url.URL{Scheme: scheme, User: u.User, Host: u.Host, Path: u.Path}).String())
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") {
		return nil, errors.New("must name one host, followed by a database number or by nothing; give further hosts as ?addr=host:port")
	}
	opts := &goredis.UniversalOptions{
		Addrs: []string{server.Addr}, Username: server.Username, Password: server.Password, DB: server.DB,
		IsClusterMode: topology == "cluster",
	}
	if scheme == "rediss" {
		// Without a ServerName, each node is checked against its own address.
		opts.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("must have its options percent-encoded")
	}
	return opts, applyOptions(opts, topology, query)
}

func applyOptions(opts *goredis.UniversalOptions, topology string, query url.Values) error {
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}
	if topology != "" {
		opts.Addrs = append(opts.Addrs, query["addr"]...)
		query.Del("addr")
	}
	if topology == "sentinel" {
		opts.SentinelUsername, opts.SentinelPassword = take("sentinel_username"), take("sentinel_password")
		if opts.MasterName = take("master_name"); opts.MasterName == "" {
			return errors.New("needs ?master_name= for Sentinel")
		}
	}
	if opts.TLSConfig != nil {
		opts.TLSConfig.ServerName = take("server_name")
		if err := loadCertificates(opts.TLSConfig, take("ca_file"), take("cert_file"), take("key_file")); err != nil {
			return err
		}
	}
	switch {
	case len(query) > 0:
		return errors.New("has an option that does not apply: Cluster takes addr; Sentinel also master_name, " +
			"sentinel_username and sentinel_password; TLS takes ca_file, cert_file, key_file and server_name")
	case opts.IsClusterMode && opts.DB != 0:
		return errors.New("cannot name a database in a Cluster")
	}
	return nil
}

func loadCertificates(config *tls.Config, caFile, certFile, keyFile string) error {
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New("ca_file holds no PEM certificate")
		}
	}
	if cmp.Or(certFile, keyFile) != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return nil
}

// findMasters asks a Cluster who has each slot, since a master that has died
// redirects nobody to its successor. The client's own refresh is rare, and has
// no deadline for a node that hangs.
func findMasters(ctx context.Context, cluster *goredis.ClusterClient) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = cluster.ForEachMaster(ctx, func(context.Context, *goredis.Client) error { return nil }) // the next one tries again
}

// warmUp opens some connections to each master, and loads the scripts of a
// request. With a distant server, its deadline has no time for either. Whatever
// fails here is done when it is first needed.
func warmUp(ctx context.Context, client goredis.UniversalClient) {
	const connections = 8
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	warm := func(ctx context.Context, node *goredis.Client) error {
		var opening sync.WaitGroup
		for range connections {
			opening.Go(func() {
				_, _ = node.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
					pipe.ScriptLoad(ctx, readSource)
					pipe.ScriptLoad(ctx, ledgerSource+putSource)
					return nil
				})
			})
		}
		opening.Wait()
		return nil
	}
	switch client := client.(type) {
	case *goredis.ClusterClient:
		_ = client.ForEachMaster(ctx, warm)
	case *goredis.Client:
		_ = warm(ctx, client)
	}
}
