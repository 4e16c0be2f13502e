package main

import (
	"bytes"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

const (
	plannedRequests = 21
	// The handbook's paragraphs are pairs of so many answers. Among all of them
	// is one that points at text by position, which rightly pins the clock.
	handbookAnswers = 100
	clockLabel      = "Current time: "
	handbookTitle   = "# Handbook"
)

var promptKilobytes = size{40, "KB"}

// clockedRequest returns the i-th request whose system prompt is a new time
// and then the same handbook.
func (b *bench) clockedRequest(a api, s scale, i int) []byte {
	var prompt strings.Builder
	prompt.WriteString(clockLabel + time.Date(2026, 3, 2, 9, i, 0, 0, time.UTC).Format(time.RFC3339) + "\n\n" + handbookTitle)
	for n := 0; prompt.Len() < 1000*promptKilobytes.at(s); n++ {
		prompt.WriteString("\n\n" + b.exchange(n%handbookAnswers).Answer + " " + b.exchange(n/handbookAnswers).Answer)
	}
	return fake.Body(a.id, model, false, prompt.String(), b.pairs[i].Question)
}

func (b *bench) timePlanning() {
	defer b.start()()
	var received atomic.Pointer[fake.Request]
	b.provider.Respond(func(r *fake.Request) fake.Reply {
		received.Store(r)
		return fake.Reply{}
	})
	for _, s := range scales {
		record := tables.others.timer("Embedded", promptKilobytes, s)
		for _, a := range apis {
			for i := range plannedRequests {
				record("planned miss, "+a.name, b.post(a.id, b.clockedRequest(a, s, i)))
				r := received.Swap(nil)
				require.True(b.t, r != nil && bytes.Index(r.Body, []byte(clockLabel)) > bytes.Index(r.Body, []byte(handbookTitle)),
					"%s: the clock before %d KB was not moved", a.name, promptKilobytes.at(s))
				time.Sleep(settle)
			}
		}
		b.timeOffline(promptKilobytes, s, "explain",
			b.save("first.json", b.clockedRequest(apis[0], s, 0)), b.save("second.json", b.clockedRequest(apis[0], s, 1)))
	}
}
