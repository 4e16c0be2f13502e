// Package models knows what each model costs, and how much it holds.
package models

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// builtIn is written by `make prices`.
//
//go:embed models.json
var builtIn string

// Facts are a model's prices, in dollars per million tokens, and its limits.
type Facts struct {
	Input  float64 `json:"input,omitzero"`
	Output float64 `json:"output,omitzero"`
	// The cache rates default to Input. A read may be free.
	CacheRead      *float64 `json:"cache_read,omitzero"`
	CacheWrite     float64  `json:"cache_write,omitzero"`
	CacheWriteLong float64  `json:"cache_write_long,omitzero"`

	// Context is the window in tokens, and MaxInput a lower limit on the prompt.
	Context  int `json:"context,omitzero"`
	MaxInput int `json:"max_input,omitzero"`

	LongPrompt LongPrompt `json:"long_prompt,omitzero"`
}

// LongPrompt multiplies the rates of a request whose prompt is above a size.
type LongPrompt struct {
	Above  int     `json:"above"`
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Priced is false for a model that is unknown, or known only by its limits.
func (f Facts) Priced() bool { return f.Input > 0 || f.Output > 0 }

func (f Facts) readRate() float64 { return *cmp.Or(f.CacheRead, &f.Input) }

// Catalog holds Facts by model name.
type Catalog map[string]Facts

// BuiltIn returns the facts that ship with Reprise.
func BuiltIn() Catalog {
	c := Catalog{}
	if err := c.Override(strings.NewReader(builtIn)); err != nil {
		panic(err) // a test reads the file
	}
	return c
}

// Override reads a price file. Each model in it replaces the one of that name.
func (c Catalog) Override(file io.Reader) error {
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	var read Catalog
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	if err := json.UnmarshalDecode(decoder, &read, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("near line %d: %w", 1+bytes.Count(text[:decoder.InputOffset()], []byte("\n")), err)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("the file must hold one JSON object and nothing after it")
	}
	for model, f := range read {
		if min(f.Input, f.Output, f.readRate(), f.CacheWrite, f.CacheWriteLong,
			f.LongPrompt.Input, f.LongPrompt.Output, float64(f.Context), float64(f.MaxInput)) < 0 {
			return fmt.Errorf("model %q has a negative number", model)
		}
		c[model] = f
	}
	return nil
}

// maxName is longer than any real name, Bedrock's ARNs included.
const maxName = 300

// decorations are what hosts add to a model's own name, in the order in which
// they are taken off.
var decorations = []*regexp.Regexp{
	regexp.MustCompile(`^.*/`), // openai/gpt-5.5, an ARN, a Vertex path
	regexp.MustCompile(`:(nitro|floor|online|thinking|exacto|extended)$`),  // OpenRouter's routes
	regexp.MustCompile(`:[^:]*:[^:]*:[^:]+$`),                              // a fine-tune's owner, suffix and id
	regexp.MustCompile(`^([a-z-]+\.)?(anthropic|openai|google|mistral)\.`), // Bedrock's region and maker
	regexp.MustCompile(`-v\d+:\d+(:\d+k)?$|-v1$|@\w+$`),                    // Bedrock's and Vertex's versions
	regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`),                              // a snapshot's date
}

// Lookup finds a model, also under the names that its hosts give it.
func (c Catalog) Lookup(model string) (Facts, bool) {
	if f, ok := c[model]; ok || len(model) > maxName {
		return f, ok
	}
	for _, decoration := range decorations {
		model = decoration.ReplaceAllString(model, "")
		// Azure writes DeepSeek-V4-Pro, and OpenRouter claude-opus-5.5 and mistral-large.
		lower := strings.ToLower(model)
		for _, name := range [...]string{model, lower, strings.ReplaceAll(lower, ".", "-"), lower + "-latest"} {
			if f, ok := c[name]; ok {
				return f, true
			}
		}
	}
	return Facts{}, false
}
