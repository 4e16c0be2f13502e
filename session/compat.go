package session

import (
	"context"
	"errors"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// Response is responsestore.Response.
type Response = responsestore.Response

// Errors of the calls below.
var (
	ErrNotFound      = responsestore.ErrNotFound
	ErrUnreadableHit = errors.New("the cached answer cannot be read")
)

// KeepHit renews a cached answer and keeps it.
func (s *Store) KeepHit(ctx context.Context, owner Owner, req *llm.Request, answer []byte) ([]byte, error) {
	body, err := req.Format.Renew(answer, req, s.options.Now())
	if err != nil {
		return nil, errors.Join(ErrUnreadableHit, err)
	}
	return body, s.Responses.Keep(ctx, owner, req, body)
}

// Response is Responses.Get.
func (s *Store) Response(ctx context.Context, owner Owner, id string) (*Response, error) {
	return s.Responses.Get(ctx, owner, id)
}

// DeleteResponse is Responses.Delete.
func (s *Store) DeleteResponse(ctx context.Context, tenant, id string) error {
	return s.Responses.Delete(ctx, tenant, id)
}

// Expand is Responses.Expand.
func (s *Store) Expand(ctx context.Context, owner Owner, req *llm.Request) (*llm.Request, error) {
	return s.Responses.Expand(ctx, owner, req)
}
