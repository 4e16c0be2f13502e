package embed

import "time"

const (
	loadWindow = 100 * time.Millisecond
	// overloadSlowdown leaves an overloaded embedder a quarter of the processor.
	overloadSlowdown = 4
	// overloadWindows is how long a verdict of overload holds.
	overloadWindows = 20
)

// load decides how much of the processor the embedder may use: all of it while
// that serves everyone, and a quarter once it would not. Under overload most
// questions go without a vector either way, and exact hits need the cores more.
//
// Overload takes both a refusal and more work than all cores can do, and is
// proved again at full speed now and then: a slowed embedder refuses more, and
// clients that were refused come back sooner, which would keep it going.
type load struct {
	cores      int
	since      time.Time // the start of the current window
	asked      time.Duration
	refused    bool
	overloaded int // windows in a row
}

func (l *load) ask(cost time.Duration) {
	l.advance()
	l.asked += cost
}

func (l *load) refuse() { l.refused = true }

// slowdown is the ratio of a worker's time to the time that it may work.
func (l *load) slowdown() time.Duration {
	if l.advance(); l.overloaded > 0 {
		return overloadSlowdown
	}
	return 1
}

func (l *load) advance() {
	now := time.Now()
	if elapsed := now.Sub(l.since); elapsed >= loadWindow {
		if l.overloaded++; !l.refused || l.asked/time.Duration(l.cores) <= elapsed || l.overloaded > overloadWindows {
			l.overloaded = 0
		}
		l.since, l.asked, l.refused = now, 0, false
	}
}
