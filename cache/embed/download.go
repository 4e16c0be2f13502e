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
	meter := &progress{out: cmp.Or(o.Progress, io.Discard), label: s.name + "/" + f.name, size: f.size, stall: stall}
	return f.check(io.TeeReader(response.Body, io.MultiWriter(dst, meter)))
}

// progress counts a download's bytes. It writes a line for each tenth, which
// suits a log as well as a terminal.
type progress struct {
	out        io.Writer
	label      string
	size, done int64
	stall      *time.Timer
}

func (p *progress) Write(chunk []byte) (int, error) {
	p.stall.Reset(stallTimeout)
	before := 10 * p.done / p.size
	p.done += int64(len(chunk))
	const small = 16 << 20 // gets its last line only
	if tenths := 10 * p.done / p.size; tenths > before && (tenths == 10 || p.size > small) {
		fmt.Fprintf(p.out, "%s: %d%% of %s\n", p.label, 10*tenths, humanize.Bytes(uint64(p.size)))
	}
	return len(chunk), nil
}
