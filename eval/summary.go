package eval

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/reprise-proxy/reprise/internal/stats"
)

// maxFrontier is how many trade-offs the table shows.
const maxFrontier = 10

func percent(rate float64) string { return fmt.Sprintf("%.1f%%", 100*rate) }

// Heading says what was calibrated.
func (c *Calibration) Heading() string {
	return fmt.Sprintf("%s, embedder %s: fitted on %d rows, reported on the other %d.",
		strings.ToUpper(string(c.Kind[:1]))+string(c.Kind[1:]), c.Embedder, c.Chosen.Fit.Questions, c.Chosen.HeldOut.Questions)
}

// Conclusion states the verdict, and what to do next.
func (c *Calibration) Conclusion() string {
	score := c.Chosen.HeldOut
	target := fmt.Sprintf("REPRISE_MAX_WRONG=%g", c.MaxWrong)
	figures := fmt.Sprintf("%s hits, %d of %d wrong (at most %s, with 95%% confidence)",
		percent(score.HitRate), score.Wrong, score.Hits, percent(score.UpperBound))
	switch {
	case c.Verdict == Met && c.Chosen == c.Current:
		return fmt.Sprintf("Keep the current settings. They are the best that meet %s: %s.", target, figures)
	case c.Verdict == Met:
		return fmt.Sprintf("These settings meet %s: %s.", target, figures)
	case c.Verdict == NotMet:
		return fmt.Sprintf("No setting was shown to meet %s. The best candidate had %s. "+
			"Check the labels, try another embedder, or set REPRISE_SIMILARITY_THRESHOLD=off.", target, figures)
	}
	advice := fmt.Sprintf("bring about %d distinct rows or more (this file gave %d)", c.RowsNeeded, c.Used)
	if c.RowsNeeded > maxSamples {
		advice = fmt.Sprintf("at these rates about %d rows, which is beyond the %d that a calibration uses. "+
			"Correct any wrong labels, or raise the target", c.RowsNeeded, maxSamples)
	}
	return fmt.Sprintf("Too little data to show that a setting meets %s. The best candidate had %s. "+
		"The proof takes %d held-out hits if none is wrong, and more otherwise: %s.",
		target, figures, stats.Needed(c.MaxWrong), advice)
}

// Shortlist returns the trials worth a line, from few hits to many: the chosen
// one, the current one, and a spread of the best trade-offs on the fitting part.
func (c *Calibration) Shortlist() []*Trial {
	sorted := slices.Clone(c.Trials)
	slices.SortStableFunc(sorted, func(a, b *Trial) int { return b.Fit.Hits - a.Fit.Hits })
	var frontier []*Trial
	for _, t := range sorted {
		last := len(frontier) - 1
		if last < 0 || (t.Fit.WrongRate <= frontier[last].Fit.WrongRate && t.Fit.Hits < frontier[last].Fit.Hits) {
			frontier = append(frontier, t)
		}
	}
	list := []*Trial{c.Current}
	for i, t := range frontier {
		if stride := (len(frontier)-1)/maxFrontier + 1; (len(frontier)-1-i)%stride == 0 {
			list = append(list, t)
		}
	}
	if !slices.Contains(list, c.Chosen) {
		list = append(list, c.Chosen)
	}
	slices.SortStableFunc(list, func(a, b *Trial) int { return a.HeldOut.Hits - b.HeldOut.Hits })
	return list
}

// WriteText writes the calibration for a terminal.
func (c *Calibration) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(w, "%s\n\nhit rate\thits\twrong\twrong rate\tat most\t    setting\n", c.Heading())
	for _, t := range c.Shortlist() {
		mark, s := " ", t.HeldOut
		if t == c.Chosen {
			mark = "*"
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s\t  %s %s\n",
			percent(s.HitRate), s.Hits, s.Wrong, percent(s.WrongRate), percent(s.UpperBound), mark, t.Setting)
	}
	fmt.Fprintln(w, "\n* The best candidate on the fitting part. To pick another by these figures would void its bound.")
	for _, note := range c.Notes {
		fmt.Fprintln(w, note)
	}
	fmt.Fprintf(w, "\n%s\n", c.Conclusion())
	if len(c.Settings) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(c.Settings, "\n"))
	}
	return w.Flush()
}
