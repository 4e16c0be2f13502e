package qdrant

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Options say where the collections are and how to make them.
type Options struct {
	// URL is http://host:6334 or https://host:6334, the gRPC port.
	URL    string
	APIKey string
	// Collection starts the name of each collection. Empty means "reprise".
	Collection string
	// Shards and Replicas apply to new collections. Zero leaves them to Qdrant.
	Shards, Replicas int
}

const (
	grpcPort = "6334"
	restPort = "6333"
)

var validPrefix = regexp.MustCompile(`^[\w.-]{1,100}$`)

// connect checks the options, fills in their defaults and returns a client
// that dials when it is first used.
func connect(opts *Options) (*pb.GrpcClient, error) {
	opts.Collection = cmp.Or(opts.Collection, "reprise")
	if !validPrefix.MatchString(opts.Collection) {
		return nil, errors.New("the Qdrant collection name must be up to 100 letters, digits, dots, dashes and underscores")
	}
	if opts.Shards < 0 || opts.Replicas < 0 {
		return nil, errors.New("the numbers of Qdrant shards and replicas cannot be negative")
	}
	errURL := errors.New("the Qdrant URL must look like http://host:6334 or https://host:6334")
	u, err := url.Parse(opts.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != "" {
		return nil, errURL
	}
	if u.Port() == restPort {
		return nil, errors.New("the Qdrant URL names the REST port, 6333; Reprise needs the gRPC port, 6334")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), grpcPort), 10, 16)
	if err != nil {
		return nil, errURL
	}
	// By default gRPC waits up to two minutes to dial a server that was down.
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = 100*time.Millisecond, 2*time.Second
	return pb.NewGrpcClient(&pb.Config{
		Host:      strings.TrimSuffix(u.Host, ":"+u.Port()), // with the brackets of IPv6
		Port:      int(port),
		APIKey:    opts.APIKey,
		UseTLS:    u.Scheme == "https",
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12},
		// The check would block for a minute on a server that is down.
		SkipCompatibilityCheck: true,
		GrpcOptions:            []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 5 * time.Second})},
	})
}
