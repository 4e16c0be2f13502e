package main

import (
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match"
)

// rounds is how often the data is replayed with the weights so far. A hit stores
// nothing, so what a cache holds depends on them.
const rounds = 3

// maxWrong is the risk that the default cut allows on each model's fitting data.
// An absent topic has no limit: its questions only shape the weights.
var maxWrong = [roles]float64{traffic: 0.012, cold: 0.0045, agreeing: 0.01, twist: 0.025, early: 0.025, hard: 0.025, edited: 0.06, absent: 1, alike: 0.005}

var models = []string{embed.English, embed.Multilingual, embed.Multilingual + match.Indonesian}

// fit returns the weights of each of the models. They start from one fit to all the data,
// since there is less of it outside English.
func fit(r *replayer, sets []set) map[string]*match.Weights {
	const looseRidge, tightRidge = 2, 10
	// At first, the verifier alone decides.
	start := &match.Weights{Lone: [match.LoneTerms]float64{-2, 2}, Allied: [match.Terms]float64{-1, 2}}
	weights := map[string]*match.Weights{}
	for _, model := range models {
		weights[model] = start
	}
	for range rounds {
		var all []outcome
		for _, s := range sets {
			all = append(all, r.play(s, weights)...)
		}
		shared := regress(all, new(match.Weights), looseRidge)
		for _, model := range models {
			own := slices.DeleteFunc(slices.Clone(all), func(o outcome) bool { return o.model != model })
			weights[model] = placeCut(own, regress(own, shared, tightRidge))
		}
	}
	return weights
}

const size = match.LoneTerms + match.Terms

// termOf returns the term that the ith of all weights belongs to.
func termOf(i int) int {
	if i < match.LoneTerms {
		return i
	}
	return i - match.LoneTerms
}

// each returns pointers to all of the weights.
func each(w *match.Weights) (all [size]*float64) {
	for i := range all {
		if i < match.LoneTerms {
			all[i] = &w.Lone[i]
		} else {
			all[i] = &w.Allied[i-match.LoneTerms]
		}
	}
	return all
}

// regress is a logistic regression of whether a ballot is right, with the
// weights drawn towards prior. It takes Newton steps, one weight at a time.
func regress(outcomes []outcome, prior *match.Weights, ridge float64) *match.Weights {
	const sweeps = 60
	const wrongHit = 3.0 // against a right one
	// Traffic is replayed in several orders.
	// Twists are asked several times too, and some generated ones are harmless.
	importance := func(o outcome) float64 {
		switch {
		case o.role == edited:
			return 0.1
		case o.role == twist || o.role == early || o.role == absent:
			return 0.5
		case o.role == traffic && o.right:
			return 1.0 / orders
		case o.role == traffic:
			return wrongHit / orders
		case o.role == agreeing || o.right:
			return 1
		default:
			return wrongHit
		}
	}
	w := new(*prior)
	var inputs [size][]float64
	var logOdds, right, counts []float64
	for _, o := range outcomes {
		if o.ballot == nil {
			continue
		}
		for i := range inputs {
			var unit match.Weights
			*each(&unit)[i] = 1
			inputs[i] = append(inputs[i], o.ballot.LogOdds(&unit))
		}
		logOdds, right, counts = append(logOdds, o.ballot.LogOdds(w)), append(right, 0), append(counts, importance(o))
		if o.right {
			right[len(right)-1] = 1
		}
	}
	for range sweeps {
		for i, weight := range each(w) {
			slope, curvature := ridge*(*weight-*each(prior)[i]), ridge
			for n, x := range inputs[i] {
				p := 1 / (1 + math.Exp(-logOdds[n]))
				slope, curvature = slope+counts[n]*(p-right[n])*x, curvature+counts[n]*p*(1-p)*x*x
			}
			step := min(max(-slope/curvature, -1), 1)
			// No weight may take the sign that its term rules out.
			if term := termOf(i); match.Against(term) {
				step = min(step, -*weight)
			} else if term > 0 {
				step = max(step, -*weight)
			}
			*weight += step
			for n, x := range inputs[i] {
				logOdds[n] += step * x
			}
		}
	}
	return w
}

// placeCut shifts the two constant terms so that log-odds above 0 give the most
// hits within maxWrong, and rounds the weights.
func placeCut(outcomes []outcome, w *match.Weights) *match.Weights {
	const step, steps = 0.05, 80
	var best match.Weights
	mostHits, logOdds := math.Inf(-1), make([]float64, len(outcomes))
	for i, o := range outcomes {
		if o.ballot != nil {
			logOdds[i] = o.ballot.LogOdds(w)
		}
	}
	for n := range steps * steps {
		lone, allied := step*float64(n/steps), step*float64(n%steps)
		var t tally
		for i := range outcomes {
			o := &outcomes[i]
			t.count(o, o.sameWords || o.ballot != nil && logOdds[i] > lone+o.ballot.Warmth*(allied-lone))
		}
		hits := ratio(t[traffic].hits, t[traffic].asked) + ratio(t[cold].hits, t[cold].asked)
		for r, c := range t {
			hits -= 1000 * max(ratio(c.wrong, c.risked)-maxWrong[r], 0)
		}
		if hits > mostHits {
			best, mostHits = *w, hits
			best.Lone[0], best.Allied[0] = w.Lone[0]-lone, w.Allied[0]-allied
		}
	}
	for _, weight := range each(&best) {
		*weight = math.Round(*weight*1000) / 1000
	}
	return &best
}
