package match

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// Params say how sure a decision must be. The zero value serves nothing.
type Params struct {
	// Lone is the support that an answer needs if no other neighbour had it, and
	// Cut the support that it needs if many had. Between the two it is a blend.
	Lone, Cut float64
	// Floor is the similarity below which nothing is served.
	Floor float64
	// Plain counts no agreement between neighbours, and takes no shortcut past Floor.
	Plain bool
}

const (
	// defaultCut is where `make train` puts the limit of acceptable risk.
	defaultCut = 0.5
	// nearEnough is the similarity, on a built-in embedder's scale, below which a
	// neighbour is not worth verifying.
	nearEnough = 0.5
)

// ParamsFor returns the default parameters for an embedding model. Another model
// than the built-in ones has a scale of its own, and so gets no floor.
func ParamsFor(model string) Params {
	if verifier.Exists(model) {
		return Params{Lone: defaultCut, Cut: defaultCut, Floor: nearEnough}
	}
	return Params{Lone: defaultCut, Cut: defaultCut}
}

// Threshold serves a rewording at or above cosine, without consensus.
func Threshold(cosine float64) Params {
	return Params{Lone: defaultCut, Cut: defaultCut, Floor: cosine, Plain: true}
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
	for _, limit := range []*float64{&p.Lone, &p.Cut, &p.Floor} {
		if *limit > 0 {
			*limit += (1 - *limit) * share
		}
	}
	return p
}

// String returns the form that UnmarshalText reads, such as "cut=0.6,lone=0.7"
// or "threshold=0.92".
func (p Params) String() string {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	switch {
	case p == Params{}:
		return ""
	case p.Plain:
		return "threshold=" + number(p.Floor)
	case p.Floor > 0:
		return "cut=" + number(p.Cut) + ",lone=" + number(p.Lone) + ",floor=" + number(p.Floor)
	default:
		return "cut=" + number(p.Cut) + ",lone=" + number(p.Lone)
	}
}

// MarshalText implements encoding.TextMarshaler.
func (p Params) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the form that String writes. Left out, lone follows cut.
// An empty text is the zero value. On an error p is unchanged.
func (p *Params) UnmarshalText(text []byte) error {
	var read Params
	var threshold float64
	settings := map[string]*float64{"cut": &read.Cut, "lone": &read.Lone, "floor": &read.Floor, "threshold": &threshold}
	for part := range strings.SplitSeq(string(text), ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		name, number, _ := strings.Cut(part, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		switch {
		case name == "t" || name == "s0" || name == "strict":
			return fmt.Errorf("%q: t, s0 and strict belonged to an earlier matcher; remove the setting, or run reprise calibrate again for a new value", part)
		case settings[name] == nil:
			return fmt.Errorf("%q: want cut, lone, floor or threshold, as in cut=0.6", part)
		case err != nil || !(value >= 0 && value <= 1):
			return fmt.Errorf("%q: want a number from 0 to 1", part)
		}
		*settings[name] = value
	}
	switch {
	case threshold > 0 && read != Params{}:
		return fmt.Errorf("%q: threshold stands alone", text)
	case threshold > 0:
		read = Threshold(threshold)
	case read.Cut == 0 && read != Params{}:
		return fmt.Errorf("%q: add a cut above 0, as in cut=0.5; cut=1 serves only questions with the same words", text)
	case read.Lone == 0:
		read.Lone = read.Cut
	}
	*p = read
	return nil
}
