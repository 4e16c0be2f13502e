package match

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Params tunes the decision to one embedder's scale of similarity. The zero
// value serves nothing.
type Params struct {
	// T is how fast a neighbour's weight falls with its similarity. Zero turns
	// consensus off.
	T float64
	// S0 is the similarity at which a neighbour weighs as much as "something
	// not seen yet".
	S0 float64
	// Cut is the support that consensus needs.
	Cut float64
	// Strict is the similarity at which a rewording is served without
	// consensus. Zero turns that rule off.
	Strict float64
	// Floor is the similarity below which nothing is served.
	Floor float64
	// Plain serves the nearest entry at or above Floor, if no guard objects.
	Plain bool
}

// ParamsFor returns the calibrated parameters of an embedding model, or strict
// ones, without consensus, for a model it does not know.
func ParamsFor(model string) Params {
	switch model {
	case "sentence-transformers/all-MiniLM-L6-v2":
		return Params{T: 0.1, S0: 0.7, Cut: 0.61, Strict: 0.87, Floor: 0.6}
	case "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2":
		return Params{T: 0.1, S0: 0.66, Cut: 0.63, Strict: 0.93, Floor: 0.6}
	default:
		return Params{Strict: 0.97, Floor: 0.9}
	}
}

// Threshold serves the nearest entry at or above cosine, guards still on.
func Threshold(cosine float64) Params {
	return Params{Floor: cosine, Plain: true}
}

// AtLeast returns p with nothing served below cosine. It can only tighten.
func (p Params) AtLeast(cosine float64) Params {
	if cosine > p.Floor {
		p.Floor = cosine
	}
	return p
}

// Stricter returns p tightened after a wrong hit. Each level, from 1 to 3,
// closes a further fifth of the gap between every limit and certainty.
func (p Params) Stricter(level int) Params {
	share := float64(min(max(level, 0), 3)) / 5
	for _, limit := range []*float64{&p.Cut, &p.Strict, &p.Floor} {
		if *limit > 0 {
			*limit = min(*limit+(1-*limit)*share, 1)
		}
	}
	return p
}

type setting struct {
	name  string
	value *float64
}

func (p *Params) settings() []setting {
	return []setting{{"t", &p.T}, {"s0", &p.S0}, {"cut", &p.Cut}, {"strict", &p.Strict}, {"floor", &p.Floor}}
}

// String returns the form that UnmarshalText reads, such as
// "t=0.07,s0=0.78,cut=0.6,strict=0.9,floor=0.6" or "threshold=0.92".
func (p Params) String() string {
	if p.Plain {
		return "threshold=" + strconv.FormatFloat(p.Floor, 'f', -1, 64)
	}
	var parts []string
	for _, s := range p.settings() {
		if *s.value != 0 {
			parts = append(parts, s.name+"="+strconv.FormatFloat(*s.value, 'f', -1, 64))
		}
	}
	return strings.Join(parts, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (p Params) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the form that String writes. A name left out is zero,
// but for floor, which then follows strict. An empty text is the zero value.
// On an error p is unchanged.
func (p *Params) UnmarshalText(text []byte) error {
	var read Params
	var threshold float64
	settings := append(read.settings(), setting{"threshold", &threshold})
	for part := range strings.SplitSeq(string(text), ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		name, number, _ := strings.Cut(part, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("%q: want t, s0, cut, strict, floor or threshold, as in cut=0.6", part)
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !(value >= 0 && value <= 1) {
			return fmt.Errorf("%q: want a number from 0 to 1", part)
		}
		*settings[i].value = value
	}
	switch {
	case threshold > 0 && read != Params{}:
		return fmt.Errorf("%q: threshold stands alone", text)
	case threshold > 0:
		read = Threshold(threshold)
	case (read.T > 0) != (read.S0 > 0) || (read.T > 0) != (read.Cut > 0):
		return fmt.Errorf("%q: t, s0 and cut go together", text)
	case read.Floor == 0 && read != Params{}:
		// Even equal words need some similarity, or a typo could be any word.
		read.Floor = max(1-3*(1-max(read.Strict, read.S0)), 0)
	}
	*p = read
	return nil
}

// Grid returns settings worth trying, from strict to loose, for an embedder
// whose nearest-neighbour similarities are as given. Embedders differ in scale,
// so the limits are placed by the quantiles of those similarities. The list
// holds base.
func Grid(base Params, similarities []float64) []Params {
	sorted := slices.DeleteFunc(slices.Clone(similarities), math.IsNaN)
	if len(sorted) == 0 {
		return []Params{base}
	}
	slices.Sort(sorted)
	at := func(q float64) float64 { return min(max(sorted[int(q*float64(len(sorted)-1))], 0.001), 0.999) }
	round := func(x float64) float64 { return min(max(math.Round(x*1000)/1000, 0.001), 0.999) }
	// The typical distance to the nearest neighbour is the unit of this scale.
	unit := 1 - at(0.5)
	below := func(units float64) float64 { return round(1 - units*unit) }

	var grid []Params
	add := func(p Params) {
		if !slices.Contains(grid, p) {
			grid = append(grid, p)
		}
	}
	for _, strict := range []float64{0.15, 0.3, 0.5, 0.75, 1} {
		add(Params{Strict: below(strict), Floor: below(2.5)})
	}
	for _, cut := range []float64{0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.5, 0.4} {
		for _, unseen := range []float64{1, 1.5, 2.2} {
			for _, strict := range []float64{0.3, 0.7} {
				add(Params{T: round(unit / 2), S0: below(unseen), Cut: cut, Strict: below(strict), Floor: below(3.5)})
			}
		}
	}
	add(base)
	return grid
}
