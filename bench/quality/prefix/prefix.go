// Package prefix measures what prefix planning saves. It sends the same
// traffic to a provider that bills by each profile's rules three times: as the
// application wrote it, through the built binary, and ordered by hand.
package prefix

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

const (
	targetCached = 0.9 // of the tokens that the best hand ordering has cached
	targetCost   = 0.5 // of the cost without a proxy
)

// result is what a workload with some damage cost.
type result struct{ direct, reprise, hand bill }

// Run prints a table for each profile, and then their sums.
func Run(t *testing.T) {
	workloads := loadWorkloads(t)
	for i := range workloads {
		workloads[i].calls = rig.Limit(workloads[i].calls)
	}
	columns := []any{"workload", "damage", "of the hand's cached tokens", "cost", "cost by hand"}
	sums := map[[2]string]result{}
	for _, p := range profiles {
		rig.Run(t, p.name+":"+path.Base(p.model), func(t *testing.T) {
			rig.Table("Prefix planning on "+p.name+", "+p.model, columns...)
			measure(t, p, workloads, func(w workload, d damage, r result) {
				r.report(t, w, d, *rig.Rows == 0)
				sum := sums[[2]string{w.name, d.name}]
				sums[[2]string{w.name, d.name}] = result{sum.direct.plus(r.direct), sum.reprise.plus(r.reprise), sum.hand.plus(r.hand)}
			})
		})
	}
	rig.Table("Prefix planning, summed over the profiles. Costs are shares of the input cost without a proxy.", columns...)
	for _, w := range workloads {
		for _, d := range damages {
			if sum, ran := sums[[2]string{w.name, d.name}]; ran {
				sum.report(t, w, d, false)
			}
		}
	}
}

// report holds Reprise only to savings that the hand ordering reaches too.
func (r result) report(t *testing.T, w workload, d damage, judged bool) {
	cost, byHand := rig.Share(r.reprise.cost/r.direct.cost), rig.Share(r.hand.cost/r.direct.cost)
	cached := rig.Share(r.reprise.cached) / rig.Share(r.hand.cached)
	cachedCell, costCell, damaged := cached.String(), cost.String(), d.name != "none"
	if r.hand.cached == 0 {
		cachedCell = "-"
	} else if judged && damaged && byHand < 0.99 {
		cachedCell = rig.AtLeast(t, cached, targetCached)
	}
	switch {
	case !judged:
	case !damaged:
		costCell = rig.AtMost(t, cost, 1)
	case byHand <= targetCost:
		costCell = rig.AtMost(t, cost, targetCost)
	default:
		costCell = rig.AtMost(t, cost, 1.01)
	}
	rig.Row(w.name, d.name, cachedCell, costCell, byHand)
}

func measure(t *testing.T, p profile, workloads []workload, record func(workload, damage, result)) {
	billing := &provider{account: newAccount(p)}
	upstream := rig.Serve(t, billing)
	proxies := map[bool]string{}
	for _, behindHistory := range []bool{false, true} {
		proxies[behindHistory] = rig.Start(t, *rig.Binary, upstream.URL, "REPRISE_PROFILE="+p.name,
			"REPRISE_SIMILARITY_THRESHOLD=off", fmt.Sprint("REPRISE_VOLATILE_BEHIND_HISTORY=", behindHistory)).URL
	}
	runs := 0
	for _, w := range workloads {
		for _, d := range damages {
			if !d.appliesTo(w, p) {
				continue
			}
			direct, key := newAccount(p), fmt.Sprint("tenant-", runs) // so that every run starts cold
			for n, c := range w.calls {
				r := damaged(c, n, d, p)
				post(t, proxies[d.behindHistory], key, p, r)
				require.NoError(t, direct.charge(r))
			}
			planned, err := billing.settle()
			require.NoError(t, err, "the provider refused a request of %s, %s", w.name, d.name)
			record(w, d, result{direct.bill, planned, bestByHand(t, w, d, p)})
			runs++
		}
	}
}

// bestByHand tries each way to set markers, and keeps the cheapest.
func bestByHand(t *testing.T, w workload, d damage, p profile) (best bill) {
	markings := []marking{{}, {head: true}, {head: true, tail: true}}
	if p.caching == automatic {
		markings = markings[:1]
	}
	for i, marks := range markings {
		a := newAccount(p)
		for n, c := range w.calls {
			require.NoError(t, a.charge(byHand(c, n, d, p, marks)))
		}
		if i == 0 || a.bill.cost < best.cost {
			best = a.bill
		}
	}
	return best
}

func post(t *testing.T, url, key string, p profile, r request) {
	body, err := json.Marshal(r)
	require.NoError(t, err)
	api := fake.Chat
	if p.messagesFormat {
		api = fake.Anthropic
	}
	req := rig.Post(url, api, key, bytes.NewReader(body))
	req.Header.Set("Cache-Control", "no-cache, no-store") // every request reaches the provider
	reply, err := rig.Send(req)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.Code, "%s", reply.Body)
}
