package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

const faqRows = 10_000

// faqCost sends the same support questions, one at a time, to a tenant with a
// large FAQ and to one without. The rows are on other subjects, so both tenants
// get the same hits. Each has a server of its own, which remembers no vector of
// the other's.
func faqCost(t *testing.T) {
	list, provider := supportQuestions(t, "support-en")
	plain, withFAQ := rig.Start(t, *rig.Binary, provider), rig.Start(t, *rig.Binary, provider)
	type text struct {
		Text string `json:"text"`
	}
	var rows []rig.FAQRow
	others := rig.Public[text](t, "clinc150")
	for i := range faqRows {
		rows = append(rows, rig.FAQRow{Question: fmt.Sprint(others[i%len(others)].Text, " in aisle ", i/len(others)), Answer: fmt.Sprint("See page ", i)})
	}
	rows = slices.CompactFunc(slices.SortedFunc(slices.Values(rows), func(a, b rig.FAQRow) int { return strings.Compare(a.Question, b.Question) }),
		func(a, b rig.FAQRow) bool { return a.Question == b.Question })
	start := time.Now()
	reports := rig.LoadFAQ(t, withFAQ, "key", rows)
	rig.Table(fmt.Sprintf("An FAQ of %d rows, loaded in %.0f s with %d reports of progress", len(rows), time.Since(start).Seconds(), reports),
		"requests", "median without", "with", "added")

	for _, pass := range []string{"new questions", "the same again"} {
		var took [2][]time.Duration
		for _, question := range list {
			for i, url := range []string{plain.URL, withFAQ.URL} {
				start := time.Now()
				_, err := rig.Send(rig.Post(url, fake.Chat, "key", bytes.NewReader(fake.Body(fake.Chat, rig.Model, false, "", question))))
				require.NoError(t, err)
				took[i] = append(took[i], time.Since(start))
			}
		}
		without, with := rig.Median(took[0]), rig.Median(took[1])
		rig.Row(pass, without, with, rig.AtMost(t, with-without, time.Millisecond))
	}
}
