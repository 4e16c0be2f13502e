package eval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/progress"
	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/proxy"
)

// ReplayOptions say how a log is replayed.
type ReplayOptions struct {
	Config *config.Config
	// Model prices the rows that name none.
	Model string
	// CallEmbedder allows calls to a remote embedder, which may cost money.
	// Without it the local one stands in.
	CallEmbedder bool
	// Progress gets a line about long work.
	Progress io.Writer
}

// Server is the private server that a log is replayed through.
type Server interface {
	Clients() *proxy.Proxy
	Ready() <-chan struct{}
	Health() map[string]error
	Close() error
}

// Starter starts a Server with a provider, a clock and an observer.
type Starter[S Server] func(*config.Config, http.RoundTripper, func() time.Time, func(*proxy.Report)) (S, error)

// replayer is the client, the clock and the provider of a private server.
type replayer struct {
	*Savings
	server Server
	fields fieldWatch

	// The clock starts now, and keeps pace with the log's times.
	start, firstLogged time.Time
	elapsed            atomic.Int64
	// current is the provider's response to the request in hand, and rejected
	// why the server refused that request, if it did.
	current  response
	rejected string
}

// Replay sends each request of a log through the real pipeline, with an empty
// store of its own, and with the log in place of the provider.
func Replay[S Server](ctx context.Context, start Starter[S], log io.Reader, o ReplayOptions) (*Savings, error) {
	dir, err := os.MkdirTemp("", "reprise-replay-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cfg, err := isolate(o, dir)
	if err != nil {
		return nil, err
	}
	r := &replayer{Savings: newSavings(), fields: fieldWatch{}, start: time.Now()}
	if r.server, err = start(cfg, r, r.now, r.observe); err != nil {
		return nil, err
	}
	defer r.server.Close()
	if err := r.playAll(ctx, log, o); err != nil {
		return nil, err
	}
	r.Volatile = r.fields.volatile()
	r.conclude(r.server.Clients().Metrics.Ledger.Statement(), o, cfg)
	return r.Savings, nil
}

// isolate starts from the defaults and copies only the settings that decide
// hits and prices, so that no other can lead to a real store or provider.
func isolate(o ReplayOptions, dir string) (*config.Config, error) {
	cfg, err := config.Parse(map[string]string{
		"REPRISE_DATA_DIR": dir, "REPRISE_REORDER": "off", "REPRISE_AUDIT_EVERY": "0",
		// A slow machine must not cost hits.
		"REPRISE_EMBEDDER_TIMEOUT": "1m", "REPRISE_STORE_TIMEOUT": "1m",
	})
	if err != nil {
		return nil, err
	}
	own := o.Config
	cfg.TTL, cfg.Share, cfg.IgnoreContext, cfg.PricesFile = own.TTL, own.Share, own.IgnoreContext, own.PricesFile
	cfg.Ignore, cfg.Passages = own.Ignore, own.Passages
	cfg.MaxSize, cfg.TenantShare, cfg.EncryptionKey = own.MaxSize, own.TenantShare, own.EncryptionKey
	cfg.MaxBody, cfg.MaxAnswer, cfg.MaxBuffered = own.MaxBody, own.MaxAnswer, own.MaxBuffered
	cfg.ModelDir, cfg.SimilarityThreshold.Off = own.ModelDir, own.SimilarityThreshold.Off
	if own.LocalEmbedder() || o.CallEmbedder {
		cfg.Embedder, cfg.EmbedderURL, cfg.EmbedderKey = own.Embedder, own.EmbedderURL, own.EmbedderKey
		cfg.SimilarityThreshold, cfg.MatchParams = own.SimilarityThreshold, own.MatchParams
	}
	return cfg, nil
}

func (r *replayer) playAll(ctx context.Context, log io.Reader, o ReplayOptions) error {
	line := progress.Start(o.Progress, "replaying requests", 0)
	defer line.End()
	for row, err := range table.Rows(log, logShapes...) {
		if err != nil {
			return err
		}
		c, err := readCall(row, o.Model)
		if err != nil {
			return err
		}
		if c.time, err = parseTime(row.Text(columnTime)); err != nil {
			return row.Errorf("%w", err)
		}
		if err := r.awaitServer(ctx); err != nil {
			return err
		}
		if err := r.play(ctx, c); err != nil {
			return row.Errorf("%w", err)
		}
		line.Step()
	}
	return r.awaitServer(ctx)
}

// awaitServer fails where a real server would carry on with fewer hits, since
// here that would pass for the answer.
func (r *replayer) awaitServer(ctx context.Context) error {
	select {
	case <-r.server.Ready():
	case <-ctx.Done():
	}
	// The multilingual model is downloaded when a question first needs it.
	for errors.Is(r.server.Health()["embedder"], cache.ErrBusy) && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for name, err := range r.server.Health() {
		if err != nil && name != "provider" { // its failures are the log's
			return fmt.Errorf("the %s failed: %w", name, err)
		}
	}
	return nil
}

func (r *replayer) play(ctx context.Context, c *call) error {
	if c.api == nil {
		r.Skipped++
		return nil
	}
	parsed, err := c.api.format.Parse(c.body)
	if err != nil {
		return err
	}
	r.advance(c.time)
	r.fields.watch(parsed.Fields)
	r.current = c.response(parsed)
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1"+c.api.path, bytes.NewReader(c.body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+cache.Digest(c.tenant).String())
	r.server.Clients().ServeHTTP(httptest.NewRecorder(), req)
	if r.rejected != "" {
		return errors.New("the server would refuse this request: " + r.rejected)
	}
	return nil
}

func (r *replayer) now() time.Time { return r.start.Add(time.Duration(r.elapsed.Load())) }

// advance never turns the clock back.
func (r *replayer) advance(logged time.Time) {
	if logged.IsZero() {
		r.Estimated.Untimed++
		return
	}
	if r.firstLogged.IsZero() {
		r.firstLogged = logged
	}
	elapsed := logged.Sub(r.firstLogged)
	// Requests that overlap are often logged as they end.
	if elapsed < time.Duration(r.elapsed.Load())-time.Minute {
		r.Estimated.OutOfOrder++
	}
	r.elapsed.Store(max(r.elapsed.Load(), int64(elapsed)))
}

// RoundTrip answers in the provider's place.
func (r *replayer) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	if r.current.body == nil {
		r.Failed++
		reply.WriteHeader(http.StatusBadGateway)
	}
	_, err := reply.Write(r.current.body)
	return reply.Result(), err
}

func (r *replayer) observe(report *proxy.Report) {
	r.Requests++
	if report.Outcome == cache.Failed {
		r.Outcomes[cache.Miss]++ // it would be forwarded, and Failed counts it too
	} else {
		r.Outcomes[report.Outcome]++
	}
	if r.current.missing {
		r.Estimated.Unanswered++
	}
	if r.current.counted {
		r.Estimated.Counted++
	}
	switch report.Outcome {
	case cache.Rejected:
		r.rejected = string(report.Reason)
	case cache.Miss, cache.Failed, cache.Pass:
		r.MissReasons[string(report.Reason)]++
	case cache.Semantic:
		if r.current.text != "" && report.Entry.Usage.Output > 0 { // both answers are the log's
			r.Compared++
			if match.Agreement(report.Entry.Text, r.current.text) < match.Disagreement {
				r.Disagreed++
			}
		}
	}
}
