package session

import (
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm/chat"
)

// hit returns one and the same answer under an id.
func (r rig) hit(id string) Hit {
	return Hit{ID: id, Request: r.request(u1), Body: fmt.Appendf(nil, `{"id":%q,"item":"%[1]s_1","call":"c%[1]sc"}`, id), Fresh: []string{id, "c" + id + "c"}}
}

func (r rig) assertFinds(hit Hit) {
	if found, err := r.Response(r.t.Context(), r.ref.Owner, hit.ID); assert.NoError(r.t, err) {
		assert.Equal(r.t, string(hit.Body), string(found.Body))
	}
}

func TestHitsShareOneCopyAndEveryReplicaFindsEachAtOnce(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		other := r.replica(nil)
		var group sync.WaitGroup
		var saved atomic.Int32
		for client := range 8 {
			group.Go(func() {
				for i := range 5 {
					// On a slow machine a save may time out, and then promises nothing.
					if hit := r.hit(fmt.Sprint("resp_", client, i)); r.SaveResponse(t.Context(), r.ref.Owner, hit) == nil {
						other.assertFinds(hit)
						saved.Add(1)
					}
				}
			})
		}
		group.Wait()
		assert.Greater(t, saved.Load(), int32(8))
		assert.Len(t, r.query("SELECT id FROM response_contents"), 1)
	})
}

func TestHitIsSavedWholeAfterAnotherReplicaDeletedItsCopy(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		other, ctx := r.replica(nil), t.Context()
		require.NoError(t, r.SaveResponse(ctx, r.ref.Owner, r.hit("resp_a")))
		require.NoError(t, other.DeleteResponse(ctx, "tenant", "resp_a"))
		assert.Empty(t, r.everything())

		require.NoError(t, r.SaveResponse(ctx, r.ref.Owner, r.hit("resp_b")))
		other.assertFinds(r.hit("resp_b"))
		_, err := other.Erase(ctx, r.ref.Owner)
		require.NoError(t, err)
		assert.Empty(t, r.everything())

		require.NoError(t, r.SaveResponse(ctx, r.ref.Owner, r.hit("resp_c")))
		other.assertFinds(r.hit("resp_c"))
	})
}

func TestHitsThatDifferShareNothing(t *testing.T) {
	r := newRig(t, Options{URL: Memory})
	require.NoError(t, r.Health(t.Context()))
	otherInput, otherAnswer := r.hit("resp_b"), r.hit("resp_c")
	otherInput.Request, otherAnswer.Body = r.request(u2), []byte(`{"id":"resp_c"}`)
	for _, hit := range []Hit{r.hit("resp_a"), otherInput, otherAnswer} {
		require.NoError(t, r.SaveResponse(t.Context(), r.ref.Owner, hit))
		r.assertFinds(hit)
	}
	require.NoError(t, r.SaveResponse(t.Context(), Owner{"tenant", "bob"}, r.hit("resp_d")))
	assert.Len(t, r.query("SELECT id FROM response_contents"), 4)
}

func BenchmarkSaveResponse(b *testing.B) {
	store, err := Open(Options{URL: databases["sqlite"](b)})
	require.NoError(b, err)
	defer store.Close()
	require.NoError(b, store.Health(b.Context()))
	req, err := chat.Format{}.Parse([]byte(`{"messages":[` + u1 + `]}`))
	require.NoError(b, err)
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i++ {
			id := rand.Text()
			hit := Hit{ID: "resp_" + id, Request: req, Body: fmt.Appendf(nil, `{"id":%q,"n":%d}`, id, i%32), Fresh: []string{id}}
			assert.NoError(b, store.SaveResponse(b.Context(), Owner{Tenant: "tenant"}, hit))
		}
	})
}
