package admin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/cache"
)

// Review is a semantic hit that was held back, beside the provider's answer.
type Review struct {
	Decision
	ID           int64         `json:"id"`
	StoredAnswer string        `json:"stored_answer"`
	FreshAnswer  string        `json:"fresh_answer"`
	Agreement    float64       `json:"agreement" doc:"How alike the answers are worded, from 0 to 1."`
	Verdict      cache.Verdict `json:"verdict"`
	Same         *bool         `json:"same,omitzero" doc:"The operator's label."`
}

// Reviews are the latest pairs, those without a label first.
type Reviews struct {
	Enabled  bool     `json:"enabled"`
	Pending  int      `json:"pending"`
	Labelled int      `json:"labelled"`
	Reviews  []Review `json:"reviews"`
}

func (s *Server) reviews(r *http.Request, _ none) (Reviews, error) {
	s.noticePurges(r.Context())
	pending, labelled := s.journal.pairs()
	out := Reviews{Enabled: s.journal.enabled, Pending: len(pending), Labelled: len(labelled)}
	for _, pairs := range [][]pair{pending, labelled} {
		for _, p := range slices.Backward(pairs[max(len(pairs)-pageLength/2, 0):]) {
			out.Reviews = append(out.Reviews, Review{p.decision(), p.number, p.storedAnswer, p.freshAnswer, p.agreement, p.verdict, p.same})
		}
	}
	return out, nil
}

// Label is the operator's verdict on a pair.
type Label struct {
	Same *bool `json:"same" doc:"Whether the stored answer fits the new question."`
}

// Labelled says what a label did to the entry.
type Labelled struct {
	Entry string `json:"entry" doc:"kept, removed, pinned (and so kept), or gone (removed or replaced before)."`
}

func (s *Server) label(r *http.Request, in Label) (Labelled, error) {
	if in.Same == nil {
		return Labelled{}, invalid(`"same" must be true or false`)
	}
	number, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no pair has the number 0
	p, ok := s.journal.label(number, *in.Same)
	if !ok {
		return Labelled{}, &Error{http.StatusNotFound, "no such pair; newer ones or a purge may have taken its place"}
	}
	if *in.Same {
		return Labelled{"kept"}, nil
	}
	e, err := s.cache.Find(r.Context(), "", p.matched.key)
	switch {
	case errors.Is(err, cache.ErrNotFound) || err == nil && clip(e.Text, maxAnswer) != p.storedAnswer:
		return Labelled{"gone"}, nil
	case err != nil:
		return Labelled{}, err
	case e.Pinned:
		return Labelled{"pinned"}, s.cache.ReportWrong(r.Context(), e)
	}
	return Labelled{"removed"}, s.cache.ReportWrong(r.Context(), e)
}

func (s *Server) exportLabels(w http.ResponseWriter, r *http.Request) {
	s.noticePurges(r.Context())
	w.Header().Set("Content-Type", csvType)
	w.Header().Set("Content-Disposition", `attachment; filename="labels.csv"`)
	// Excel needs the byte-order mark to read UTF-8.
	fmt.Fprint(w, "\ufeffa,b,same\r\n")
	_, labelled := s.journal.pairs()
	for _, p := range labelled {
		fmt.Fprintf(w, "%s,%s,%t\r\n", cell(p.matched.question), cell(p.asked.question), *p.same)
	}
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
