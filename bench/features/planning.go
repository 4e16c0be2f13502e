package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
)

const (
	plannedRequests = 21
	// The handbook's paragraphs are pairs of so many answers. Among all of them
	// is one that points at text by position, which rightly pins the clock.
	handbookAnswers = 100
	clockLabel      = "Current time: "
)

var promptKilobytes = size{40, "KB"}

// clockedRequest returns the i-th request whose system prompt is a new time
// and then the same handbook.
func (b *bench) clockedRequest(s scale, i int) []byte {
	var prompt strings.Builder
	prompt.WriteString(clockLabel + time.Date(2026, 3, 2, 9, i, 0, 0, time.UTC).Format(time.RFC3339) + "\n\n# Handbook")
	for n := 0; prompt.Len() < 1000*promptKilobytes.at(s); n++ {
		prompt.WriteString("\n\n" + b.corpus.exchange(n%handbookAnswers).Answer + " " + b.corpus.exchange(n/handbookAnswers).Answer)
	}
	return chatBody(prompt.String(), b.corpus.pairs[i].A)
}

func (b *bench) timePlanning() error {
	server, err := b.start()
	if err != nil {
		return err
	}
	defer server.Kill()
	var received atomic.Pointer[fake.Request]
	b.provider.Respond(func(r *fake.Request) fake.Reply {
		received.Store(r)
		return fake.Reply{}
	})
	for _, s := range scales {
		for i := range plannedRequests {
			reply, err := chat(server, b.clockedRequest(s, i))
			if err != nil {
				return err
			}
			if r := received.Swap(nil); r == nil || strings.HasPrefix(gjson.GetBytes(r.Body, "messages.0.content").Str, clockLabel) {
				return fmt.Errorf("the clock before %d KB was not moved", promptKilobytes.at(s))
			}
			b.report.row("planned request", "", promptKilobytes).add(s, reply.took)
			time.Sleep(settle)
		}
		first, second := b.path("first.json"), b.path("second.json")
		if err := errors.Join(os.WriteFile(first, b.clockedRequest(s, 0), 0o600), os.WriteFile(second, b.clockedRequest(s, 1), 0o600)); err != nil {
			return err
		}
		if err := b.timeOffline(promptKilobytes, s, "explain", first, second); err != nil {
			return err
		}
	}
	return nil
}
