package prefix

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// sorted stands in the table of tool orders for a set that is sent sorted.
const sorted = 0

// orderTools sorts the tools of a client that has been seen to shuffle them.
// Every replica then sends one order, and a client that keeps its own is left
// alone.
func (d *draft) orderTools() {
	tools := d.source.Tools
	var set, order uint64
	for _, tool := range tools {
		hash := hashBytes(tool.Raw)
		set, order = set+hash, chain(order, hash)
		d.size += len(tool.Raw)
	}
	d.context, d.tools = chain(d.context, set), tools

	messages := d.source.Messages
	if d.source.SignedReasoning {
		// Only what every turn repeats may decide, or a later turn would differ.
		messages = messages[:systemLength(messages)]
	}
	if len(tools) < 2 || !d.rules.cacheable(d.size+sizeOf(messages...)) {
		return
	}
	if (d.source.SignedReasoning || d.shuffles(order)) && !slices.IsSortedFunc(tools, compareTools) {
		d.tools, d.toolsMoved = slices.SortedFunc(slices.Values(tools), compareTools), true
	}
}

func compareTools(a, b llm.ToolDefinition) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), bytes.Compare(a.Raw, b.Raw))
}

// shuffles reports whether this set of tools has come in two orders, or is new
// and comes from a client whose other sets have.
func (d *draft) shuffles(order uint64) bool {
	p := d.planner
	p.mu.Lock()
	defer p.mu.Unlock()
	first, known := p.toolOrders.Get(d.context)
	_, clientShuffles := p.toolOrders.Get(d.scope)
	if known && first == order || !known && !clientShuffles {
		p.toolOrders.Set(d.context, order)
		return false
	}
	p.toolOrders.Set(d.context, sorted)
	p.toolOrders.Set(d.scope, sorted)
	return true
}
