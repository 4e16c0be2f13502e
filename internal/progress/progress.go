// Package progress shows how far long work has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// Line reports on one task. A terminal gets one line that is redrawn; a log
// gets a new one now and then. Short work shows nothing. It is safe for
// concurrent use.
type Line struct {
	out      io.Writer
	label    string
	total    int
	format   func(int) string
	terminal bool
	now      func() time.Time

	mu             sync.Mutex
	done           int
	started, drawn time.Time
}

// Start begins a task of total steps, or of an unknown number if that is 0.
func Start(out io.Writer, label string, total int) *Line {
	now := time.Now()
	return &Line{out: out, label: label, total: total, format: strconv.Itoa, terminal: isTerminal(out), now: time.Now, started: now, drawn: now}
}

// StartBytes begins a task whose steps are bytes.
func StartBytes(out io.Writer, label string, total int) *Line {
	l := Start(out, label, total)
	l.format = func(n int) string { return humanize.Bytes(uint64(n)) }
	return l
}

// Write counts bytes as done.
func (l *Line) Write(chunk []byte) (int, error) {
	l.Add(len(chunk))
	return len(chunk), nil
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Step counts one step as done.
func (l *Line) Step() { l.Add(1) }

// Add counts so many more steps as done.
func (l *Line) Add(steps int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done += steps
	pause := 3 * time.Second
	if l.terminal {
		pause = 200 * time.Millisecond
	}
	if now := l.now(); now.Sub(l.drawn) >= pause {
		l.drawn = now
		l.draw()
	}
}

// End finishes the line, if one was shown.
func (l *Line) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.drawn.Equal(l.started) {
		return
	}
	l.draw()
	if l.terminal {
		fmt.Fprintln(l.out)
	}
}

func (l *Line) draw() {
	text := l.label + ": " + l.format(l.done)
	if l.total > 0 {
		text += " of " + l.format(l.total)
	}
	if 0 < l.done && l.done < l.total {
		left := time.Duration(float64(l.drawn.Sub(l.started)) * float64(l.total-l.done) / float64(l.done))
		text += fmt.Sprintf(", about %s left", left.Round(time.Second))
	}
	if l.terminal {
		fmt.Fprintf(l.out, "\r%-70s", text)
	} else {
		fmt.Fprintln(l.out, text)
	}
}
