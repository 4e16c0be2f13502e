// Package standin is a small stand-in for Qdrant, for tests. It serves only
// the gRPC calls that Reprise makes, and refuses a filter on a field without
// an index, as strict mode does. It is no evidence of how Qdrant behaves: set
// QDRANT_TEST_URL to test against a real server.
package standin

import (
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Options change how a Server behaves.
type Options struct {
	// APIKey, if set, must come with every call.
	APIKey string
	// Before, if set, runs ahead of each call with its full method name. It
	// may block to play a slow server, and its error fails the call.
	Before func(ctx context.Context, method string) error
}

// Server is a running stand-in.
type Server struct {
	// URL is what qdrant.Options takes.
	URL string

	opts        Options
	mu          sync.Mutex // held throughout each call
	collections map[string]*collection
}

type collection struct {
	dimension int
	indexes   map[string]*pb.PayloadSchemaInfo
	points    map[string]*pb.PointStruct
}

// URL returns QDRANT_TEST_URL, or else that of a new stand-in.
func URL(t testing.TB) string {
	if url := os.Getenv("QDRANT_TEST_URL"); url != "" {
		return url
	}
	return Start(t, Options{}).URL
}

// Start serves on a loopback port until the test ends.
func Start(t testing.TB, opts Options) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), opts: opts, collections: map[string]*collection{}}
	server := grpc.NewServer(grpc.UnaryInterceptor(s.intercept))
	pb.RegisterCollectionsServer(server, collectionService{server: s})
	pb.RegisterPointsServer(server, pointService{server: s})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

// DropCollections loses every collection, like a server without a volume.
func (s *Server) DropCollections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.collections)
}

func (s *Server) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if s.opts.APIKey != "" && !slices.Contains(metadata.ValueFromIncomingContext(ctx, "api-key"), s.opts.APIKey) {
		return nil, status.Error(codes.Unauthenticated, "the API key is missing or wrong")
	}
	if s.opts.Before != nil {
		if err := s.opts.Before(ctx, info.FullMethod); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return handle(ctx, request)
}

func (s *Server) collection(name string) (*collection, error) {
	if c := s.collections[name]; c != nil {
		return c, nil
	}
	return nil, status.Errorf(codes.NotFound, "no collection %s", name)
}

type collectionService struct {
	pb.UnimplementedCollectionsServer
	server *Server
}

func (s collectionService) Create(_ context.Context, r *pb.CreateCollection) (*pb.CollectionOperationResponse, error) {
	params := r.GetVectorsConfig().GetParams()
	switch {
	case s.server.collections[r.CollectionName] != nil:
		return nil, status.Error(codes.AlreadyExists, "the collection exists")
	case params.GetDistance() != pb.Distance_Cosine || params.GetSize() == 0:
		return nil, status.Error(codes.InvalidArgument, "the stand-in needs a size and the cosine distance")
	}
	s.server.collections[r.CollectionName] = &collection{int(params.GetSize()), map[string]*pb.PayloadSchemaInfo{}, map[string]*pb.PointStruct{}}
	return &pb.CollectionOperationResponse{Result: true}, nil
}

func (s collectionService) Delete(_ context.Context, r *pb.DeleteCollection) (*pb.CollectionOperationResponse, error) {
	delete(s.server.collections, r.CollectionName)
	return &pb.CollectionOperationResponse{Result: true}, nil
}

func (s collectionService) CollectionExists(_ context.Context, r *pb.CollectionExistsRequest) (*pb.CollectionExistsResponse, error) {
	return &pb.CollectionExistsResponse{Result: &pb.CollectionExists{Exists: s.server.collections[r.CollectionName] != nil}}, nil
}

func (s collectionService) Get(_ context.Context, r *pb.GetCollectionInfoRequest) (*pb.GetCollectionInfoResponse, error) {
	c, err := s.server.collection(r.CollectionName)
	if err != nil {
		return nil, err
	}
	return &pb.GetCollectionInfoResponse{Result: &pb.CollectionInfo{PayloadSchema: maps.Clone(c.indexes)}}, nil
}

func (s collectionService) List(context.Context, *pb.ListCollectionsRequest) (*pb.ListCollectionsResponse, error) {
	reply := new(pb.ListCollectionsResponse)
	for name := range s.server.collections {
		reply.Collections = append(reply.Collections, &pb.CollectionDescription{Name: name})
	}
	return reply, nil
}
