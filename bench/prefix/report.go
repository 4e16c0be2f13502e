package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

const (
	targetShare = 0.9 // of the tokens that the best hand ordering has cached
	targetCost  = 0.5 // of the cost without a proxy
)

type result struct {
	workload, damage      string
	direct, reprise, hand bill
}

func (r result) damaged() bool { return r.damage != "none" }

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
	case r.improvable() && float64(r.reprise.cached) < targetShare*float64(r.hand.cached):
		return "under 90% of the hand's cached tokens"
	case r.damaged() && r.halvable() && r.reprise.cost > targetCost*r.direct.cost:
		return "cost not halved"
	}
	return ""
}

func (r result) verdict() string {
	switch {
	case r.missed() != "":
		return "MISSED: " + r.missed()
	case r.damaged() && !r.halvable():
		return "ok; no order halves it"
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

func summarize(results []result) error {
	var total result
	missed, unhalvable := 0, 0
	for _, r := range results {
		if r.missed() != "" {
			missed++
		}
		if r.damaged() && !r.halvable() {
			unhalvable++
		}
		if r.damage == "all" {
			total.direct.add(r.direct)
			total.reprise.add(r.reprise)
			total.hand.add(r.hand)
		}
	}
	fmt.Printf("\nCosts are shares of the input cost without a proxy. In %d of %d runs no order halves it.\n", unhalvable, len(results))
	fmt.Println("The hand ordering, like Reprise, keeps every block in its role.")
	fmt.Printf("With all damage and default settings, over every workload and profile: %s of the hand's cached tokens, at %s of the cost (by hand %s).\n",
		percent(float64(total.reprise.cached), float64(total.hand.cached)),
		percent(total.reprise.cost, total.direct.cost), percent(total.hand.cost, total.direct.cost))
	if missed > 0 {
		return fmt.Errorf("%d of %d runs missed a target", missed, len(results))
	}
	return nil
}

func (b *bill) add(other bill) {
	b.cached += other.cached
	b.cost += other.cost
}
