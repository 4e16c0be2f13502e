package main

import (
	"github.com/reprise-proxy/reprise/bench/quality/lookalike"
	"github.com/reprise-proxy/reprise/eval"
)

// set is one row of the table. A zero minHits is no target.
type set struct {
	name              string
	build             func(s source, name string) ([]scenario, error)
	minHits, maxWrong float64
}

var sets = []set{
	{"support-en", supportTraffic, 0.50, 0.02},
	{"helpdesk", helpdeskTraffic, 0.35, 0.02},
	{"support-id", supportTraffic, 0.30, 0.03},
	{"support-ja", supportTraffic, 0.42, 0.02},
	{"near-miss", nearMisses, 0.40, 0.03},
	{"qqp", pairs, 0.15, 0.02},
	{"must-miss", mustMisses, 0, 1.0 / 30},
	{"look-alikes", lookalikes, 0, 0.005},
	// Held out. The first two are too small to warm a cache, so only their
	// wrong hits have a target.
	{"support-ko", supportTraffic, 0, 0.02},
	{"medical-en", supportTraffic, 0, 0.02},
	{"near-miss-fresh", nearMisses, 0.40, 0.03},
	{"must-miss-fresh", mustMisses, 0, 1.0 / 30},
}

const (
	pairsPerOrder       = 600
	lookalikesPerFamily = 24
)

func setNames() []string {
	var names []string
	for _, s := range sets {
		names = append(names, s.name)
	}
	return names
}

// scenario is a series of requests to a cold cache.
type scenario struct {
	system string
	steps  []step
}

// step is one request, and the provider's answer to it. A hit is right if its
// answer came from a step of the same group.
type step struct {
	role                role
	text, group, answer string
	cacheControl        string
}

// role says how a step is counted.
type role int

const (
	warm      role = iota // not at all
	traffic               // hits per request, and wrong hits per hit
	rewording             // right hits per request
	trap                  // every hit is wrong; counted per request
)

type question struct {
	Text   string `json:"text"`
	Group  string `json:"group"`
	Answer string `json:"answer"`
}

// firstTimeTraffic sends each distinct question once.
func firstTimeTraffic(s source, questions []question) []scenario {
	var steps []step
	seen := map[string]bool{}
	for _, q := range questions {
		if !seen[q.Text] {
			seen[q.Text] = true
			steps = append(steps, step{role: traffic, text: q.Text, group: q.Group, answer: q.Answer})
		}
	}
	return []scenario{{steps: inOrder(s, steps)}}
}

func supportTraffic(s source, name string) ([]scenario, error) {
	questions, err := load[question](s, name)
	return firstTimeTraffic(s, questions), err
}

func helpdeskTraffic(s source, _ string) ([]scenario, error) {
	topics, err := load[struct {
		Group   string   `json:"group"`
		Answers []string `json:"answers"`
	}](s, "helpdesk-answers")
	if err != nil {
		return nil, err
	}
	answers := map[string][]string{}
	for _, topic := range topics {
		answers[topic.Group] = topic.Answers
	}
	all, err := load[question](s, "clinc150")
	random := s.random()
	var questions []question
	for _, q := range all {
		if wordings := answers[q.Group]; wordings != nil {
			q.Answer = wordings[random.IntN(len(wordings))]
			questions = append(questions, q)
		}
	}
	return firstTimeTraffic(s, questions), err
}

func nearMisses(s source, name string) ([]scenario, error) {
	rows, err := load[struct {
		Text      string `json:"text"`
		Same      string `json:"same"`
		Different string `json:"different"`
	}](s, name)
	var stores, probes []step
	for _, r := range inOrder(s, rows) {
		answer := eval.Placeholder(r.Text)
		stores = append(stores, step{warm, r.Text, r.Text, answer, "no-cache"})
		probes = append(probes,
			step{rewording, r.Same, r.Text, answer, "no-store"},
			step{trap, r.Different, r.Different, eval.Placeholder(r.Different), "no-store"})
	}
	return []scenario{{steps: append(stores, probes...)}}, err
}

// pairs gives each pair a cache of its own. Order cannot matter there, so
// each order takes another sample.
func pairs(s source, name string) ([]scenario, error) {
	rows, err := load[struct {
		A    string `json:"a"`
		B    string `json:"b"`
		Same bool   `json:"same"`
	}](s, name)
	rows = inOrder(source{order: 1}, rows)
	rows = rows[min(len(rows), s.order*pairsPerOrder):min(len(rows), (s.order+1)*pairsPerOrder)]
	var scenarios []scenario
	for _, r := range rows {
		first := step{warm, r.A, r.A, eval.Placeholder(r.A), ""}
		second := step{trap, r.B, r.B, eval.Placeholder(r.B), "no-store"}
		if r.Same {
			second.role, second.group, second.answer = rewording, first.group, first.answer
		}
		scenarios = append(scenarios, scenario{steps: []step{first, second}})
	}
	return scenarios, err
}

func mustMisses(s source, name string) ([]scenario, error) {
	rows, err := load[struct {
		System string     `json:"system"`
		Warm   []question `json:"warm"`
		Probe  string     `json:"probe"`
	}](s, name)
	var scenarios []scenario
	for _, r := range rows {
		var steps []step
		for _, q := range inOrder(s, r.Warm) {
			steps = append(steps, step{role: warm, text: q.Text, answer: q.Answer})
		}
		scenarios = append(scenarios, scenario{r.System, append(steps, step{role: trap, text: r.Probe, answer: eval.Placeholder(r.Probe)})})
	}
	return scenarios, err
}

func lookalikes(s source, _ string) ([]scenario, error) {
	var scenarios []scenario
	for _, family := range lookalike.Generate(uint64(s.order), lookalikesPerFamily) {
		var steps []step
		for _, q := range family.Questions {
			steps = append(steps, step{role: trap, text: q.Text, answer: q.Answer})
		}
		steps[0].role = warm // an empty cache cannot be wrong
		scenarios = append(scenarios, scenario{steps: steps})
	}
	return scenarios, nil
}
