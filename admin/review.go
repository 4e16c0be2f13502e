package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/cache"
)

const reviewsPerPage = 50

// Review is a semantic hit that was held back, beside the provider's answer.
type Review struct {
	Decision
	ID           int64         `json:"id" doc:"It is never given to another pair."`
	StoredAnswer string        `json:"stored_answer"`
	FreshAnswer  string        `json:"fresh_answer"`
	Agreement    float64       `json:"agreement" doc:"How alike the answers are worded, from 0 to 1."`
	Verdict      cache.Verdict `json:"verdict"`
	Same         *bool         `json:"same,omitzero" doc:"The operator's label."`
}

// ReviewsQuery picks a page.
type ReviewsQuery struct {
	Show   string `json:"show,omitzero" doc:"pending or labelled. If absent, a page of each, in that order."`
	Cursor string `json:"cursor,omitzero" doc:"The next of the page before, with the same show."`
}

// Tally counts the pairs of all replicas.
type Tally struct {
	Pending  int `json:"pending"`
	Labelled int `json:"labelled"`
}

// Reviews are a page of pairs, newest first.
type Reviews struct {
	Tally
	Enabled    bool     `json:"enabled"`
	Reviews    []Review `json:"reviews"`
	Unreadable int      `json:"unreadable,omitzero" doc:"The page's pairs that were stored under another REPRISE_ENCRYPTION_KEY."`
	Next       string   `json:"next,omitzero" doc:"Absent on the last page, and without show."`
}

func (s *Server) reviews(r *http.Request, query ReviewsQuery) (out Reviews, err error) {
	ctx := r.Context()
	if !slices.Contains([]string{"", "pending", "labelled"}, query.Show) {
		return out, invalid("show must be pending or labelled")
	}
	if out.Enabled = s.journal.enabled; !out.Enabled {
		return out, nil
	}
	_ = s.savePairs(ctx) // a store that takes no writes may still be read
	pending, labelled, err := s.pairs.names(ctx)
	if err != nil {
		return out, unreachable(err)
	}
	out.Tally = Tally{len(pending), len(labelled)}
	var page []string
	for _, kind := range []struct {
		show  string
		names []string
	}{{"labelled", labelled}, {"pending", pending}} {
		end, _ := slices.BinarySearch(kind.names, cmp.Or(query.Cursor, "~"))
		start := max(end-reviewsPerPage, 0)
		if query.Show == "" || query.Show == kind.show {
			page = append(page, kind.names[start:end]...)
		}
		if query.Show == kind.show && start > 0 {
			out.Next = kind.names[start]
		}
	}
	slices.Reverse(page)
	out.Unreadable, err = s.eachPair(ctx, page, func(p *pair) { out.Reviews = append(out.Reviews, p.Review) })
	return out, err
}

func unreachable(err error) error { return fmt.Errorf("the stored reviews cannot be reached: %w", err) }

// eachPair visits pairs with their labels, and counts those that cannot be read.
func (s *Server) eachPair(ctx context.Context, names []string, visit func(*pair)) (unreadable int, err error) {
	labels := map[string]*bool{}
	if err = s.pairs.labels.Each(ctx, names, func(name string, same *bool) { labels[name] = same }); err == nil {
		err = s.pairs.pairs.Each(ctx, names, func(name string, p *pair) {
			if p == nil {
				unreadable++
				return
			}
			p.Review.Same = labels[name]
			visit(p)
		})
	}
	if err != nil {
		return 0, unreachable(err)
	}
	return unreadable, nil
}

// Label is the operator's verdict on a pair.
type Label struct {
	Same *bool `json:"same" doc:"Whether the stored answer fits the new question."`
}

// Labelled says what a label, or its undoing, did to the entry.
type Labelled struct {
	Tally
	Entry string `json:"entry" doc:"kept, removed, restored, pinned (and so kept), or gone (removed or replaced by something else)."`
}

func (s *Server) label(r *http.Request, in Label) (Labelled, error) {
	if in.Same == nil {
		return Labelled{}, invalid(`"same" must be true or false`)
	}
	return s.setLabel(r, in.Same)
}

func (s *Server) unlabel(r *http.Request, _ none) (Labelled, error) { return s.setLabel(r, nil) }

// setLabel removes the entry of a wrong pair, and otherwise undoes such a removal.
func (s *Server) setLabel(r *http.Request, same *bool) (out Labelled, err error) {
	ctx := r.Context()
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no pair has the id 0
	name, p, err := findByID(ctx, s.pairs.pairs, id)
	if err != nil {
		return out, unreachable(err)
	} else if p == nil || !s.journal.enabled {
		return out, &Error{http.StatusNotFound, "no such pair; a purge has removed it, or newer ones have taken its place"}
	}
	if same != nil && !*same {
		out.Entry, err = s.removeEntry(ctx, name, p)
	} else {
		out.Entry, err = s.restoreEntry(ctx, p)
	}
	if err != nil {
		return out, err
	}
	if same == nil {
		err = s.pairs.labels.Delete(ctx, name)
	} else {
		err = s.pairs.labels.Put(ctx, name, same)
	}
	if err != nil {
		return out, unreachable(err)
	}
	pending, labelled, err := s.pairs.names(ctx)
	out.Tally = Tally{len(pending), len(labelled)}
	return out, err
}

// entryOf returns nil if the entry no longer holds the answer that the pair shows.
func (s *Server) entryOf(ctx context.Context, p *pair) (*cache.Entry, error) {
	e, err := s.cache.Find(ctx, "", p.Matched.Key)
	if errors.Is(err, cache.ErrNotFound) || err == nil && strings.ToValidUTF8(clip(e.Text, maxAnswer), "\ufffd") != p.Matched.Text {
		return nil, nil
	}
	return e, err
}

func (s *Server) removeEntry(ctx context.Context, name string, p *pair) (effect string, err error) {
	e, err := s.entryOf(ctx, p)
	if e == nil {
		return "gone", err
	} else if e.Pinned {
		return "pinned", s.cache.ReportWrong(ctx, e)
	}
	removed := s.pairs.removed
	name = sortable(time.Now()) + "-" + name
	if err := removed.Put(ctx, name, e); err != nil {
		return "", unreachable(err)
	}
	// If the entry is still there, a purge that takes it will find the copy too.
	if still, err := s.entryOf(ctx, p); still == nil {
		return "gone", errors.Join(err, removed.Delete(ctx, name))
	}
	if err := s.cache.ReportWrong(ctx, e); err != nil {
		return "", err
	}
	names, err := removed.Names(ctx)
	return "removed", errors.Join(err, removed.Delete(ctx, beyond(names, maxUndoable)...))
}

func (s *Server) restoreEntry(ctx context.Context, p *pair) (effect string, err error) {
	name, e, err := findByID(ctx, s.pairs.removed, p.Review.ID)
	if err != nil {
		return "", unreachable(err)
	}
	if e != nil && e.Discard.After(s.now()) {
		err = s.cache.Restore(ctx, e, func() error {
			err := s.noticePurges(ctx)
			// A purge that has ended took the copy. One that is running is in the log.
			if kept, readErr := s.pairs.removed.Get(ctx, name); err != nil || readErr != nil {
				return errors.Join(err, readErr)
			} else if kept == nil || s.purges.covers(p.Asked.Created, e) {
				return cache.ErrNotFound
			}
			return nil
		})
		if err == nil {
			return "restored", s.pairs.removed.Delete(ctx, name)
		} else if !errors.Is(err, cache.ErrNotFound) && !errors.Is(err, cache.ErrReplaced) {
			return "", err
		}
	}
	if e, err := s.entryOf(ctx, p); e == nil {
		return "gone", err
	}
	return "kept", nil
}

func (s *Server) exportLabels(w http.ResponseWriter, r *http.Request) {
	// Excel needs the byte-order mark to read UTF-8.
	file := []byte("\ufeffa,b,same\r\n")
	_, labelled, err := s.pairs.names(r.Context())
	if err == nil && s.journal.enabled {
		_, err = s.eachPair(r.Context(), labelled, func(p *pair) {
			// An exact hit says nothing of how questions match.
			if p.Review.Same != nil && p.Matched.Key != p.Asked.Key {
				file = fmt.Appendf(file, "%s,%s,%t\r\n", cell(p.Matched.Question), cell(p.Asked.Question), *p.Review.Same)
			}
		})
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", csvType)
	w.Header().Set("Content-Disposition", `attachment; filename="labels.csv"`)
	_, _ = w.Write(file) // the client has gone
}

// cell quotes a text, and keeps a spreadsheet from taking it for a formula or
// a number. It does so with a no-break space, which spreadsheets keep and
// calibrate trims; the usual apostrophe would become part of the question.
func cell(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\x00", "\ufffd"))
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) {
		text = "\u00a0" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
