package session

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDamagedFileIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for kind, damage := range map[string]func([]byte) []byte{
		"header":    func(data []byte) []byte { return append([]byte("not a database"), data[14:]...) },
		"pages":     func(data []byte) []byte { copy(data[len(data)/2:], bytes.Repeat([]byte{0xff}, 3*4096)); return data },
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
	} {
		for _, name := range []string{"sessions.db", "sessions.responses.db"} {
			t.Run(kind+" of "+name, func(t *testing.T) {
				folder := t.TempDir()
				path, r := filepath.Join(folder, name), newRig(t, Options{URL: "sqlite:" + filepath.Join(folder, "sessions.db")})
				r.saveAll(strings.Repeat("text ", 40_000))
				require.NoError(t, r.Close())
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				data = damage(data)
				require.NoError(t, os.WriteFile(path, data, 0o600))

				r = r.open(r.options)
				_, erasing := r.Erase(t.Context(), r.ref.Owner)
				for _, err := range []error{r.Health(t.Context()), Check(t.Context(), r.options.URL), erasing} {
					assert.ErrorIs(t, err, ErrDamaged)
					assert.ErrorContains(t, err, path)
				}
				require.NoError(t, r.Close())
				after, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.True(t, bytes.Equal(data, after))
			})
		}
	}
}

func TestDamageToAnOpenFileIsFound(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sessions.db")
	r := newRig(t, Options{URL: "sqlite:" + path})
	r.turn(a1, u1)
	require.NoError(t, r.db.Compact(t.Context()))
	require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 20_000), 0o600))
	require.Eventually(t, func() bool { return r.Health(t.Context()) != nil }, 5*time.Minute, 50*time.Millisecond)
	_, err := r.try("", u2)
	assert.ErrorIs(t, err, ErrDamaged)
}
