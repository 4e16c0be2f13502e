package admin

import (
	"cmp"
	"net/http"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// StatsQuery picks the span of the series.
type StatsQuery struct {
	Window string `json:"window,omitzero" doc:"From 10m to 24h; 1h if absent."`
}

// Stats are one server's figures. Only the sizes of the stores are shared by replicas.
type Stats struct {
	Version string    `json:"version"`
	Mode    string    `json:"mode"`
	Started time.Time `json:"started"`
	Entries int64     `json:"entries"`
	Bytes   int64     `json:"bytes"`

	Responses responsestore.Size `json:"responses" doc:"Responses hits that are kept so that their ids resolve."`

	Requests Counts            `json:"requests" doc:"Since start-up."`
	HitRate  float64           `json:"hit_rate" doc:"Hits per lookup, since start-up."`
	Ledger   metrics.Statement `json:"ledger" doc:"Since start-up. /report has the lasting figures."`

	Evidence cache.Evidence `json:"evidence"`
	WrongHits
	MaxWrong float64 `json:"max_wrong"`

	Health map[string]string `json:"health" doc:"Each dependency's trouble, the provider's included; empty if it works."`
	Window Period            `json:"window"`
	Series []Period          `json:"series"`
}

func (s *Server) stats(r *http.Request, query StatsQuery) (*Stats, error) {
	window, err := parseDuration("window", cmp.Or(query.Window, "1h"))
	if err != nil {
		return nil, err
	}
	s.sampleSavings()
	size, _ := s.cache.Stats(r.Context()) // Health shows a failure
	out := &Stats{
		Version: s.Version, Mode: s.Config.Mode, Started: s.started, Entries: size.Entries, Bytes: size.Bytes,
		Ledger: s.Proxy.Metrics.Ledger.Statement(), Evidence: s.cache.Evidence(), WrongHits: wrongHitsOf(s.cache.Evidence()),
		MaxWrong: float64(s.Config.MaxWrong), Health: s.troubles(),
	}
	out.Responses = s.Proxy.Sessions.Responses.Size(r.Context())
	out.Window, out.Series, out.Requests = s.history.read(s.now(), min(window, keptFor))
	out.HitRate = float64(out.Requests.Hits()) / float64(max(out.Requests.Lookups(), 1))
	return out, nil
}

// Health is what the console shows at the top of every page.
type Health struct {
	Health map[string]string `json:"health" doc:"Each dependency's trouble; empty if it works."`
}

func (s *Server) health(r *http.Request, _ none) (Health, error) {
	_, _ = s.cache.Stats(r.Context()) // without traffic, nothing else would find that the store is down
	return Health{s.troubles()}, nil
}

func (s *Server) troubles() map[string]string {
	troubles := map[string]string{}
	for name, err := range s.Health() {
		if troubles[name] = ""; err != nil {
			troubles[name] = err.Error()
		}
	}
	return troubles
}

func (s *Server) sampleSavings() {
	degraded := false
	for _, err := range s.Health() {
		degraded = degraded || err != nil
	}
	s.history.sample(s.now(), s.Proxy.Metrics.Ledger, wrongHitsOf(s.cache.Evidence()), degraded)
}
