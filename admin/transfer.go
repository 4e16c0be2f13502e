package admin

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/llm/embeddings"
	"github.com/reprise-proxy/reprise/llm/formats"
)

// export writes no vectors, so that the file suits any embedder and index.
func (s *Server) export(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", linesType)
	out := bufio.NewWriterSize(w, 64<<10)
	encoder, started := jsontext.NewEncoder(out, lenient), false
	err := s.cache.Scan(r.Context(), cache.Selector{}, func(e *cache.Entry) error {
		started = true
		return json.MarshalEncode(encoder, e)
	})
	switch {
	case err != nil && started:
		panic(http.ErrAbortHandler) // a part must not pass for the whole
	case err != nil:
		writeError(w, err)
	default:
		_ = out.Flush() // the client has gone
	}
}

var exportShape = &table.Shape{Required: []table.Column{{"key"}, {"partition"}, {"tenant"}, {"format"}, {"created"}, {"expires"}, {"discard"}}}

func (s *Server) importEntries(w http.ResponseWriter, r *http.Request) {
	entries, rows, err := s.readExport(r.Body)
	if err == nil {
		entries, err = s.withoutOutranked(r.Context(), entries)
	}
	if err != nil {
		// A client that is still sending would see a reset, and not the cause.
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxInput))
		writeError(w, err)
		return
	}
	s.store(w, entries, Stored{Skipped: rows - len(entries)}, nil)
}

// readExport returns the entries that are still alive, and the number of rows.
func (s *Server) readExport(file io.Reader) (entries []*cache.Entry, rows int, err error) {
	size, now := int64(0), s.now()
	for row, err := range table.Rows(file, exportShape) {
		var e *cache.Entry
		if err == nil {
			e, err = readEntry(row)
		}
		if err != nil {
			return nil, 0, invalid("%v", err)
		}
		if rows++; !e.Discard.After(now) {
			continue
		}
		if size += codec.Size(e, nil); size > int64(s.Config.MaxSize) {
			return nil, 0, cache.ErrTooLarge
		}
		entries = append(entries, e)
	}
	return codec.LastOfEachKey(entries), rows, nil
}

func readEntry(row table.Row) (*cache.Entry, error) {
	if row.JSON == nil {
		return nil, row.Errorf("import reads the JSON Lines that export writes; a table of questions is for warm")
	}
	e := new(cache.Entry)
	// A field that was misspelt might be the one that forbids rewordings.
	if err := json.Unmarshal(row.JSON, e, json.RejectUnknownMembers(true)); err != nil {
		return nil, row.Errorf("%s", describeJSONError(err))
	}
	if e.Key == (cache.Key{}) || e.Partition == (cache.Key{}) || e.Discard.Before(e.Expires) || e.Question == "" && !e.ExactOnly {
		return nil, row.Errorf("the entry's key, partition, question or times are not as export writes them")
	}
	if err := checkBody(e); err != nil {
		return nil, row.Errorf("%w", err)
	}
	return e, nil
}

// checkBody makes sure that a client could be served the entry.
func checkBody(e *cache.Entry) error {
	switch format := formats.Named(e.Format); {
	case format != nil:
		// Clients get the body and the console shows the text, so they must agree.
		if answer, err := format.ParseAnswer(e.Body); err != nil || answer.Text != e.Text {
			return errors.New(`"body" is damaged, or does not say what "text" says; correct answers in the console`)
		}
	case e.Format == cache.FAQFormat, e.Format == cache.WordingFormat:
		if e.Partition != cache.FAQOf(e).Partition() || e.Format == cache.FAQFormat && strings.TrimSpace(e.Text) == "" {
			return errors.New(`the row has no "text", or is not in the FAQ of its tenant and namespace`)
		}
	case e.Format == "embeddings":
		served := embeddings.Reply{Vectors: []embeddings.Vector{e.Body}}
		if _, err := embeddings.ParseReply(served.Body(false), 1); err != nil {
			return errors.New(`"body" is not a vector`)
		}
	default:
		return errors.New(`"format" is not one that this version knows`)
	}
	return nil
}

// withoutOutranked drops the entries that would replace a newer or pinned one.
func (s *Server) withoutOutranked(ctx context.Context, entries []*cache.Entry) (kept []*cache.Entry, err error) {
	err = s.besideStored(ctx, entries, func(e, old *cache.Entry) {
		if old == nil || e.Pinned && !old.Pinned || e.Pinned == old.Pinned && !old.Created.After(e.Created) {
			kept = append(kept, e)
		}
	})
	return kept, err
}
