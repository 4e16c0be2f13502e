package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

// faqModes are whether a miss may store, and so teach the FAQ a wording.
var faqModes = []struct {
	name    string
	header  http.Header
	minHits rig.Share
}{{"nothing stored", noStore, 0.20}, {"misses teach", nil, 0.45}}

const maxWrongApproved = 0.02

// faqHits loads the first question and answer of every second topic as an FAQ,
// and then sends the other questions of all topics, each from a new end user.
// Only the English support set has targets.
func faqHits(t *testing.T) {
	rig.Table("Approved answers, with one wording for each of half the topics", "set", "run", "covered questions served", "", "wrong", "")
	for _, s := range []set{{name: "support-en", build: supportTraffic}, {name: "helpdesk", build: helpdeskTraffic}, {name: "support-id", build: supportTraffic}} {
		rig.Run(t, s.name, func(t *testing.T) {
			for _, mode := range faqModes {
				var hits, wrong ratio
				for order := range *orders {
					playFAQ(t, s.build(source{t, order}, s.name)[0].steps, mode.header, &hits, &wrong)
				}
				served, wronged := hits.String(), wrong.String()
				if s.name == "support-en" && *rig.Rows == 0 {
					served, wronged = rig.AtLeast(t, hits.share(), mode.minHits), rig.AtMost(t, wrong.share(), maxWrongApproved)
				}
				rig.Row(s.name, mode.name, served, hits.counts(), wronged, wrong.counts())
			}
		})
	}
}

func playFAQ(t *testing.T, steps []step, header http.Header, hits, wrong *ratio) {
	const key = "faq"
	d := new(driver)
	server := rig.Start(t, *rig.Binary, rig.Provider(t, d.respond).URL)
	defer server.Kill()

	var rows []rig.FAQRow
	seen, approved := map[string]bool{}, map[string]string{} // the second by topic
	steps = slices.DeleteFunc(steps, func(st step) bool {
		isRow := !seen[st.group] && len(seen)%2 == 0
		if seen[st.group] = true; isRow {
			rows, approved[st.group] = append(rows, rig.FAQRow{Question: st.text, Answer: st.answer}), st.answer
		}
		return isRow
	})
	rig.LoadFAQ(t, server, key, rows)

	for i, st := range steps {
		var err error
		st.body, err = sjson.SetBytes(fake.Body(fake.Chat, rig.Model, false, "", st.text), "user", fmt.Sprint("user-", i))
		require.NoError(t, err)
		st.header = header
		answer, status := d.ask(t, server.URL, key, "", st)
		served := strings.Contains(status, "detail=approved")
		if served {
			wrong.add(answer != approved[st.group])
			require.True(t, slices.ContainsFunc(rows, func(r rig.FAQRow) bool { return r.Answer == answer }), "an approved hit had no approved text")
		} else {
			require.Equal(t, st.answer, answer, "an end user was served another's answer")
		}
		if approved[st.group] != "" {
			hits.add(served && answer == approved[st.group])
		}
	}
}
