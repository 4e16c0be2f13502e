package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"github.com/reprise-proxy/reprise/internal/progress"
)

const (
	stallTimeout = time.Minute
	lockPoll     = 200 * time.Millisecond
)

var errStalled = errors.New("the hub stopped sending")

// offline reads HF_HUB_OFFLINE, or its older name, as huggingface_hub does.
func offline() bool {
	value := cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

// download puts a file at target whole and checked, or not at all. Processes
// that share the folder take turns, and only the first one downloads.
func (o LocalOptions) download(ctx context.Context, s spec, f modelFile, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	lock := flock.New(target + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if file, err := f.open(target); err == nil {
		return file.Close()
	}

	partial, err := os.Create(target + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	o.logger().Info("downloading an embedding model", "model", s.name, "file", f.name, "size", humanize.Bytes(uint64(f.size)))
	if err := errors.Join(o.fetch(ctx, http.DefaultClient, s, f, partial), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

func (o LocalOptions) fetch(ctx context.Context, client *http.Client, s spec, f modelFile, dst io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()

	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, hub+"/"+s.name+"/resolve/"+s.revision+"/"+f.name, nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	line := progress.StartBytes(cmp.Or(o.Progress, io.Discard), s.name+"/"+f.name, int(f.size))
	defer line.End()
	return f.check(io.TeeReader(response.Body, io.MultiWriter(dst, line, stallTimer{stall})))
}

// stallTimer starts its timer anew at each write.
type stallTimer struct{ *time.Timer }

func (t stallTimer) Write(chunk []byte) (int, error) {
	t.Reset(stallTimeout)
	return len(chunk), nil
}
