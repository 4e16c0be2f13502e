package admin

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	entriesPerPage = 50
	scanBatch      = 256
	// searchTime is how long one call looks before it hands back a cursor.
	searchTime = 80 * time.Millisecond
)

// EntryView is an entry without its wire format.
type EntryView struct {
	ID        cache.Key `json:"id"`
	Tenant    string    `json:"tenant"`
	Model     string    `json:"model"`
	API       string    `json:"api"`
	Tags      []string  `json:"tags"`
	Question  string    `json:"question"`
	Answer    string    `json:"answer" doc:"Cut short in lists."`
	Usage     llm.Usage `json:"usage"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	Pinned    bool      `json:"pinned"`
	ExactOnly bool      `json:"exact_only" doc:"It never serves a rewording."`
}

func viewOf(e *cache.Entry) EntryView {
	return EntryView{e.Key, e.Tenant, e.Model, e.Format, e.Tags, e.Question, e.Text, e.Usage, e.Created, e.Expires, e.Pinned, e.ExactOnly}
}

func briefViewOf(e *cache.Entry) EntryView {
	view := viewOf(e)
	view.Question, view.Answer = clip(e.Question, maxQuestion), clip(e.Text, maxExcerpt)
	return view
}

// Search asks for entries.
type Search struct {
	Selection
	Text   string `json:"text,omitzero" doc:"Words that the question or the answer must hold, or an entry's id."`
	Cursor string `json:"cursor,omitzero" doc:"The previous page's next."`
}

// EntryPage may be short, or empty, and still have a next page.
type EntryPage struct {
	Entries  []EntryView `json:"entries"`
	Searched int         `json:"searched"`
	Next     string      `json:"next,omitzero"`
}

func (s *Server) search(r *http.Request, in Search) (page EntryPage, err error) {
	sel, err := in.selector(s.now())
	if err != nil {
		return page, err
	}
	var id cache.Key
	wanted, batch := strings.Fields(fold(in.Text)), scanBatch
	if id.UnmarshalText([]byte(strings.TrimSpace(in.Text))) == nil && id != (cache.Key{}) {
		sel.Key, wanted = id, nil
	}
	if len(wanted) == 0 {
		batch = entriesPerPage
	}
	page.Next = in.Cursor
	for start := time.Now(); ; {
		var entries []*cache.Entry
		if entries, page.Next, err = s.cache.Store().Scan(r.Context(), sel, page.Next, batch); err != nil {
			return page, err
		}
		page.Searched += len(entries)
		for _, e := range entries {
			if holdsAll(e, wanted) {
				page.Entries = append(page.Entries, briefViewOf(e))
			}
		}
		if page.Next == "" || len(page.Entries) >= entriesPerPage || time.Since(start) > searchTime {
			return page, nil
		}
	}
}

func holdsAll(e *cache.Entry, wanted []string) bool {
	if len(wanted) == 0 {
		return true
	}
	text := fold(e.Question + "\n" + e.Text)
	return !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
}

func parseID(text string) (key cache.Key, err error) {
	if err := key.UnmarshalText([]byte(text)); err != nil {
		return key, invalid("%v", err)
	}
	// To a Selector the zero key means any.
	if key == (cache.Key{}) {
		return key, cache.ErrNotFound
	}
	return key, nil
}

func (s *Server) find(r *http.Request, id string) (*cache.Entry, error) {
	key, err := parseID(id)
	if err != nil {
		return nil, err
	}
	return s.cache.Find(r.Context(), "", key)
}

func (s *Server) entry(r *http.Request, _ none) (EntryView, error) {
	e, err := s.find(r, r.PathValue("id"))
	if err != nil {
		return EntryView{}, err
	}
	return viewOf(e), nil
}

// Amendment changes what it names, and leaves the rest.
type Amendment struct {
	Answer *string `json:"answer,omitzero"`
	Pinned *bool   `json:"pinned,omitzero" doc:"A pinned entry never expires, and is never evicted or replaced."`
}

func (s *Server) amend(r *http.Request, in Amendment) (EntryView, error) {
	key, err := parseID(r.PathValue("id"))
	if err != nil {
		return EntryView{}, err
	}
	e, err := s.cache.Amend(r.Context(), key, func(e *cache.Entry) error {
		if in.Pinned != nil {
			s.cache.SetPinned(e, *in.Pinned)
		}
		if in.Answer == nil {
			return nil
		}
		return correct(e, *in.Answer)
	})
	if err != nil {
		return EntryView{}, err
	}
	return viewOf(e), nil
}

func correct(e *cache.Entry, answer string) error {
	format := formatNamed(e.Format)
	if format == nil {
		return invalid("an entry of the %s API has no text to correct; purge it", e.Format)
	}
	if strings.TrimSpace(answer) == "" {
		return invalid("the answer is empty; to remove the entry, purge it")
	}
	e.Text, e.Body = answer, format.TextAnswer(e.Model, answer, e.Usage)
	return nil
}

// formatNamed returns nil for what is not a chat API.
func formatNamed(name string) llm.Format {
	for _, format := range proxy.Formats {
		if format.Name() == name {
			return format
		}
	}
	return nil
}
