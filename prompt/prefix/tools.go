package prefix

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// orderTools gives a set of tools the order in which it was first seen, so a
// client that already keeps one order is left alone.
func (d *draft) orderTools() {
	tools := d.source.Tools
	hashes := make([]uint64, len(tools))
	var set uint64
	for i, tool := range tools {
		hashes[i] = hashBytes(tool.Raw)
		set += hashes[i]
		d.size += len(tool.Raw)
	}
	d.context = chain(d.context, set)
	d.tools = tools
	if len(tools) < 2 {
		return
	}
	if d.source.SignedReasoning {
		// Only what every turn repeats may decide, or a later turn would differ.
		if d.rules.cacheable(d.size + sizeOf(d.source.Messages[:systemLength(d.source.Messages)]...)) {
			d.sortTools(identityOrder(len(tools)), func(a, b int) int {
				return cmp.Or(cmp.Compare(tools[a].Name, tools[b].Name), bytes.Compare(tools[a].Raw, tools[b].Raw))
			})
		}
		return
	}
	if len(tools) > maxBlocks || !d.rules.cacheable(d.size+sizeOf(d.source.Messages...)) {
		return
	}
	// The tools are ranked by hash, which does not depend on their order.
	ranked := identityOrder(len(tools))
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	places := make([]int, len(tools))
	for rank, place := range d.planner.firstToolOrder(d.context, ranked) {
		places[ranked[rank]] = int(place)
	}
	d.sortTools(ranked, func(a, b int) int { return places[a] - places[b] })
}

func (d *draft) sortTools(order []int, compare func(a, b int) int) {
	slices.SortStableFunc(order, compare)
	if slices.IsSorted(order) {
		return
	}
	d.toolsMoved = true
	d.tools = make([]llm.ToolDefinition, len(order))
	for place, i := range order {
		d.tools[place] = d.source.Tools[i]
	}
}

// firstToolOrder returns the places first recorded under key, or records these.
func (p *Planner) firstToolOrder(key uint64, places []int) []uint8 {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, ok := p.toolOrders.get(key)
	if !ok {
		first = narrow(places)
		p.toolOrders.put(key, first)
	}
	return first
}

// narrow stores indexes below maxBlocks in a byte each.
func narrow(indexes []int) []uint8 {
	small := make([]uint8, len(indexes))
	for i, index := range indexes {
		small[i] = uint8(index)
	}
	return small
}

func identityOrder(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}
