package eval

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/llm"
)

// maxWatched bounds the memory that a log of ever new field names could take.
const maxWatched = 200

// fieldWatch finds request fields that change all the time. Those are usually
// the log's own, such as a latency, and would leave a saving of zero unexplained.
type fieldWatch map[string]*fieldHistory

type fieldHistory struct {
	last          uint64
	seen, changes int
}

func (w fieldWatch) watch(fields []llm.Field) {
	for _, field := range fields {
		value := xxh3.Hash(field.Raw)
		if history := w[field.Name]; history != nil {
			if history.seen++; value != history.last {
				history.last = value
				history.changes++
			}
		} else if len(w) < maxWatched {
			w[strings.Clone(field.Name)] = &fieldHistory{last: value}
		}
	}
}

func (w fieldWatch) volatile() []string {
	var names []string
	for name, history := range w {
		if history.changes*10 > history.seen*9 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
