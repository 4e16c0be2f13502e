package responses

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// NewAssembler implements llm.Format.
func (Format) NewAssembler() llm.Assembler { return &assembler{items: map[int][]byte{}} }

// assembler merges no deltas: the last event holds the whole response. Some
// gateways leave its output out, so the finished items are kept as well.
type assembler struct {
	progress  wire.Progress
	announced int
	items     map[int][]byte // by output index
	body      []byte
}

func (a *assembler) Add(event llm.Event) llm.EventKind {
	data, kind := a.progress.Read(event)
	switch cmp.Or(data.Get("type").Text(), event.Name) {
	case "response.output_item.added":
		a.announced++
	case "response.output_item.done":
		index := len(a.items)
		if given := data.Get("output_index"); given.IsSet() {
			index = given.Int()
		}
		a.items[index] = slices.Clone(data.Get("item").Raw())
	case "response.failed":
		a.progress.Fail(wire.ErrProvider)
		return llm.Failure
	case "response.completed", "response.incomplete":
		if data.Exists() {
			a.finish(data.Get("response"))
			return llm.Final
		}
	}
	return kind
}

func (*assembler) Skippable(event llm.Event) bool {
	return event.Name == "response.created" || event.Name == "response.in_progress" || strings.HasSuffix(event.Name, ".delta")
}

func (a *assembler) finish(response rawjson.Value) {
	a.progress.Finished = true
	if !response.Get("output").IsEmpty() {
		a.body = slices.Clone(response.Raw())
		return
	}
	if len(a.items) < a.announced {
		a.progress.Fail(llm.ErrUnfinished)
	}
	var items [][]byte
	for _, index := range slices.Sorted(maps.Keys(a.items)) {
		items = append(items, a.items[index])
	}
	a.body = slices.Clone(wire.Set(response, wire.Raw("output", wire.Array(items...))))
}

func (a *assembler) Answer() (*llm.Answer, error) {
	if err := a.progress.Err(); err != nil {
		return nil, err
	}
	return Format{}.ParseAnswer(a.body)
}
