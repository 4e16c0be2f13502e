package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"text/tabwriter"
)

const (
	targetShare = 0.9 // of the tokens that the best hand ordering has cached
	targetCost  = 0.5 // of the cost without a proxy
)

type result struct {
	workload, damage      string
	direct, reprise, hand bill
	// acrossRoles is by hand with the clock in the last message, where Reprise
	// may not put it.
	acrossRoles bill
}

func (r result) damaged() bool { return r.damage != "none" }

func (r result) costShare() float64 { return r.reprise.cost / r.direct.cost }

func (r result) halved() bool { return r.reprise.cost <= targetCost*r.direct.cost }

func (r result) short() bool { return float64(r.reprise.cached) < targetShare*float64(r.hand.cached) }

// halvable is false where history or questions are so much of the prompt, or
// the provider's minimum is so high, that no order halves the cost.
func (r result) halvable() bool { return r.hand.cost <= targetCost*r.direct.cost }

// improvable is false where the best order saves under a hundredth.
func (r result) improvable() bool { return r.damaged() && r.hand.cost < 0.99*r.direct.cost }

// missed names the target that the result misses, if any.
func (r result) missed() string {
	switch {
	case r.reprise.refused > 0:
		return "the provider refused a request"
	case !r.damaged() && r.reprise.cost > r.direct.cost, r.reprise.cost > 1.01*r.direct.cost:
		return "costs more than no proxy"
	case r.improvable() && r.short():
		return "under 90% of the hand's cached tokens"
	case r.damaged() && r.halvable() && !r.halved():
		return "cost not halved"
	}
	return ""
}

func (r result) verdict() string {
	switch {
	case r.missed() != "":
		return "MISSED: " + r.missed()
	case r.damaged() && !r.halvable():
		return "not halved, nor by hand"
	}
	return "ok"
}

func percent(part, whole float64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*part/whole)
}

func printResults(p profile, results []result) {
	fmt.Printf("\n%s, %s\n", p.name, p.model)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "workload\tdamage\tcached: no proxy\tReprise\tby hand\tshare\tcost: Reprise\tby hand\t")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n", r.workload, r.damage,
			r.direct.cached, r.reprise.cached, r.hand.cached, percent(float64(r.reprise.cached), float64(r.hand.cached)),
			percent(r.reprise.cost, r.direct.cost), percent(r.hand.cost, r.direct.cost), r.verdict())
	}
	_ = table.Flush() // nowhere else to report it
}

// total sums the runs of one line of the summary.
type total struct {
	result
	runs, halved, halvable int
	leastShare             float64
}

func sum(results []result, workload, damage string) total {
	t := total{leastShare: math.Inf(1)}
	for _, r := range results {
		if r.workload != workload || r.damage != damage {
			continue
		}
		t.direct.add(r.direct)
		t.reprise.add(r.reprise)
		t.hand.add(r.hand)
		t.acrossRoles.add(r.acrossRoles)
		t.runs++
		if r.halved() {
			t.halved++
		}
		if r.halvable() {
			t.halvable++
		}
		if r.hand.cached > 0 {
			t.leastShare = min(t.leastShare, float64(r.reprise.cached)/float64(r.hand.cached))
		}
	}
	return t
}

// summarize prints a line for each workload, over all the profiles.
func summarize(workloads []workload, results []result) error {
	fmt.Println("\nA clock on top of the system prompt, shuffled tools and the question first, summed over the profiles. Costs are shares of the input cost without a proxy.")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "workload\tof the hand's cached tokens (least)\tcost (by hand)\tprofiles halved (by hand)\tby hand, across roles\twith VOLATILE_BEHIND_HISTORY\tquestion first only\tundamaged")
	for _, w := range workloads {
		cost := func(damage string) string {
			t := sum(results, w.name, damage)
			return percent(t.reprise.cost, t.direct.cost)
		}
		all := sum(results, w.name, "all")
		least := "-"
		if all.hand.cached > 0 {
			least = percent(all.leastShare, 1)
		}
		fmt.Fprintf(table, "%s\t%s (%s)\t%s (%s)\t%d of %d (%d)\t%s\t%s\t%s\t%s\n", w.name,
			percent(float64(all.reprise.cached), float64(all.hand.cached)), least,
			percent(all.reprise.cost, all.direct.cost), percent(all.hand.cost, all.direct.cost), all.halved, all.runs, all.halvable,
			percent(all.acrossRoles.cost, all.direct.cost), cost("all, behind"), cost("question"), cost("none"))
	}
	_ = table.Flush() // nowhere else to report it

	count := func(is func(result) bool) int {
		return len(slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !is(r) }))
	}
	fmt.Printf("Of %d runs with one or more kinds of damage, Reprise halves the cost in %d, and the hand ordering in %d.\n",
		count(result.damaged), count(func(r result) bool { return r.damaged() && r.halved() }),
		count(func(r result) bool { return r.damaged() && r.halvable() }))
	fmt.Printf("It has under 90%% of the hand's cached tokens in %d; in %d of those the hand saves under 1%%.\n",
		count(func(r result) bool { return r.damaged() && r.short() }),
		count(func(r result) bool { return r.damaged() && r.short() && !r.improvable() }))
	dearest := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.costShare(), b.costShare()) })
	fmt.Printf("It costs more than no proxy in %d damaged and %d undamaged runs; the dearest run costs %.2f%%.\n",
		count(func(r result) bool { return r.damaged() && r.costShare() > 1 }),
		count(func(r result) bool { return !r.damaged() && r.costShare() > 1 }), 100*dearest.costShare())
	fmt.Println("The hand ordering, like Reprise, keeps every block in its role; across roles, it puts the clock in the last message. No cached prefix expires during a run.")
	if missed := count(func(r result) bool { return r.missed() != "" }); missed > 0 {
		return fmt.Errorf("%d of %d runs missed a target", missed, len(results))
	}
	return nil
}

func (b *bill) add(other bill) {
	b.cached += other.cached
	b.cost += other.cost
}
