package embed

import "time"

const (
	loadWindow = 100 * time.Millisecond
	// maxBurst is how much more than the cores can do may be asked before it
	// counts as overload. Slowing down for less would also turn away the
	// clients that were served and come back.
	maxBurst = 300 * time.Millisecond
	// maxSlowdown leaves the embedder a fiftieth of the processor.
	maxSlowdown = 50
	// overloadWindows is how long a verdict of overload holds.
	overloadWindows = 50
)

// load decides how much of the processor the embedder may use: all of it while
// that serves nearly everyone, and less the more it would have to refuse anyway.
// Asked for ten times its capacity it could serve one question in ten, at the
// price of slowing every other request, so then it all but stops.
//
// Overload takes both a refusal and more work than all cores can do, and is
// proved again at full speed now and then: a slowed embedder refuses more, and
// clients that were refused come back sooner, which would keep it going.
type load struct {
	cores   int
	since   time.Time // the start of the current window
	asked   time.Duration
	refused bool
	// excess is how far earlier windows went beyond capacity, since one refused nothing.
	excess time.Duration

	// slowdown is the ratio of time to the time that the cores may work, or 0.
	slowdown   float64
	overloaded int // windows in a row
	restUntil  time.Time
}

func (l *load) ask(cost time.Duration) {
	l.advance()
	l.asked += cost
}

func (l *load) refuse() { l.refused = true }

func (l *load) isOverloaded() bool {
	l.advance()
	return l.slowdown > 1
}

// isResting reports whether the embedder has had its share of the processor.
func (l *load) isResting() bool { return l.isOverloaded() && time.Now().Before(l.restUntil) }

// spend counts work on one core against that share.
func (l *load) spend(cost time.Duration) {
	if l.isOverloaded() {
		l.restUntil = time.Now().Add(l.stretch(cost) / time.Duration(l.cores))
	}
}

// stretch returns how long a core takes over some work and the rest after it.
func (l *load) stretch(work time.Duration) time.Duration {
	return time.Duration(float64(work) * max(l.slowdown, 1))
}

func (l *load) advance() {
	now := time.Now()
	elapsed, work := now.Sub(l.since), l.asked/time.Duration(l.cores)
	excess := max(l.excess+work-elapsed, 0)
	if !l.refused {
		excess = 0
	}
	// A flood is known before its window ends, once it has outgrown a burst.
	flood := l.slowdown <= 1 && excess > maxBurst && work > loadWindow
	if elapsed < loadWindow && !flood {
		return
	}
	timesCapacity := float64(work) / float64(elapsed+1)
	l.slowdown = min(timesCapacity*timesCapacity/2, maxSlowdown)
	if l.overloaded++; excess <= maxBurst || l.slowdown <= 1 || l.overloaded > overloadWindows {
		l.slowdown, l.overloaded = 0, 0
	}
	l.since, l.asked, l.refused, l.excess = now, 0, false, excess
}
