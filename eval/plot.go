package eval

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
)

//go:embed plot.html
var plotPage string

var plotTemplate = template.Must(template.New("plot").Funcs(template.FuncMap{"percent": percent}).Parse(plotPage))

// The plot's area, in the units of plot.html's viewBox.
const (
	plotWidth  = 640
	plotHeight = 360
	plotTicks  = 5
)

// plot places wrong-hit rates across, and hit rates up.
type plot struct {
	*Calibration
	widest float64
}

// WritePlot writes a page that needs no other file, script or network.
func (c *Calibration) WritePlot(out io.Writer) error {
	// The scale suits the settings near the target; reckless ones fall outside.
	widest := max(2.5*c.MaxWrong, 1.5*c.Chosen.HeldOut.WrongRate, 1.2*c.Current.HeldOut.WrongRate)
	return plotTemplate.Execute(out, plot{c, min(math.Ceil(widest*20)/20, 1)})
}

// X places a wrong-hit rate, or the right edge if it lies beyond.
func (p plot) X(rate float64) int { return int(min(rate/p.widest, 1) * plotWidth) }

// Y places a hit rate.
func (p plot) Y(rate float64) int { return int((1 - rate) * plotHeight) }

// Shows reports whether a trial has hits, and lies within the scale.
func (p plot) Shows(t *Trial) bool { return t.HeldOut.Hits > 0 && t.HeldOut.WrongRate <= p.widest }

type tick struct {
	X, Y           int
	XLabel, YLabel string
}

// Ticks marks both axes.
func (p plot) Ticks() []tick {
	var ticks []tick
	for i := range plotTicks + 1 {
		share := float64(i) / plotTicks
		ticks = append(ticks, tick{
			p.X(share * p.widest), p.Y(share),
			fmt.Sprintf("%.0f%%", 100*share*p.widest), fmt.Sprintf("%.0f%%", 100*share),
		})
	}
	return ticks
}
