// Package admin is the operator's side of Reprise: the admin API, the console
// that is built on it, and the client that the commands use.
package admin

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/admin/reviewstore"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/proxy"
)

// upkeepInterval is how often savings are sampled for the charts, and the
// store is asked whether another replica has purged.
const upkeepInterval = 2 * time.Second

//go:embed console openapi.json
var files embed.FS

// Options configure a Server.
type Options struct {
	Config *config.Config
	// Proxy also supplies the cache, the sessions, the metrics and the clock.
	Proxy   *proxy.Proxy
	Health  func() map[string]error
	Version string
	// Reviews keeps the pairs under review. The Server closes it.
	Reviews reviewstore.Store
}

// Server is the http.Handler of the console and the admin API.
type Server struct {
	Options
	cache   *cache.Cache
	now     func() time.Time
	started time.Time
	mux     *http.ServeMux

	history   *history
	journal   *journal
	diagnosis *diagnosis
	pairs     *pairStore
	purges    *purgeLog
	uses      uses
	// amending lets one edit at a time compare its revision and save.
	amending sync.Mutex

	// life ends when the Server is closed.
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New returns a Server, which learns of traffic through Observe.
func New(opts Options) *Server {
	cfg := opts.Config
	purges := &purgeLog{announced: reviewstore.Table[pastPurge]{Store: opts.Reviews, Name: "purges"}, lastRead: time.Now()}
	s := &Server{
		Options: opts, cache: opts.Proxy.Cache, now: opts.Proxy.Now, started: opts.Proxy.Now(), mux: http.NewServeMux(),
		history: new(history), journal: newJournal(cfg.RecentDecisions, purges), diagnosis: newDiagnosis(opts.Proxy.Cache, cfg.RecentDecisions > 0),
		pairs: newPairStore(opts.Reviews, cfg), purges: purges, uses: newUses(),
	}
	for _, route := range s.routes() {
		s.mux.Handle(route.method+" "+apiPrefix+route.path, route.handler)
	}
	s.mux.HandleFunc(apiPrefix+"/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, &Error{http.StatusNotFound, "no endpoint has this method and path; " + apiPrefix + "/openapi.json lists them"})
	})
	console, _ := fs.Sub(files, "console") // the name is a valid one
	s.mux.Handle("GET /{$}", http.FileServerFS(console))
	s.mux.Handle("GET /console/", http.FileServerFS(files))

	s.life, s.stop = context.WithCancel(context.Background())
	s.workers.Go(s.keepUp)
	s.workers.Go(s.keepSaving)
	return s
}

// Close ends background work, and stores the last pairs.
func (s *Server) Close() error {
	s.stop()
	s.workers.Wait()
	if err := s.savePairs(context.Background()); err != nil {
		s.Proxy.Logger.Error("the latest pairs for review were not stored", "error", err)
	}
	return s.Reviews.Close()
}

// Observe records a finished request. It runs on the request's goroutine.
func (s *Server) Observe(r *proxy.Report) {
	if r.Outcome == cache.Local {
		return
	}
	s.history.count(r)
	s.uses.count(r)
	var differs []string
	if !r.Outcome.IsHit() {
		differs = s.diagnosis.examine(r)
	}
	if s.journal.record(r, differs) {
		s.pairs.wakeUp()
	}
}

func (s *Server) keepUp() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		s.sampleSavings()
		_ = s.noticePurges(s.life) // Health shows a store that is down
		select {
		case <-ticker.C:
		case <-s.life.Done():
			return
		}
	}
}
