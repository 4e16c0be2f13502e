package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	// comparedPerSecond bounds the misses whose context is looked into.
	comparedPerSecond = 100
	// contextsKept is how many are remembered of each tenant, and of each question.
	contextsKept  = 8
	contextsBytes = 16 << 20
	maxVariations = 1024
	// commonAfter is how many end users make an answer common.
	commonAfter = 3
)

// unstored stands for an outcome where an answer could not be kept.
const unstored cache.Outcome = "unstored"

type cause struct {
	outcome cache.Outcome
	reason  cache.Reason
}

// asking is a tenant's question or, with a hash of zero, any of its questions.
type asking struct {
	tenant   string
	question uint64
}

type tenantPlace struct {
	tenant string
	place
}

// diagnosis counts why requests were forwarded, and finds what differs between
// requests that could otherwise have shared an answer.
type diagnosis struct {
	cache     *cache.Cache
	keepsText bool
	// contexts holds the latest that missed, oldest first.
	contexts bounded.Table[asking, []*fingerprint]

	mu         sync.Mutex
	causes     map[cause]int64
	variations map[tenantPlace]*variation
	// tasks holds the latest sentence that made a prompt a task.
	tasks map[cause]string
	// A miss that is compared stands for those that were skipped before it.
	second, compared, skipped int64
	forgotten                 time.Time
}

func newDiagnosis(c *cache.Cache, keepsText bool) *diagnosis {
	return &diagnosis{
		cache: c, keepsText: keepsText, contexts: bounded.NewWeighted[asking](contextsBytes, bytesOf),
		causes: map[cause]int64{}, variations: map[tenantPlace]*variation{}, tasks: map[cause]string{},
	}
}

// examine returns how a miss differs from an earlier one with the same question.
func (d *diagnosis) examine(r *proxy.Report) (differs []string) {
	weight := d.count(r)
	if weight == 0 {
		return nil
	}
	f := newFingerprint(d.cache, r.Query)
	same, recent := d.remember(asking{r.Tenant, f.question}, f), d.remember(asking{tenant: r.Tenant}, f)
	// The first question in a new context is compared with the tenant's latest
	// misses, unless the same question has missed before.
	earlier := same
	if len(same) == 0 && r.Match.Reason == cache.EmptyPartition {
		earlier = recent
	}
	if len(earlier) == 0 {
		return nil
	}
	changes := changesOf(d.cache, r.Query, f, f.nearest(earlier))

	d.mu.Lock()
	defer d.mu.Unlock()
	curable := len(same) > 0
	var noted []*variation
	for _, ch := range changes {
		c := d.variation(tenantPlace{r.Tenant, ch.place})
		maskable := c.note(ch)
		curable = curable && (maskable || ch.kind == kindUser && otherUsers(f, same, ch.aspect) >= commonAfter)
		if c.misses += weight; d.mayQuote(r) {
			c.addExample(ch.text, r.Query.Template(), changes)
		}
		if noted = append(noted, c); len(same) > 0 {
			differs = append(differs, ch.String())
		}
	}
	for _, c := range noted {
		if curable {
			c.gain += weight
		}
	}
	slices.Sort(differs)
	return slices.Compact(differs)
}

func (d *diagnosis) mayQuote(r *proxy.Report) bool {
	return d.keepsText && !r.NoStore && r.Time.After(d.forgotten)
}

// remember adds a context, and returns those that were there before.
func (d *diagnosis) remember(key asking, f *fingerprint) (before []*fingerprint) {
	d.contexts.Update(key, func(kept []*fingerprint) []*fingerprint {
		before = kept
		kept = slices.DeleteFunc(slices.Clone(kept), func(e *fingerprint) bool { return e.partition == f.partition })
		return append(kept[max(len(kept)-contextsKept+1, 0):], f)
	})
	return before
}

func otherUsers(f *fingerprint, earlier []*fingerprint, id aspect) int {
	users := hashSet{f.aspects[id]}
	for _, e := range earlier {
		users.add(e.aspects[id])
	}
	return len(users) - 1
}

// count returns a weight above zero if the request's context is to be
// compared with the earlier ones.
func (d *diagnosis) count(r *proxy.Report) (weight int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.causes[cause{r.Outcome, r.Reason}]++
	if r.Unstored != "" {
		d.causes[cause{unstored, r.Unstored}]++
	}
	if r.Outcome != cache.Miss || r.Query == nil || r.Query.Request == nil || r.Match.Reason == "" || r.Match.Serve {
		return 0
	}
	if task := r.Query.Task(); task != "" && d.mayQuote(r) {
		d.tasks[cause{r.Outcome, r.Reason}] = strings.Clone(clip(task, maxExcerpt))
	}
	if second := r.Time.Add(r.Duration).Unix(); second > d.second {
		d.second, d.compared = second, 0
	}
	if d.compared++; d.compared > comparedPerSecond {
		d.skipped++
		return 0
	}
	weight, d.skipped = d.skipped+1, 0
	return weight
}

// variation finds or adds a place's record. If there are too many, it drops the
// one with the fewest misses.
func (d *diagnosis) variation(key tenantPlace) *variation {
	if d.variations[key] != nil {
		return d.variations[key]
	}
	if len(d.variations) == maxVariations {
		delete(d.variations, slices.MinFunc(slices.Collect(maps.Keys(d.variations)), func(a, b tenantPlace) int {
			return cmp.Compare(d.variations[a].misses, d.variations[b].misses)
		}))
	}
	d.variations[key] = new(variation)
	return d.variations[key]
}

// forget drops every example, since it does not know whose they are.
func (d *diagnosis) forget(purged time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if purged.After(d.forgotten) {
		d.forgotten = purged
	}
	d.contexts.Clear()
	clear(d.tasks)
	for _, c := range d.variations {
		c.examples = nil
	}
}

// Finding is one cause of requests that were not served from the cache.
type Finding struct {
	Kind        string `json:"kind" doc:"For a reason: miss, failed, pass, rejected or unstored. For a change: end_user, field, header, tools, prompt, history or message."`
	Name        string `json:"name"`
	Requests    int64  `json:"requests"`
	Explanation string `json:"explanation"`
	Advice      string `json:"advice,omitzero"`
	Setting     string `json:"setting,omitzero" doc:"Findings that name the same variable give it the same value."`
	Example     string `json:"example,omitzero"`
	Gain        int64  `json:"gain,omitzero" doc:"The requests that repeated a question, and that REPRISE_SHARE=common or REPRISE_IGNORE would have served. Rewordings add to it."`
}

// Diagnosis covers the time since start-up, the largest cause first.
type Diagnosis struct {
	Requests Counts    `json:"requests"`
	Changing []Finding `json:"changing" doc:"What keeps differing between requests. Under load the counts are estimates."`
	Reasons  []Finding `json:"reasons"`
}

func (s *Server) diagnose(r *http.Request, _ none) (Diagnosis, error) {
	_ = s.noticePurges(r.Context()) // the page is most needed while the store is down
	var out Diagnosis
	_, _, out.Requests = s.history.read(s.now(), 0)
	providerFails := s.Health()["provider"] != nil
	d := s.diagnosis
	d.mu.Lock()
	defer d.mu.Unlock()
	out.Changing = adviseOn(d.changing(), s.Config)
	for c, requests := range d.causes {
		a := explain(c.outcome, c.reason)
		switch {
		case c.outcome != cache.Miss:
		case d.tasks[c] != "":
			a.Remedy = cmp.Or(a.Remedy, "If the text is a question and not data, reword that sentence or send the header Reprise-Match: semantic.")
		case providerFails:
			a.Remedy, a.Setting = "The provider is failing, so no new answers are stored. Nothing else will help until it is back.", ""
		case len(out.Changing) > 0 && 2*min(out.Changing[0].Requests, requests) > out.Requests.Miss:
			a.Remedy, a.Setting = "Cure what keeps changing first: it causes most of the misses.", ""
		}
		out.Reasons = append(out.Reasons, Finding{string(c.outcome), string(c.reason), requests, a.Explanation, a.Remedy, a.Setting, d.tasks[c], 0})
	}
	slices.SortFunc(out.Reasons, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return out, nil
}

// changingPlace is a place that keeps changing, over all tenants.
type changingPlace struct {
	place
	misses, gain int64
	// worst is that of the tenant with the most misses.
	worst *variation
}

// changing returns the places that cost the most.
func (d *diagnosis) changing() []changingPlace {
	const shown = 10
	byPlace := map[place]changingPlace{}
	for key, c := range d.variations {
		if s := byPlace[key.place]; c.keepsChanging(key.kind) {
			if s.worst == nil || c.misses > s.worst.misses {
				s.worst = c
			}
			byPlace[key.place] = changingPlace{key.place, s.misses + c.misses, s.gain + c.gain, s.worst}
		}
	}
	places := slices.SortedFunc(maps.Values(byPlace), func(a, b changingPlace) int {
		return cmp.Or(cmp.Compare(b.misses, a.misses), cmp.Compare(a.kind, b.kind), cmp.Compare(a.piece, b.piece), cmp.Compare(a.name, b.name))
	})
	return places[:min(len(places), shown)]
}
