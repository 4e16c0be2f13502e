package eval

import (
	_ "embed"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
)

// plotPage is filled in by os.Expand. With html/template the linker would keep
// every exported method of every library.
//
//go:embed plot.html
var plotPage string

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
	p := plot{c, min(math.Ceil(widest*20)/20, 1)}
	parts := map[string]string{
		"heading": html.EscapeString(c.Heading()), "conclusion": html.EscapeString(c.Conclusion()),
		"grid": p.grid(), "target": strconv.Itoa(p.x(c.MaxWrong)), "trials": p.trials(), "rows": p.rows(),
	}
	if len(c.Settings) > 0 {
		parts["settings"] = "<pre>" + html.EscapeString(strings.Join(c.Settings, "\n")) + "\n</pre>"
	}
	for _, note := range c.Notes {
		parts["notes"] += "<p>" + html.EscapeString(note) + "</p>"
	}
	_, err := io.WriteString(out, os.Expand(plotPage, func(name string) string { return parts[name] }))
	return err
}

// x places a wrong-hit rate, or the right edge if it lies beyond.
func (p plot) x(rate float64) int { return int(min(rate/p.widest, 1) * plotWidth) }

// y places a hit rate.
func (p plot) y(rate float64) int { return int((1 - rate) * plotHeight) }

func (p plot) grid() (svg string) {
	for i := range plotTicks + 1 {
		share := float64(i) / plotTicks
		svg += fmt.Sprintf(`
  <line class="grid" x1="%[1]d" x2="%[1]d" y2="360"/><text x="%[1]d" y="378" text-anchor="middle">%.0[2]f%%</text>
  <line class="grid" x2="640" y1="%[3]d" y2="%[3]d"/><text x="-10" y="%[3]d" dy="4" text-anchor="end">%.0[4]f%%</text>`,
			p.x(share*p.widest), 100*share*p.widest, p.y(share), 100*share)
	}
	return svg
}

// trials draws those that have hits and lie within the scale, and then marks the
// current and the chosen one.
func (p plot) trials() (svg string) {
	for _, t := range p.Trials {
		shape := `<circle class="rule" r="4"/>`
		if t.Plain {
			shape = `<rect class="plain" x="-4" y="-4" width="8" height="8"/>`
		}
		if s := t.HeldOut; s.Hits > 0 && s.WrongRate <= p.widest {
			svg += fmt.Sprintf(`
  <g transform="translate(%d %d)">%s%s</g>`, p.x(s.WrongRate), p.y(s.HitRate), tooltip(t), shape)
		}
	}
	current, chosen := p.Current.HeldOut, p.Chosen.HeldOut
	svg += fmt.Sprintf(`
  <circle class="current" cx="%d" cy="%d" r="9">%s</circle>`, p.x(current.WrongRate), p.y(current.HitRate), tooltip(p.Current))
	return svg + fmt.Sprintf(`
  <g class="chosen" transform="translate(0 %d)">%s<path d="M%d 0H%dm0 -5v10"/><circle cx="%[3]d" r="5"/></g>`,
		p.y(chosen.HitRate), tooltip(p.Chosen), p.x(chosen.WrongRate), p.x(chosen.UpperBound))
}

func tooltip(t *Trial) string {
	return fmt.Sprintf("<title>%s: %s hits, %s wrong</title>", html.EscapeString(t.Setting), percent(t.HeldOut.HitRate), percent(t.HeldOut.WrongRate))
}

func (p plot) rows() (table string) {
	for _, t := range p.Shortlist() {
		class, s := "", t.HeldOut
		if t == p.Chosen {
			class = ` class="best"`
		}
		table += fmt.Sprintf("\n  <tr%s><td>%s<td>%d<td>%d<td>%s<td>%s<td><code>%s</code>",
			class, percent(s.HitRate), s.Hits, s.Wrong, percent(s.WrongRate), percent(s.UpperBound), html.EscapeString(t.Setting))
	}
	return table
}
