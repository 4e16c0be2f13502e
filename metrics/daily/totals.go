package daily

import (
	"fmt"
	"strconv"
	"strings"
)

// Totals are what some requests saved and cost. Counts are exact up to 2^53.
type Totals struct {
	Requests     float64 `json:"requests"`
	Hits         float64 `json:"hits"`
	TokensSaved  float64 `json:"tokens_saved"`
	DollarsSaved float64 `json:"dollars_saved" doc:"What the hits would have cost."`
	TokensSpent  float64 `json:"tokens_spent"`
	DollarsSpent float64 `json:"dollars_spent" doc:"What forwarded requests cost."`

	DollarsOverhead      float64 `json:"dollars_overhead" doc:"What Reprise's own calls cost: embeddings, the judge and summaries."`
	DollarsProviderCache float64 `json:"dollars_provider_cache" doc:"What the provider's cache saved, less write premiums."`

	ShadowHits    float64 `json:"shadow_hits"`
	TokensShadow  float64 `json:"tokens_shadow"`
	DollarsShadow float64 `json:"dollars_shadow" doc:"What shadow mode would have saved."`

	UnpricedTokens float64 `json:"unpriced_tokens" doc:"Tokens that the dollars leave out, because their model has no price."`
}

// columns lists the figures in the order in which they are stored. A new one goes last.
func (t *Totals) columns() [12]*float64 {
	return [...]*float64{
		&t.Requests, &t.Hits, &t.TokensSaved, &t.DollarsSaved, &t.TokensSpent, &t.DollarsSpent,
		&t.DollarsOverhead, &t.DollarsProviderCache, &t.ShadowHits, &t.TokensShadow, &t.DollarsShadow, &t.UnpricedTokens,
	}
}

// Plus returns the sum.
func (t Totals) Plus(other Totals) Totals {
	from := other.columns()
	for i, to := range t.columns() {
		*to += *from[i]
	}
	return t
}

// encode returns the figures with spaces between them.
func (t Totals) encode() string {
	text := make([]byte, 0, 96)
	for _, figure := range t.columns() {
		text = append(strconv.AppendFloat(text, *figure, 'g', -1, 64), ' ')
	}
	return string(text[:len(text)-1])
}

// decode takes figures that are missing at the end for zero.
func decode(text string) (t Totals, err error) {
	for _, figure := range t.columns() {
		var word string
		if word, text, _ = strings.Cut(text, " "); word == "" || word == "0" {
			continue
		}
		if *figure, err = strconv.ParseFloat(word, 64); err != nil {
			return t, fmt.Errorf("a row is damaged: %w", err)
		}
	}
	return t, nil
}
