// Command refresh prints the built-in model facts, brought up to date from
// LiteLLM's model_prices_and_context_window.json on standard input. A model
// that the table lacks keeps the facts that it had.
package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-proxy/reprise/llm/models"
)

// hosts are the table's providers, by the start of their names. Of two that use
// one name for a model the earlier gives the facts, so makers come first.
var hosts = []string{"openai", "anthropic", "gemini", "deepseek", "mistral", "vertex_ai", "bedrock", "azure", "openrouter"}

var (
	families = regexp.MustCompile(`gpt|^(ft:)?o\d|codex|chat-latest|computer-use|text-embedding|claude|gemini|deepseek|[sx]tral`)
	// regional matches the table's own names for a region or a tier, which no client sends.
	regional  = regexp.MustCompile(`^(azure|bedrock\w*)/.*/`)
	longInput = regexp.MustCompile(`^input_cost_per_token_above_(\d+)k_tokens$`)
)

// listing is a model in the table. Its members are many, and some of their names hold numbers.
type listing map[string]jsontext.Value

func (l listing) text(name string) string { return strings.Trim(string(l[name]), `"`) }

func (l listing) number(name string) float64 {
	n, _ := strconv.ParseFloat(l.text(name), 64) // what is absent is zero
	return n
}

func (l listing) perMillion(name string) float64 { return round(l.number(name) * 1e6) }

func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func (l listing) facts() models.Facts {
	f := models.Facts{
		Input: l.perMillion("input_cost_per_token"), Output: l.perMillion("output_cost_per_token"),
		CacheWrite:     l.perMillion("cache_creation_input_token_cost"),
		CacheWriteLong: cmp.Or(l.perMillion("cache_creation_input_token_cost_above_1hr"), l.perMillion("cache_creation_input_token_cost_above_12hr")),
		Context:        int(l.number("max_input_tokens")),
	}
	if read := l.perMillion("cache_read_input_token_cost"); read > 0 {
		f.CacheRead = &read
	}
	// The table has one figure for a window and for an input limit. These two are
	// OpenAI's limits, in windows that hold 128,000 tokens of output besides.
	if f.Context == 272_000 || f.Context == 922_000 {
		f.MaxInput, f.Context = f.Context, f.Context+128_000
	}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if match := longInput.FindStringSubmatch(name); match != nil && f.Input > 0 && f.Output > 0 {
			thousands, _ := strconv.Atoi(match[1]) // they are digits
			f.LongPrompt = models.LongPrompt{
				Above: thousands * 1000, Input: round(l.perMillion(name) / f.Input),
				Output: round(l.perMillion("output"+strings.TrimPrefix(name, "input")) / f.Output),
			}
		}
	}
	return f
}

// derive leaves out each name that Lookup leads to the same facts anyway.
func derive(table map[string]listing) models.Catalog {
	catalog, seen := models.Catalog{}, map[string]bool{}
	keys := slices.SortedFunc(maps.Keys(table), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, host := range hosts {
		for _, key := range keys {
			l, name := table[key], strings.ToLower(key[strings.LastIndexByte(key, '/')+1:])
			f := l.facts()
			if !strings.HasPrefix(l.text("litellm_provider"), host) || !slices.Contains([]string{"chat", "responses", "embedding"}, l.text("mode")) ||
				!families.MatchString(name) || regional.MatchString(key) || !f.Priced() || seen[name] {
				continue
			}
			seen[name] = true
			known, ok := catalog.Lookup(name)
			// A host's spelling of a maker's name, such as a date after it, is no other model.
			if respelled := ok && (host == "azure" || host == "openrouter" || host == "vertex_ai"); !respelled && !reflect.DeepEqual(known, f) {
				catalog[name] = f
			}
		}
	}
	return catalog
}

func refresh(old models.Catalog, in io.Reader, out io.Writer) error {
	var table map[string]listing
	if err := json.UnmarshalRead(in, &table, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("read the table: %w", err)
	}
	catalog := derive(table)
	if len(catalog) == 0 {
		return errors.New("the table prices none of the models")
	}
	maps.DeleteFunc(old, func(name string, _ models.Facts) bool {
		_, listed := catalog.Lookup(name)
		return listed
	})
	maps.Copy(catalog, old)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		facts, err := json.Marshal(catalog[name], jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
		if err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("  %q: %s", name, facts))
	}
	_, err := fmt.Fprintf(out, "{\n%s\n}\n", strings.Join(lines, ",\n"))
	return err
}

func main() {
	if err := refresh(models.BuiltIn(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
