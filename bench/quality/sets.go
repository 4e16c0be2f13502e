package main

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/bench/quality/lookalike"
	"github.com/reprise-proxy/reprise/train/split"
)

var sets = []set{
	{"support-en", supportTraffic, 0.55, 0.015},
	{"helpdesk", helpdeskTraffic, 0.50, 0.01},
	{"support-id", supportTraffic, 0.40, 0.02},
	{"support-ja", supportTraffic, 0.40, 0.02},
	{"near-miss", nearMisses, 0.55, 0.015},
	{"near-miss-fresh", nearMisses, 0.55, 0.015},
	{"qqp", pairs, 0.20, 0.02},
	{"must-miss", mustMisses, 0, 1.0 / 30},
	{"must-miss-fresh", mustMisses, 0, 1.0 / 30},
	{"look-alikes", lookalikes, 0, 0.005},
	// These are too small to warm a cache, so only their wrong hits have a target.
	{"support-ko", supportTraffic, 0, 0.02},
	{"medical-en", supportTraffic, 0, 0.02},
}

// sealedSets are sealed whole, and were written without sight of the matcher.
var sealedSets = []set{
	{"sealed/banking", bankingTraffic, 0.55, 0.015},
	{"sealed/support-en", supportTraffic, 0.55, 0.015},
	{"sealed/helpdesk", assistantTraffic, 0.50, 0.01},
	{"sealed/support-id", supportTraffic, 0.40, 0.02},
	{"sealed/support-ja", supportTraffic, 0.40, 0.02},
	{"sealed/rewordings", nearMisses, 0.55, 0.015},
	{"sealed/unseen", nearMisses, 0.12, 0.01},
	{"sealed/must-miss", mustMisses, 0, 1.0 / 30},
	{"sealed/look-alikes", pairs, 0, 0.005},
}

var topicsFlag = flag.String("topics", "open", "which `part` of the hits sets to run: open; sealed, which adds the sealed sets; or all, for both parts together")

// hits measures the part that -topics names. Sealed rows are counted, and never shown.
func hits(t *testing.T) {
	require.Contains(t, []string{"open", "sealed", "all"}, *topicsFlag, "-topics")
	require.False(t, *verbose && *topicsFlag != "open", "-v would show sealed rows")
	chosen := sets
	if *topicsFlag == "sealed" {
		// The look-alikes are generated, and have no sealed part.
		chosen = append(slices.DeleteFunc(slices.Clone(sets), func(s set) bool { return s.name == "look-alikes" }), sealedSets...)
	}
	hitRates("Hits on plain questions, "+*topicsFlag+" topics", chosen)(t)
}

// leftOut reports whether a topic of the named set is outside the part that -topics names.
func leftOut(name, topic string) bool {
	return *topicsFlag != "all" && !strings.HasPrefix(name, "sealed/") && (split.Of(topic) == split.Sealed) != (*topicsFlag == "sealed")
}

const (
	pairsPerOrder       = 600
	lookalikesPerFamily = 24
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
	return []scenario{{steps: inOrder(s, rig.Limit(steps))}}
}

func supportTraffic(s source, name string) []scenario {
	return firstTimeTraffic(s, slices.DeleteFunc(load[question](s, name), func(q question) bool { return leftOut(name, q.Group) }))
}

func helpdeskTraffic(s source, name string) []scenario {
	return pooledTraffic(s, "clinc150", "helpdesk-answers", func(topic string) bool { return leftOut(name, topic) })
}

// assistantTraffic has topics of CLINC150 that helpdesk lacks.
func assistantTraffic(s source, _ string) []scenario {
	return pooledTraffic(s, "clinc150", "sealed/assistant-answers", func(string) bool { return false })
}

// bankingTraffic has the topics of Banking77 that support-en lacks, and to which nothing is fitted.
func bankingTraffic(s source, _ string) []scenario {
	fitted := map[string]bool{}
	for _, q := range load[question](s, "support-en") {
		fitted[q.Group] = true
	}
	return pooledTraffic(s, "banking77", "banking77-answers", func(topic string) bool { return fitted[topic] })
}

// pooledTraffic answers each question with one of its topic's wordings.
func pooledTraffic(s source, questionSet, answerSet string, skipped func(topic string) bool) []scenario {
	topics := load[struct {
		Group   string   `json:"group"`
		Answers []string `json:"answers"`
	}](s, answerSet)
	answers := map[string][]string{}
	for _, topic := range topics {
		answers[topic.Group] = topic.Answers
	}
	all := load[question](s, questionSet)
	random := s.random()
	var questions []question
	for _, q := range all {
		if wordings := answers[q.Group]; wordings != nil && !skipped(q.Group) {
			q.Answer = wordings[random.IntN(len(wordings))]
			questions = append(questions, q)
		}
	}
	return firstTimeTraffic(s, questions)
}

func nearMisses(s source, name string) []scenario {
	rows := load[struct {
		Text      string `json:"text"`
		Same      string `json:"same"`
		Different string `json:"different"`
	}](s, name)
	var stores, probes []step
	for _, r := range inOrder(s, rig.Limit(rows)) {
		if leftOut(name, r.Text) {
			continue
		}
		answer := placeholder(r.Text)
		stores = append(stores, step{role: warm, text: r.Text, group: r.Text, answer: answer, header: noCache})
		probes = append(probes,
			step{role: rewording, text: r.Same, group: r.Text, answer: answer, header: noStore},
			step{role: trap, text: r.Different, answer: placeholder(r.Different), header: noStore})
	}
	return []scenario{{steps: append(stores, probes...)}}
}

// pairs gives each pair a cache of its own. Order cannot matter there, so
// each order takes another sample.
func pairs(s source, name string) []scenario {
	type pair struct {
		A    string `json:"a"`
		B    string `json:"b"`
		Same bool   `json:"same"`
	}
	rows := slices.DeleteFunc(load[pair](s, name), func(p pair) bool { return leftOut(name, p.A) })
	rows = inOrder(source{order: 1}, rows)
	rows = rows[min(len(rows), s.order*pairsPerOrder):min(len(rows), (s.order+1)*pairsPerOrder)]
	var scenarios []scenario
	for _, r := range rig.Limit(rows) {
		first := step{role: warm, text: r.A, group: r.A, answer: placeholder(r.A)}
		second := step{role: trap, text: r.B, answer: placeholder(r.B), header: noStore}
		if r.Same {
			second.role, second.group, second.answer = rewording, first.group, first.answer
		}
		scenarios = append(scenarios, scenario{steps: []step{first, second}})
	}
	return scenarios
}

func mustMisses(s source, name string) []scenario {
	rows := load[struct {
		System string     `json:"system"`
		Warm   []question `json:"warm"`
		Probe  string     `json:"probe"`
	}](s, name)
	var scenarios []scenario
	for _, r := range rig.Limit(rows) {
		if leftOut(name, r.Probe) {
			continue
		}
		var steps []step
		for _, q := range inOrder(s, r.Warm) {
			steps = append(steps, step{role: warm, text: q.Text, answer: q.Answer})
		}
		scenarios = append(scenarios, scenario{r.System, append(steps, step{role: trap, text: r.Probe, answer: placeholder(r.Probe)})})
	}
	return scenarios
}

func lookalikes(s source, _ string) []scenario {
	var scenarios []scenario
	for _, family := range lookalike.Generate(uint64(s.order), lookalikesPerFamily) {
		var steps []step
		for _, q := range rig.Limit(family.Questions) {
			steps = append(steps, step{role: trap, text: q.Text, answer: q.Answer})
		}
		steps[0].role = warm // an empty cache cannot be wrong
		scenarios = append(scenarios, scenario{steps: steps})
	}
	return scenarios
}
