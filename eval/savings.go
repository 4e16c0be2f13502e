package eval

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/metrics"
)

// shownReasons is how many of the reasons for a miss the text lists.
const shownReasons = 5

const (
	savedExact    = metrics.Cause(cache.Exact)
	savedSemantic = metrics.Cause(cache.Semantic)
)

// Savings is the result of Replay.
type Savings struct {
	Requests int `json:"requests"`
	// Skipped counts the calls to other APIs, which are not among Requests.
	Skipped int `json:"skipped"`
	// Failed counts the forwarded requests that the log shows no usable reply to.
	Failed      int                   `json:"failed"`
	Outcomes    map[cache.Outcome]int `json:"outcomes"`
	MissReasons map[string]int        `json:"miss_reasons"`

	// Saved is by cause, Paid is what would still be forwarded, and Embedding
	// is what a remote embedder charged.
	Saved     map[metrics.Cause]metrics.Amount `json:"saved"`
	Paid      metrics.Amount                   `json:"paid"`
	Embedding metrics.Amount                   `json:"embedding"`
	Net       float64                          `json:"net_saved_dollars"`

	// Compared counts the semantic hits that were held against the logged
	// answer, and Disagreed those that clearly differed from it.
	Compared  int `json:"semantic_compared"`
	Disagreed int `json:"semantic_disagreed"`

	// Estimated counts the requests for which the log lacks something.
	Estimated struct {
		Unanswered int `json:"without_answer"`
		Counted    int `json:"without_usage"`
		Untimed    int `json:"without_time"`
		OutOfOrder int `json:"out_of_order"`
	} `json:"estimated"`
	// Volatile names the request fields that keep changing, and so stop hits.
	Volatile []string `json:"volatile_fields"`
	// Notes say in words what is estimated or left out.
	Notes []string `json:"notes"`
}

func newSavings() *Savings {
	return &Savings{
		Outcomes:    map[cache.Outcome]int{cache.Exact: 0, cache.Semantic: 0, cache.Miss: 0, cache.Pass: 0},
		MissReasons: map[string]int{}, Saved: map[metrics.Cause]metrics.Amount{},
	}
}

func (s *Savings) conclude(ledger metrics.Statement, o ReplayOptions, used *config.Config) {
	// The provider's own discount is in the log already, and no saving of ours.
	for _, cause := range []metrics.Cause{savedExact, savedSemantic} {
		s.Saved[cause] = ledger.Saved[cause]
	}
	s.Paid.Dollars, s.Embedding, s.Net = ledger.Spent, ledger.Costs[metrics.CostEmbedding], ledger.Net
	var priced, unpriced []string
	for _, account := range ledger.Accounts {
		tokens := int64(account.Provider.Total())
		if s.Paid.Tokens += tokens; tokens > 0 && account.Priced {
			priced = append(priced, account.Model)
		} else if tokens > 0 {
			unpriced = append(unpriced, account.Model)
		}
	}

	n, note := s.Estimated, func(applies bool, format string, args ...any) {
		if applies {
			s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
		}
	}
	note(s.Volatile != nil, "The fields %q change with nearly every request, which stops hits. "+
		`If they belong to the log, put each request's body under "request".`, s.Volatile)
	note(priced != nil, "Dollars are at the listed prices of %q. A hit is valued as the stored answer was.", priced)
	note(unpriced != nil, "%q have no price, so add no dollars; see REPRISE_PRICES_FILE.", unpriced)
	note(n.Counted > 0, "Requests without usage: %d. Their tokens are counted here, which is an estimate.", n.Counted)
	note(n.Unanswered > 0, "Requests without an answer: %d. Their output tokens are left out and they "+
		"form no consensus, so the real saving is likely higher.", n.Unanswered)
	note(n.Untimed > 0, "Requests without a time: %d. No time passes for them, so entries outlive REPRISE_TTL "+
		"and the real saving may be lower.", n.Untimed)
	note(n.OutOfOrder > 0, "Requests out of order: %d. No time passes for them; sort the log, oldest first.", n.OutOfOrder)
	note(s.Failed > 0, "Requests whose logged response is an error or cannot be read: %d. They store and cost nothing.", s.Failed)
	note(s.Skipped > 0, "Calls to other APIs, such as embeddings, were skipped: %d.", s.Skipped)
	note(used.Embedder != o.Config.Embedder && !used.SimilarityThreshold.Off,
		"The local embedder stood in for %s; --call-embedder uses that one, and pays for it.", o.Config.Embedder)
	note(o.Config.AuditEvery > 0 && s.Outcomes[cache.Semantic] > 0,
		"Audits are not replayed. They would forward one semantic hit in %d.", o.Config.AuditEvery)
	note(true, "Savings from prefix planning and trimming, and a judge's cost, are not included.")
}

// WriteText writes the savings for a terminal.
func (s *Savings) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(w, "%-15s\trequests\tshare\ttokens\tdollars\t\n", "")
	line := func(name string, requests int, amount metrics.Amount) {
		fmt.Fprintf(w, "%-15s\t%d\t%s\t%s\t$%.4f\t\n", name, requests,
			percent(float64(requests)/float64(max(s.Requests, 1))), humanize.Comma(amount.Tokens), amount.Dollars)
	}
	exact, semantic := s.Saved[savedExact], s.Saved[savedSemantic]
	line("saved: exact", s.Outcomes[cache.Exact], exact)
	line("saved: semantic", s.Outcomes[cache.Semantic], semantic)
	line("still forwarded", s.Outcomes[cache.Miss]+s.Outcomes[cache.Pass], s.Paid)

	fmt.Fprintf(w, "\nReprise would have saved $%.4f", s.Net)
	if total := exact.Dollars + semantic.Dollars + s.Paid.Dollars; total > 0 {
		fmt.Fprintf(w, " of $%.4f (%s)", total, percent(s.Net/total))
	}
	if s.Embedding.Dollars > 0 {
		fmt.Fprintf(w, ", after $%.4f for embeddings", s.Embedding.Dollars)
	}
	fmt.Fprintln(w, ".")
	if s.Compared > 0 {
		fmt.Fprintf(w, "%d of %d semantic hits clearly disagree with the logged answer, which is a rough guide to wrong hits.\n", s.Disagreed, s.Compared)
	}
	s.writeReasons(w)
	fmt.Fprintf(w, "\nEstimates and limits:\n  %s\n", strings.Join(s.Notes, "\n  "))
	return w.Flush()
}

func (s *Savings) writeReasons(w io.Writer) {
	reasons := slices.SortedFunc(maps.Keys(s.MissReasons), func(a, b string) int {
		return cmp.Or(s.MissReasons[b]-s.MissReasons[a], cmp.Compare(a, b))
	})
	for i, reason := range reasons[:min(len(reasons), shownReasons)] {
		if i == 0 {
			fmt.Fprintln(w, "\nWhy requests were forwarded:")
		}
		fmt.Fprintf(w, "%8d  %s\n", s.MissReasons[reason], strings.TrimSuffix(reason+": "+cache.Reason(reason).Advice().Explanation, ": "))
	}
}
