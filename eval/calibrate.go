package eval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/stats"
)

// CalibrateOptions say how a calibration runs.
type CalibrateOptions struct {
	Config *config.Config
	// Embedder is the one that Config names.
	Embedder cache.Embedder
	// Progress gets a line about long work.
	Progress io.Writer
}

// Score is how one setting did on one part of the data.
type Score struct {
	Questions int `json:"questions"`
	Hits      int `json:"hits"`
	Wrong     int `json:"wrong"`
	// HitRate is per question. WrongRate is per hit, and UpperBound is its
	// one-sided 95% bound.
	HitRate    float64 `json:"hit_rate"`
	WrongRate  float64 `json:"wrong_rate"`
	UpperBound float64 `json:"upper_bound"`
}

func (s *Score) count(hit, wrong bool) {
	s.Questions++
	if hit {
		s.Hits++
	}
	if wrong {
		s.Wrong++
	}
}

func (s Score) withRates() Score {
	s.HitRate = float64(s.Hits) / float64(max(s.Questions, 1))
	s.WrongRate = float64(s.Wrong) / float64(max(s.Hits, 1))
	s.UpperBound = stats.UpperBound(s.Wrong, s.Hits)
	return s
}

// Trial is one setting and its scores.
type Trial struct {
	// Setting is a value for REPRISE_MATCH_PARAMS, or "current".
	Setting string `json:"setting"`
	// Plain marks a bare cosine threshold.
	Plain   bool  `json:"plain"`
	Fit     Score `json:"fit"`
	HeldOut Score `json:"held_out"`

	params func(model string) match.Params
}

const currentSetting = "current"

// Verdict says what a calibration could show.
type Verdict string

// The verdicts.
const (
	Met           Verdict = "met"
	TooLittleData Verdict = "too_little_data"
	NotMet        Verdict = "not_met"
)

// Calibration is the result of Calibrate.
type Calibration struct {
	Kind Kind `json:"kind"`
	// Rows is the file's count, and Used leaves out repeats and any excess.
	Rows     int     `json:"rows"`
	Used     int     `json:"used"`
	Embedder string  `json:"embedder"`
	MaxWrong float64 `json:"max_wrong"`

	Verdict Verdict `json:"verdict"`
	// Settings are the lines to adopt, if the verdict is Met.
	Settings []string `json:"settings"`
	// RowsNeeded estimates how many distinct rows would do, if there are too few.
	RowsNeeded int `json:"rows_needed,omitzero"`
	// Notes say what the figures do not cover.
	Notes []string `json:"notes"`

	Chosen  *Trial   `json:"chosen"`
	Current *Trial   `json:"current"`
	Trials  []*Trial `json:"trials"`
}

// Calibrate chooses a setting on one part of the data, and holds that one
// setting to MaxWrong on the other. Trying a second there would void the bound.
func Calibrate(ctx context.Context, d *Dataset, o CalibrateOptions) (*Calibration, error) {
	sim, err := newSimulation(ctx, d, o.Embedder, o.Progress)
	if err != nil {
		return nil, err
	}
	c := &Calibration{
		Kind: d.kind, Rows: d.rows, Used: len(d.samples), Embedder: o.Config.Embedder, MaxWrong: float64(o.Config.MaxWrong),
		Current: &Trial{Setting: currentSetting, params: o.Config.Matching}, Notes: notes(d, sim),
		Trials: candidates(o.Config, d.testsConsensus()),
	}
	// The current setting comes first, so that it wins a tie.
	all := append([]*Trial{c.Current}, c.Trials...)
	err = forEach(ctx, o.Progress, "trying batches of settings", slices.Collect(slices.Chunk(all, batch)), func(_ context.Context, trials []*Trial) error {
		sim.run(trials)
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.Chosen = choose(all, c.MaxWrong)
	if !improves(c.Chosen.HeldOut, c.Current.HeldOut, c.MaxWrong) {
		c.Chosen = c.Current
	}
	c.judge()
	return c, nil
}

// cuts are the supports worth trying, from strict to loose.
var cuts = []float64{1, 0.97, 0.94, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05}

// candidates returns the settings to try. Data that cannot test consensus
// leaves its cut as it is, and does not turn it off.
func candidates(cfg *config.Config, consensus bool) (trials []*Trial) {
	add := func(p match.Params) {
		if !slices.ContainsFunc(trials, func(t *Trial) bool { return t.Setting == p.String() }) {
			trials = append(trials, &Trial{Setting: p.String(), Plain: p.Plain, params: func(string) match.Params { return p }})
		}
	}
	base := match.ParamsFor(cfg.Embedder)
	if own := cfg.MatchParams; own != nil && own.Cut > 0 && !own.Plain {
		base = *own
	}
	for _, cut := range cuts {
		add(match.Params{Cut: base.Cut, Lone: cut, Floor: base.Floor})
		if consensus {
			add(match.Params{Cut: cut, Lone: base.Lone, Floor: base.Floor})
			add(match.Params{Cut: cut, Lone: cut, Floor: base.Floor})
		}
	}
	if consensus {
		for _, cosine := range []float64{0.98, 0.95, 0.92, 0.85, 0.8} {
			add(match.Threshold(cosine))
		}
	}
	return trials
}

// improves reports whether a setting is worth adopting in place of the current
// one: it hits more, or it is wrong less often where the current one is not
// shown to be right often enough.
func improves(s, current Score, maxWrong float64) bool {
	if s.UpperBound > maxWrong {
		return s.UpperBound < current.UpperBound
	}
	return s.Hits > current.Hits || current.UpperBound > maxWrong
}

// choose returns the trial with the most hits among those whose bound meets
// maxWrong on the fitting part, or else the one whose bound comes nearest.
func choose(trials []*Trial, maxWrong float64) *Trial {
	return slices.MinFunc(trials, func(a, b *Trial) int {
		return cmp.Or(cmp.Compare(max(a.Fit.UpperBound, maxWrong), max(b.Fit.UpperBound, maxWrong)), b.Fit.Hits-a.Fit.Hits)
	})
}

func (c *Calibration) judge() {
	switch score := c.Chosen.HeldOut; {
	case score.UpperBound <= c.MaxWrong:
		c.Verdict, c.Settings = Met, c.settings()
	case score.Hits >= stats.Needed(c.MaxWrong) && score.WrongRate >= c.MaxWrong,
		// Even a few hits can be wrong too often to be bad luck.
		1-stats.UpperBound(score.Hits-score.Wrong, score.Hits) > c.MaxWrong:
		c.Verdict = NotMet
	default:
		c.Verdict, c.RowsNeeded = TooLittleData, rowsNeeded(score, c.Used, c.MaxWrong)
	}
}

func (c *Calibration) settings() []string {
	if c.Chosen == c.Current {
		return nil
	}
	return []string{"REPRISE_EMBEDDER=" + c.Embedder, "REPRISE_SIMILARITY_THRESHOLD=auto", "REPRISE_MATCH_PARAMS=" + c.Chosen.Setting}
}

// rowsNeeded scales the data until its rates would prove the bound. Where
// those rates would never do, it gives the least that could: no wrong hit, and
// for want of any hit, one for each held-out row.
func rowsNeeded(score Score, rows int, maxWrong float64) int {
	hits := stats.Needed(maxWrong)
	if score.Hits == 0 {
		return max(hits*3/2, 2*rows)
	}
	for score.WrongRate < maxWrong && hits < maxSamples &&
		stats.UpperBound(int(math.Round(score.WrongRate*float64(hits))), hits) > maxWrong {
		hits += hits/20 + 1
	}
	return int(math.Ceil(float64(rows) * float64(max(hits, score.Hits+1)) / float64(score.Hits)))
}

func notes(d *Dataset, sim *simulation) []string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	exactOnly := 0
	for _, t := range sim.turns {
		if t.question == nil {
			exactOnly++
		}
	}
	note(d.distinct+d.skipped < d.rows, fmt.Sprintf("Repeats were left out, since they are exact hits (rows: %d).", d.rows-d.distinct-d.skipped))
	note(len(d.samples) < d.distinct, fmt.Sprintf("A sample of %d was taken from %d distinct rows.", len(d.samples), d.distinct))
	note(exactOnly > 0, fmt.Sprintf("Texts that are too long, unreadable or data to work on count as misses (texts: %d).", exactOnly))
	note(d.kind == Pairs, "Each pair meets an empty cache, and the rates depend on the file's mix of same and different pairs.")
	note(d.kind == Answers, "The file has no labels, so a hit counts as wrong only if the two answers clearly disagree. "+
		"That is a rough estimate: it overlooks answers that differ in one detail, and counts right ones that are "+
		"worded far apart. A group column gives real labels.")
	note(d.skipped > 0, fmt.Sprintf("Logged calls without a first question or its answer were left out (rows: %d).", d.skipped))
	note(!d.testsConsensus(), "Consensus could not be tested, so its cut was left as it is; it usually finds most hits. "+
		"To calibrate it, give each question its answer (text,group,answer).")
	return notes
}
