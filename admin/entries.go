package admin

import (
	"cmp"
	"encoding/json/jsontext"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
)

const (
	entriesPerPage = 50
	scanBatch      = 256
	// searchTime is how long one call looks before it hands back a cursor.
	searchTime = 80 * time.Millisecond
)

// EntryView is an entry without its wire format.
type EntryView struct {
	ID        cache.Key     `json:"id"`
	Tenant    string        `json:"tenant"`
	Model     string        `json:"model"`
	API       string        `json:"api"`
	Tags      []string      `json:"tags"`
	Question  string        `json:"question"`
	Answer    string        `json:"answer" doc:"Cut short in lists."`
	Usage     llm.Usage     `json:"usage"`
	Created   time.Time     `json:"created"`
	Expires   time.Time     `json:"expires"`
	Pinned    bool          `json:"pinned" doc:"It is approved."`
	ExactOnly bool          `json:"exact_only" doc:"It never serves a rewording."`
	Context   cache.Context `json:"context"`
	ToolCalls []ToolCall    `json:"tool_calls,omitzero" doc:"Left out in lists."`
	Revision  string        `json:"revision" doc:"It changes with the answer and the pin."`
}

// ToolCall is one that an entry's answer makes.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func briefViewOf(e *cache.Entry) EntryView {
	return EntryView{
		ID: e.Key, Tenant: e.Tenant, Model: e.Model, API: e.Format, Tags: e.Tags, Question: clip(e.Question, maxQuestion), Answer: clip(e.Text, maxExcerpt),
		Usage: e.Usage, Created: e.Created, Expires: e.Expires, Pinned: e.Pinned, ExactOnly: e.ExactOnly, Context: e.Context, Revision: revisionOf(e),
	}
}

func viewOf(e *cache.Entry) EntryView {
	view := briefViewOf(e)
	view.Question, view.Answer = e.Question, e.Text
	if format := formats.Named(e.Format); format != nil {
		if answer, err := format.ParseAnswer(e.Body); err == nil {
			view.ToolCalls = toolCallsOf(answer)
		}
	}
	return view
}

func toolCallsOf(answer *llm.Answer) (calls []ToolCall) {
	for _, message := range answer.Messages {
		for _, part := range message.Parts {
			if part.Kind == llm.ToolCall {
				calls = append(calls, ToolCall{part.ToolName, part.Text()})
			}
		}
	}
	return calls
}

func revisionOf(e *cache.Entry) string {
	return cache.Digest(e.Text, strconv.FormatBool(e.Pinned)).String()[:16]
}

// Search asks for entries.
type Search struct {
	Selection
	Cursor string `json:"cursor,omitzero" doc:"The previous page's next."`
}

// EntryPage may be short, or empty, and still have a next page.
type EntryPage struct {
	Entries  []EntryView `json:"entries"`
	Searched int         `json:"searched"`
	Next     string      `json:"next,omitzero"`
}

func (s *Server) search(r *http.Request, in Search) (page EntryPage, err error) {
	if in.Text != nil && strings.TrimSpace(*in.Text) == "" {
		in.Text = nil
	}
	sel, err := in.selector(s.now())
	if err != nil {
		return page, err
	}
	wanted, batch := cache.Selector{Text: sel.Text}, scanBatch
	if sel.Text = ""; wanted.Text == "" {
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
			if wanted.Matches(e) {
				page.Entries = append(page.Entries, briefViewOf(e))
			}
		}
		if page.Next == "" || len(page.Entries) >= entriesPerPage || time.Since(start) > searchTime {
			return page, nil
		}
	}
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
	Answer   *string `json:"answer,omitzero" doc:"A correction. It pins the entry, unless pinned is false."`
	Pinned   *bool   `json:"pinned,omitzero" doc:"A pinned entry is approved: it never expires, and nothing automatic removes or replaces it."`
	Revision string  `json:"revision,omitzero" doc:"The entry's, as it was read. If it has changed since, nothing is saved, and the status is 409."`
}

// Amended is the entry as it now is.
type Amended struct {
	EntryView
	TookOver int `json:"took_over" doc:"Other entries that held the old answer, and now hold the correction."`
}

var errChangedMeanwhile = &Error{http.StatusConflict, "someone else has changed this entry since you opened it, so nothing was saved"}

func (s *Server) amend(r *http.Request, in Amendment) (Amended, error) {
	key, err := parseID(r.PathValue("id"))
	if err != nil {
		return Amended{}, err
	}
	s.amending.Lock()
	defer s.amending.Unlock()
	e, others, err := s.cache.Amend(s.life, key, func(e *cache.Entry) error {
		switch {
		case e.Key == key && in.Revision != "" && in.Revision != revisionOf(e):
			return errChangedMeanwhile
		case e.Format == cache.WordingFormat:
			return invalid("this is a learned wording of the entry %s; correct that, or purge this", cache.RowOf(e))
		case e.Format == cache.FAQFormat && in.Pinned != nil && !*in.Pinned:
			return invalid("a row of an FAQ is always approved; to remove it, purge it")
		}
		s.cache.SetPinned(e, *cmp.Or(in.Pinned, new(e.Pinned || in.Answer != nil)))
		if in.Answer == nil {
			return nil
		}
		return correct(e, *in.Answer)
	})
	if err != nil {
		return Amended{}, err
	}
	return Amended{viewOf(e), others}, nil
}

func correct(e *cache.Entry, answer string) error {
	format := formats.Named(e.Format)
	switch old := jsontext.Value(e.Text); {
	case format == nil && e.Format != cache.FAQFormat:
		return invalid("an entry of the %s API has no text to correct; purge it", e.Format)
	case strings.TrimSpace(answer) == "":
		return invalid("the answer is empty; to remove the entry, purge it")
	case (old.Kind() == '{' || old.Kind() == '[') && old.IsValid() && (!jsontext.Value(answer).IsValid() || jsontext.Value(answer).Kind() != old.Kind()):
		return invalid("the stored answer is JSON, and the correction is not valid JSON of the same kind; clients could not read it")
	case format != nil:
		e.Body = format.TextAnswer(e.Model, answer, e.Usage)
	}
	e.Text = answer
	return nil
}
