package admin

import (
	"context"
	"net/http"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
)

// Stored is the result of a warm or an import.
type Stored struct {
	Entries   int      `json:"entries"`
	ExactOnly int      `json:"exact_only" doc:"Those that no rewording can match."`
	Skipped   int      `json:"skipped" doc:"Rows that were repeats, had expired, or would have replaced a newer or pinned entry."`
	Removed   int      `json:"removed,omitzero" doc:"Rows of earlier files that were pruned."`
	Sections  []string `json:"sections,omitzero" doc:"Where a file has rows that were taken for titles."`
	Tenant    string   `json:"tenant,omitzero"`
}

// Progress is a line of a long reply. The last one has Result or Error.
type Progress struct {
	Done   int     `json:"done"`
	Total  int     `json:"total"`
	Result *Stored `json:"result,omitzero"`
	Error  string  `json:"error,omitzero"`
}

// store writes the entries at once, and reports on their embedding. That goes
// on if the client leaves, so that no entry is left unsearchable. then, if set,
// runs once they are in service.
func (s *Server) store(w http.ResponseWriter, entries []*cache.Entry, result Stored, then func(*Stored) error) {
	last := Progress{Total: len(entries)}
	send := func() {
		w.Header().Set("Content-Type", linesType)
		_ = writeLine(w, last) // the client has gone
		_ = http.NewResponseController(w).Flush()
	}
	var err error
	if len(entries) > 0 {
		err = s.cache.Put(s.life, entries, func(done int) {
			if last.Done = done; done%max(len(entries)/500, 1) == 0 {
				send()
			}
		})
	}
	if err == nil && then != nil {
		err = then(&result)
	}
	switch {
	case err != nil && w.Header().Get("Content-Type") == "":
		writeError(w, err)
		return
	case err != nil:
		last.Error = err.Error()
	default:
		for _, e := range entries {
			if result.Entries++; e.ExactOnly {
				result.ExactOnly++
			}
		}
		last.Result = &result
	}
	send()
}

// besideStored visits each entry with the one that it would replace, or nil.
func (s *Server) besideStored(ctx context.Context, entries []*cache.Entry, visit func(e, old *cache.Entry)) error {
	for batch := range slices.Chunk(entries, scanBatch) {
		keys := make([]cache.Key, len(batch))
		for i, e := range batch {
			keys[i] = e.Key
		}
		stored, err := s.cache.Store().Get(ctx, keys...)
		if err != nil {
			return err
		}
		for i, e := range batch {
			visit(e, stored[i])
		}
	}
	return nil
}
