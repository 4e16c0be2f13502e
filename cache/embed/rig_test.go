package embed

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/embed/internal/bert"
)

const tokenTime = 100 * time.Microsecond

// fakeModel has a token for each byte, and takes tokenTime for each.
type fakeModel struct {
	mu     sync.Mutex
	passes []string
	fault  func(text string) error
}

func (m *fakeModel) tokenize(text string) (tokens []Token, _ error) {
	for _, b := range []byte(text) {
		tokens = append(tokens, Token{ID: int(b)})
	}
	return tokens, nil
}

func (m *fakeModel) encode(tokens []Token) (bert.States, error) {
	var text []byte
	for _, token := range tokens {
		text = append(text, byte(token.ID))
	}
	if m.fault != nil {
		if err := m.fault(string(text)); err != nil {
			return bert.States{}, err
		}
	}
	time.Sleep(tokenTime * time.Duration(len(tokens)))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passes = append(m.passes, string(text))
	return bert.States{Last: fakeValues(string(text))}, nil
}

func (m *fakeModel) Close() error { return nil }

func fakeValues(text string) []float32 {
	values := make([]float32, Width)
	for i, b := range []byte(text) {
		values[i%Width] += float32(b)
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

// bothAtStart gives the multilingual model a folder, so that it is not left until it is needed.
func bothAtStart(t *testing.T) LocalOptions {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, Multilingual), 0o700))
	return LocalOptions{ModelDir: dir, IsEnglish: isASCII, Serving: true}
}

func withRig(t *testing.T, cores int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Local = newLocal(bothAtStart(t), func(_ context.Context, s spec) (model, error) {
			if s.name == English {
				return &r.english, nil
			}
			return &r.multilingual, nil
		}, cores)
		defer r.Close()
		require.NoError(t, r.Wait(t.Context()))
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

// passes waits for all calls, and returns the texts that the English model has run on.
func (r *rig) passes() []string {
	r.calls.Wait()
	r.english.mu.Lock()
	defer r.english.mu.Unlock()
	return r.english.passes
}
