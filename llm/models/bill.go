package models

import (
	"cmp"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
)

// Bill prices a call to a model. An unknown model has tokens and no dollars.
func (c Catalog) Bill(model string, usage llm.Usage) metrics.Bill {
	f, _ := c.Lookup(model)
	return f.Bill(usage)
}

// Bill prices a call.
func (f Facts) Bill(usage llm.Usage) metrics.Bill {
	t := plausible(usage)
	in, out := 1e-6, 1e-6
	if long := f.LongPrompt; long.Above > 0 && t.Input > long.Above {
		in, out = in*cmp.Or(long.Input, 1), out*cmp.Or(long.Output, 1)
	}
	write := cmp.Or(f.CacheWrite, f.Input)
	written := float64(t.CacheWrite-t.CacheWriteLong)*write + float64(t.CacheWriteLong)*cmp.Or(f.CacheWriteLong, write)
	return metrics.Bill{
		Tokens: t, Priced: f.Priced(),
		ListPrice:    in*float64(t.Input)*f.Input + out*float64(t.Output)*f.Output,
		ReadDiscount: in * float64(t.CacheRead) * max(0, f.Input-f.readRate()),
		WritePremium: in * max(0, written-float64(t.CacheWrite)*f.Input),
	}
}

// maxTokens is more than any call can use, and too little to overflow a sum.
const maxTokens = 1 << 30

// plausible keeps a provider's odd figures from running counters backwards.
func plausible(u llm.Usage) (t metrics.Tokens) {
	within := func(n, limit int) int { return min(max(n, 0), limit) }
	t.Input, t.Output = within(u.Input, maxTokens), within(u.Output, maxTokens)
	t.CacheRead = within(u.CacheRead, t.Input)
	t.CacheWrite = within(u.CacheWrite, t.Input-t.CacheRead)
	t.CacheWriteLong = within(u.CacheWriteLong, t.CacheWrite)
	return t
}
