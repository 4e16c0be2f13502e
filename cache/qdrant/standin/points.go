package standin

import (
	"cmp"
	"context"
	"math"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var (
	errDimension = status.Error(codes.InvalidArgument, "the vector has the wrong dimension")
	errNoWait    = status.Error(codes.InvalidArgument, "the stand-in takes only writes that wait to be readable")
)

type pointService struct {
	pb.UnimplementedPointsServer
	server *Server
}

func (s pointService) CreateFieldIndex(_ context.Context, r *pb.CreateFieldIndexCollection) (*pb.PointsOperationResponse, error) {
	c, err := s.server.collection(r.CollectionName)
	if err != nil {
		return nil, err
	}
	c.indexes[r.FieldName] = &pb.PayloadSchemaInfo{Params: r.FieldIndexParams}
	return &pb.PointsOperationResponse{}, nil
}

func (s pointService) DeleteFieldIndex(_ context.Context, r *pb.DeleteFieldIndexCollection) (*pb.PointsOperationResponse, error) {
	c, err := s.server.collection(r.CollectionName)
	if err != nil {
		return nil, err
	}
	delete(c.indexes, r.FieldName)
	return &pb.PointsOperationResponse{}, nil
}

func (s pointService) Upsert(_ context.Context, r *pb.UpsertPoints) (*pb.PointsOperationResponse, error) {
	c, err := s.server.collection(r.CollectionName)
	if err != nil {
		return nil, err
	}
	if !r.GetWait() {
		return nil, errNoWait
	}
	for _, p := range r.Points {
		if len(values(p)) != c.dimension {
			return nil, errDimension
		}
		c.points[p.Id.GetUuid()] = p
	}
	return &pb.PointsOperationResponse{}, nil
}

func (s pointService) Delete(_ context.Context, r *pb.DeletePoints) (*pb.PointsOperationResponse, error) {
	c, err := s.server.collection(r.CollectionName)
	if err != nil {
		return nil, err
	}
	if !r.GetWait() {
		return nil, errNoWait
	}
	for _, id := range r.Points.GetPoints().GetIds() {
		delete(c.points, id.GetUuid())
	}
	if filter := r.Points.GetFilter(); filter != nil {
		points, err := s.filter(r.CollectionName, filter)
		if err != nil {
			return nil, err
		}
		for _, p := range points {
			delete(c.points, p.Id.GetUuid())
		}
	}
	return &pb.PointsOperationResponse{}, nil
}

func (s pointService) Scroll(_ context.Context, r *pb.ScrollPoints) (*pb.ScrollResponse, error) {
	points, err := s.filter(r.CollectionName, r.Filter)
	reply := new(pb.ScrollResponse)
	for _, p := range points[:min(len(points), int(r.GetLimit()))] {
		reply.Result = append(reply.Result, &pb.RetrievedPoint{Id: p.Id})
	}
	return reply, err
}

func (s pointService) Query(_ context.Context, r *pb.QueryPoints) (*pb.QueryResponse, error) {
	points, err := s.filter(r.CollectionName, r.Filter)
	if err != nil {
		return nil, err
	}
	query := r.GetQuery().GetNearest().GetDense().GetData()
	if len(query) != s.server.collections[r.CollectionName].dimension {
		return nil, errDimension
	}
	var scored []*pb.ScoredPoint
	for _, p := range points {
		payload := map[string]*pb.Value{}
		for _, field := range r.GetWithPayload().GetInclude().GetFields() {
			payload[field] = p.Payload[field]
		}
		scored = append(scored, &pb.ScoredPoint{Id: p.Id, Payload: payload, Score: cosine(query, values(p))})
	}
	slices.SortFunc(scored, func(a, b *pb.ScoredPoint) int { return cmp.Compare(b.Score, a.Score) })
	return &pb.QueryResponse{Result: scored[:min(len(scored), int(r.GetLimit()))]}, nil
}

// filter returns the points that meet every condition under Must.
func (s pointService) filter(name string, filter *pb.Filter) ([]*pb.PointStruct, error) {
	c, err := s.server.collection(name)
	if err != nil {
		return nil, err
	}
	for _, condition := range filter.GetMust() {
		field := condition.GetField()
		index := c.indexes[field.GetKey()].GetParams()
		if field.GetMatch() != nil && index.GetKeywordIndexParams() == nil || field.GetRange() != nil && !index.GetIntegerIndexParams().GetRange() {
			return nil, status.Errorf(codes.InvalidArgument, "Index required but not found for %q", field.GetKey())
		}
	}
	var points []*pb.PointStruct
	for _, p := range c.points {
		if !slices.ContainsFunc(filter.GetMust(), func(c *pb.Condition) bool { return !meets(p, c.GetField()) }) {
			points = append(points, p)
		}
	}
	return points, nil
}

func meets(p *pb.PointStruct, condition *pb.FieldCondition) bool {
	value, r := p.Payload[condition.GetKey()], condition.GetRange()
	if r == nil {
		return value.GetStringValue() == condition.GetMatch().GetKeyword()
	}
	n := float64(value.GetIntegerValue())
	return (r.Gt == nil || n > *r.Gt) && (r.Gte == nil || n >= *r.Gte) && (r.Lt == nil || n < *r.Lt) && (r.Lte == nil || n <= *r.Lte)
}

func values(p *pb.PointStruct) []float32 { return p.GetVectors().GetVector().GetDense().GetData() }

func cosine(a, b []float32) float32 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float32(ab / math.Sqrt(aa*bb))
}
