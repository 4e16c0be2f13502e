package embed

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tokenTime = 100 * time.Microsecond

// fakeModel has a token for each byte, and takes tokenTime for each.
type fakeModel struct {
	mu        sync.Mutex
	passes    []fakePass
	fault     func(text string) error
	tokenized atomic.Int64
}

type fakePass struct {
	texts []string
	cores int
}

func (m *fakeModel) tokenize(text string) (ids []int, _ error) {
	m.tokenized.Add(1)
	for _, b := range []byte(text) {
		ids = append(ids, int(b))
	}
	return ids, nil
}

func (m *fakeModel) encode(texts [][]int, cores int) (vectors [][]float32, _ error) {
	p := fakePass{cores: cores}
	for _, ids := range texts {
		var text []byte
		for _, id := range ids {
			text = append(text, byte(id))
		}
		if m.fault != nil {
			if err := m.fault(string(text)); err != nil {
				return nil, err
			}
		}
		p.texts, vectors = append(p.texts, string(text)), append(vectors, fakeValues(string(text)))
		time.Sleep(tokenTime * time.Duration(len(ids)))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passes = append(m.passes, p)
	return vectors, nil
}

func (m *fakeModel) Close() error { return nil }

// take returns the passes that have ended since the last call.
func (m *fakeModel) take() (passes []fakePass) {
	m.mu.Lock()
	defer m.mu.Unlock()
	passes, m.passes = m.passes, nil
	return passes
}

func fakeValues(text string) (values []float32) {
	for _, b := range []byte(text) {
		values = append(values, float32(b))
	}
	return values
}

// rig is an embedder on fake models and a fake clock.
type rig struct {
	*Local
	t                     *testing.T
	english, multilingual fakeModel
	calls                 sync.WaitGroup
}

func withRig(t *testing.T, cores int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Local = newLocal(LocalOptions{IsEnglish: isASCII}, func(_ context.Context, s spec) (model, error) {
			if s.name == English {
				return &r.english, nil
			}
			return &r.multilingual, nil
		}, cores)
		defer r.Close()
		require.NoError(t, r.Wait(t.Context()))
		r.english.take()
		r.multilingual.take()
		test(r)
		r.calls.Wait()
	})
}

// ask makes a background call if patience is 0. It checks any vector it gets.
func (r *rig) ask(text string, patience time.Duration) error {
	ctx := r.t.Context()
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	got, err := r.Embed(ctx, text)
	if err == nil {
		want, _ := unitVector(map[bool]string{true: English, false: Multilingual}[isASCII(text)], fakeValues(text))
		assert.Equal(r.t, want, got, text)
	}
	return err
}

// start returns once the call is queued or running. The call must succeed.
func (r *rig) start(text string, patience time.Duration) {
	r.calls.Go(func() { assert.NoError(r.t, r.ask(text, patience), text) })
	synctest.Wait()
}

// batches waits for all calls, and returns the English model's passes.
func (r *rig) batches() (texts [][]string) {
	r.calls.Wait()
	for _, p := range r.english.take() {
		texts = append(texts, p.texts)
	}
	return texts
}
