package main

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	llamaRequests = 3 // learning must have settled by the last
	// llamaPromptBytes keeps a run short on a processor.
	llamaPromptBytes = 5000
)

var llamaDamage = map[string]damage{
	"mt-bench": {name: "clock", clock: true},
	"rag-en":   {name: "question", questionFirst: true},
}

type llamaUsage struct {
	PromptTokens int `json:"prompt_tokens"`
	Details      struct {
		CachedTokens int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// measureLlama reads the effect from a real llama-server's own counts.
func measureLlama(binary, address string, workloads []workload) error {
	address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v1")
	p := profile{name: "llamacpp", model: "local"}
	server, err := start(binary, address, p.name, false)
	if err != nil {
		return err
	}
	defer server.Stop()

	var missed error
	for _, w := range workloads {
		d, ok := llamaDamage[w.name]
		if !ok {
			continue
		}
		// Each run gets questions that the server has not seen.
		calls := slices.DeleteFunc(slices.Clone(w.calls), func(c call) bool { return len(c.history) > 1 })
		if len(calls) < 3*llamaRequests {
			return fmt.Errorf("%s has too few questions", w.name)
		}
		asSent := func(c call, n int) request { return damaged(c, n, d, p) }
		direct, err := lastUsage(address, p, calls, 0, asSent)
		if err != nil {
			return err
		}
		planned, err := lastUsage(server.URL, p, calls, llamaRequests, asSent)
		if err != nil {
			return err
		}
		hand, err := lastUsage(address, p, calls, 2*llamaRequests, func(c call, n int) request { return byHand(c, n, d, p, marking{}) })
		if err != nil {
			return err
		}
		fmt.Printf("%s, %s: of %d prompt tokens in request %d, cached: no proxy %d, Reprise %d, by hand %d\n", w.name, d.name,
			planned.PromptTokens, llamaRequests, direct.Details.CachedTokens, planned.Details.CachedTokens, hand.Details.CachedTokens)
		if got := planned.Details.CachedTokens; got <= direct.Details.CachedTokens || float64(got) < targetShare*float64(hand.Details.CachedTokens) {
			missed = errors.Join(missed, fmt.Errorf("%s missed its target", w.name))
		}
	}
	return missed
}

func lastUsage(base string, p profile, calls []call, from int, layOut func(call, int) request) (llamaUsage, error) {
	var answer struct {
		Usage llamaUsage `json:"usage"`
	}
	for n := from; n < from+llamaRequests; n++ {
		c := calls[n]
		c.system, c.handbook = shorten(c.system), shorten(c.handbook)
		body, err := post(base, "llama", p, layOut(c, n))
		if err != nil {
			return llamaUsage{}, err
		}
		if err := json.Unmarshal(body, &answer); err != nil {
			return llamaUsage{}, err
		}
	}
	return answer.Usage, nil
}

func shorten(text string) string {
	if len(text) <= llamaPromptBytes {
		return text
	}
	return text[:max(0, strings.LastIndex(text[:llamaPromptBytes], "\n\n"))]
}
