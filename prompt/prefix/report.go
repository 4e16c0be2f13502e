package prefix

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// String lays the report out for a terminal. A prompt's own text is quoted, so
// that control characters in it stay text.
func (r Report) String() string {
	var out strings.Builder
	for i, req := range r.Requests {
		fmt.Fprintf(&out, "%s: %s format, model %q, about %d tokens\n", req.Name, req.Format, req.Model, req.Tokens)
		fmt.Fprintf(&out, "Profile %s: a cached prefix needs %d tokens.\n", r.Profile, req.Minimum)
		if req.Untouched != "" {
			fmt.Fprintf(&out, "Forwarded as it is: %s.\n", req.Untouched)
		}
		if req.DropsBillingHeader {
			out.WriteString("Leaves out Claude Code's billing header, which changes with every request.\n")
		}
		req.writeBlocks(&out)
		for _, addition := range req.Additions {
			fmt.Fprintf(&out, "Adds %s.\n", addition)
		}
		if i > 0 {
			fmt.Fprintf(&out, "Against %s:\n  as sent: %s\n  planned: %s\n", r.Requests[i-1].Name, req.AsSent, req.Planned)
			fmt.Fprintf(&out, "  at stake: %d tokens a request\n", req.cached(req.Planned)-req.cached(req.AsSent))
		}
		if req.Advice != "" {
			fmt.Fprintf(&out, "Advice: %s\n", req.Advice)
		}
		out.WriteByte('\n')
	}
	if len(r.Requests) == 1 {
		out.WriteString("Give two or more requests to see which text recurs and where the prefix breaks.\n")
	}
	return out.String()
}

func (r RequestReport) writeBlocks(out *strings.Builder) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n  PLACE\tTOKENS\tPLAN\tTEXT")
	for _, b := range r.Blocks {
		plan := "stays"
		if b.Moves {
			plan = "moves"
		}
		if b.Reason != "" {
			plan += ": " + b.Reason
		}
		fmt.Fprintf(table, "  %s\t%d\t%s\t%q\n", b.Place, b.Tokens, plan, b.Excerpt)
	}
	fmt.Fprintln(table)
	_ = table.Flush() // a strings.Builder does not fail
}

func (r RequestReport) cached(b *Break) int {
	if b.SharedTokens < r.Minimum {
		return 0
	}
	return b.SharedTokens
}

func (b *Break) String() string {
	if b.Place == "" {
		return fmt.Sprintf("all %d tokens shared", b.SharedTokens)
	}
	return fmt.Sprintf("%d tokens shared, then it breaks in %s at %q", b.SharedTokens, b.Place, b.Excerpt)
}
