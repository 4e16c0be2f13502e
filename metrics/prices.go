package metrics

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

	"github.com/reprise-proxy/reprise/llm"
)

//go:embed prices.json
var builtInPrices string

// Price is what a model costs, in dollars per million tokens, and what it holds.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
	// The cache rates default to Input. A read may be free.
	CacheRead      *float64 `json:"cache_read"`
	CacheWrite     float64  `json:"cache_write"`
	CacheWriteLong float64  `json:"cache_write_long"`

	// Context is the window in tokens, and MaxInput a lower limit on the prompt.
	Context  int `json:"context"`
	MaxInput int `json:"max_input"`

	// LongPrompt multiplies the rates of a request whose prompt is above a size.
	LongPrompt struct {
		Above  int     `json:"above"`
		Input  float64 `json:"input"`
		Output float64 `json:"output"`
	} `json:"long_prompt"`
}

func (p Price) readRate() float64 { return *cmp.Or(p.CacheRead, &p.Input) }

// Prices holds a Price by model name.
type Prices map[string]Price

// BuiltInPrices returns the prices that ship with Reprise.
func BuiltInPrices() Prices {
	prices := Prices{}
	if err := prices.Override(strings.NewReader(builtInPrices)); err != nil {
		panic(err) // a test reads the file
	}
	return prices
}

// Override reads a price file. Each model in it replaces the one of that name.
func (p Prices) Override(file io.Reader) error {
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	var read Prices
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	if err := json.UnmarshalDecode(decoder, &read, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("near line %d: %w", 1+bytes.Count(text[:decoder.InputOffset()], []byte("\n")), err)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("the file must hold one JSON object and nothing after it")
	}
	for model, price := range read {
		if min(price.Input, price.Output, price.readRate(), price.CacheWrite, price.CacheWriteLong,
			price.LongPrompt.Input, price.LongPrompt.Output, float64(price.Context), float64(price.MaxInput)) < 0 {
			return fmt.Errorf("model %q has a negative number", model)
		}
		p[model] = price
	}
	return nil
}

var snapshotDate = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)

// Lookup finds a model, also under a gateway's prefix or a snapshot's date.
func (p Prices) Lookup(model string) (Price, bool) {
	if price, ok := p[model]; ok {
		return price, true
	}
	name := snapshotDate.ReplaceAllString(model[strings.LastIndexByte(model, '/')+1:], "")
	if strings.HasPrefix(name, "claude-") {
		name = strings.ReplaceAll(name, ".", "-") // as OpenRouter spells versions
	}
	price, ok := p[name]
	return price, ok
}

// bill is a request's cost in dollars, by cause.
type bill struct {
	listPrice    float64 // with no provider cache
	readDiscount float64
	writePremium float64
}

func (b bill) paid() float64 { return b.listPrice - b.readDiscount + b.writePremium }

func (p Price) bill(u llm.Usage) bill {
	in, out := 1e-6, 1e-6
	if long := p.LongPrompt; long.Above > 0 && u.Input > long.Above {
		in, out = in*cmp.Or(long.Input, 1), out*cmp.Or(long.Output, 1)
	}
	write := cmp.Or(p.CacheWrite, p.Input)
	written := float64(u.CacheWrite-u.CacheWriteLong)*write + float64(u.CacheWriteLong)*cmp.Or(p.CacheWriteLong, write)
	return bill{
		listPrice:    in*float64(u.Input)*p.Input + out*float64(u.Output)*p.Output,
		readDiscount: in * float64(u.CacheRead) * max(0, p.Input-p.readRate()),
		writePremium: in * max(0, written-float64(u.CacheWrite)*p.Input),
	}
}
