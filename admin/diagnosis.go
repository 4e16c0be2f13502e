package admin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	// comparedPerSecond bounds the misses whose context is looked into.
	comparedPerSecond = 100
	maxTenants        = 64
	contextsPerTenant = 8
	maxCulprits       = 256
	// minChanges tells what keeps changing from what was changed once.
	minChanges = 3
)

// unstored stands for an outcome where an answer could not be kept.
const unstored cache.Outcome = "unstored"

type cause struct {
	outcome cache.Outcome
	reason  cache.Reason
}

type culprit struct {
	misses  int64
	example string
}

// diagnosis counts why requests were forwarded, and finds what differs between
// requests that could otherwise have shared an answer.
type diagnosis struct {
	cfg *config.Config

	mu       sync.Mutex
	causes   map[cause]int64
	culprits map[aspect]*culprit
	contexts map[string]*ring[*fingerprint] // by tenant
	// A miss that is compared stands for those that were skipped before it.
	second, compared, skipped int64
	forgotten                 time.Time
}

func newDiagnosis(cfg *config.Config) *diagnosis {
	return &diagnosis{cfg: cfg, causes: map[cause]int64{}, culprits: map[aspect]*culprit{}, contexts: map[string]*ring[*fingerprint]{}}
}

func (d *diagnosis) examine(r *proxy.Report) {
	weight, earlier := d.count(r)
	if weight == 0 {
		return
	}
	f := newFingerprint(r.Query, d.cfg.Share == "user")
	blamed := d.blame(r, f, earlier)

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.contexts[r.Tenant] == nil {
		if len(d.contexts) == maxTenants {
			clear(d.contexts)
		}
		d.contexts[r.Tenant] = &ring[*fingerprint]{size: contextsPerTenant}
	}
	d.contexts[r.Tenant].add(f)
	for key, example := range blamed {
		c := d.culprit(key)
		if c.misses += weight; d.cfg.RecentDecisions > 0 && !r.NoStore && !r.Time.Before(d.forgotten) {
			c.example = example
		}
	}
}

// count returns a weight above zero if the request's context is to be
// compared with the earlier ones.
func (d *diagnosis) count(r *proxy.Report) (weight int64, earlier []*fingerprint) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.causes[cause{r.Outcome, r.Reason}]++
	if r.Unstored != "" {
		d.causes[cause{unstored, r.Unstored}]++
	}
	if r.Outcome != cache.Miss || r.Query == nil || r.Query.Request == nil || !mayBeNewContext(r.Match.Reason) {
		return 0, nil
	}
	if second := r.Time.Add(r.Duration).Unix(); second > d.second {
		d.second, d.compared = second, 0
	}
	if d.compared++; d.compared > comparedPerSecond {
		d.skipped++
		return 0, nil
	}
	weight, d.skipped = d.skipped+1, 0
	if contexts := d.contexts[r.Tenant]; contexts != nil {
		earlier = contexts.list()
	}
	return weight, earlier
}

func mayBeNewContext(reason cache.Reason) bool {
	switch reason {
	case cache.EmptyPartition, cache.SemanticOff, cache.StructuredOutput, cache.LongQuestion, cache.TextIsData:
		return true
	}
	return false
}

// culprit makes room, if need be, by dropping the one that matters least.
func (d *diagnosis) culprit(key aspect) *culprit {
	if d.culprits[key] != nil {
		return d.culprits[key]
	}
	if len(d.culprits) == maxCulprits {
		var least *culprit
		var leastKey aspect
		for key, c := range d.culprits {
			if least == nil || c.misses < least.misses {
				least, leastKey = c, key
			}
		}
		delete(d.culprits, leastKey)
	}
	d.culprits[key] = new(culprit)
	return d.culprits[key]
}

// blame returns what parts a request from the most alike of the earlier ones,
// with an example where that is a line of the prompt.
func (d *diagnosis) blame(r *proxy.Report, f *fingerprint, earlier []*fingerprint) map[aspect]string {
	newContext := r.Match.Reason == cache.EmptyPartition
	var nearest *fingerprint
	var least difference
	for _, e := range earlier {
		// Where only equal requests match, another question explains the miss.
		if !newContext && e.question != f.question {
			continue
		}
		if diff := f.from(e); nearest == nil || diff.distance <= least.distance {
			nearest, least = e, diff
		}
	}
	if nearest == nil {
		return nil
	}
	blamed := map[aspect]string{}
	for _, key := range least.aspects {
		blamed[key] = ""
	}
	at := 0
	for line, piece := range promptPieces(r.Query.Request) {
		if len(least.pieces) == 0 {
			break
		}
		if at == least.pieces[0] {
			least.pieces = least.pieces[1:]
			if text := excerpt(piece); d.cfg.IgnoreContext == nil || !d.cfg.IgnoreContext.MatchString(text) {
				blamed[aspect{kindPrompt, "line " + strconv.Itoa(line)}] = text
			}
		}
		at++
	}
	if len(blamed) == 0 && newContext && f.partition != nearest.partition {
		blamed[aspect{kind: kindMessage}] = ""
	}
	return blamed
}

// forget drops every example, since it does not know whose they are.
func (d *diagnosis) forget(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forgotten = now
	clear(d.contexts)
	for _, c := range d.culprits {
		c.example = ""
	}
}

// Finding is one cause of requests that were not served from the cache.
type Finding struct {
	Kind        string `json:"kind" doc:"For a reason: miss, pass, rejected or unstored. For a change: end_user, field, header, tools, prompt, history or message."`
	Name        string `json:"name"`
	Requests    int64  `json:"requests"`
	Explanation string `json:"explanation"`
	Advice      string `json:"advice,omitzero"`
	Setting     string `json:"setting,omitzero"`
	Example     string `json:"example,omitzero"`
}

// Diagnosis covers the time since start-up, the largest cause first.
type Diagnosis struct {
	Requests Counts    `json:"requests"`
	Changing []Finding `json:"changing" doc:"What keeps differing between requests. Under load the counts are estimates."`
	Reasons  []Finding `json:"reasons"`
}

func (s *Server) diagnose(r *http.Request, _ none) (Diagnosis, error) {
	s.noticePurges(r.Context())
	var out Diagnosis
	_, _, out.Requests = s.history.read(s.now(), 0)
	d := s.diagnosis
	d.mu.Lock()
	for c, requests := range d.causes {
		a := explain(c.outcome, c.reason)
		out.Reasons = append(out.Reasons, Finding{string(c.outcome), string(c.reason), requests, a.Explanation, a.Remedy, a.Setting, ""})
	}
	for key, c := range d.culprits {
		if c.misses >= minChanges {
			a := explainChange(key, c.example)
			out.Changing = append(out.Changing, Finding{key.kind, key.name, c.misses, a.Explanation, a.Remedy, a.Setting, c.example})
		}
	}
	d.mu.Unlock()
	for _, findings := range [][]Finding{out.Changing, out.Reasons} {
		slices.SortFunc(findings, func(a, b Finding) int {
			return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		})
	}
	const shown = 10
	out.Changing = out.Changing[:min(len(out.Changing), shown)]
	return out, nil
}
