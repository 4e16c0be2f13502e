package admin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// A place counts as changing once it has had this many values. Fewer may just be
// a few applications, each with a fixed value of its own.
const (
	enoughClocks  = 3
	enoughUsers   = 4
	enoughFigures = 5
	enoughValues  = 20
	maxExamples   = 8
)

// place is an aspect, and for the system prompt the index of the piece.
type place struct {
	aspect
	piece int
}

// change is one thing in which a request departs from an earlier one.
type change struct {
	place
	value, before uint64
	// text is the piece of the system prompt, and wording its hash without figures.
	text    string
	wording uint64
	// kinds are those of the values that REPRISE_IGNORE could mask here, and
	// masked is the hash of what would be left.
	kinds  volatile.Kinds
	masked uint64
}

var wordWithFigure = regexp.MustCompile(`\w*\d\w*`)

// changesOf returns how a request differs from an earlier one.
func changesOf(c *cache.Cache, q *cache.Query, f, earlier *fingerprint) (changes []change) {
	diff := f.from(earlier)
	for _, key := range diff.aspects {
		changes = append(changes, change{place: place{aspect: key}, value: f.aspects[key], before: earlier.aspects[key]})
	}
	at := 0
	for line, piece := range promptPieces(q.Template()) {
		if len(diff.pieces) == 0 {
			break
		}
		if at == diff.pieces[0] {
			diff.pieces = diff.pieces[1:]
			ch := change{place: place{aspect{kindPrompt, "line " + strconv.Itoa(line)}, at}, value: uint64(f.prompt[at]), text: excerpt(piece)}
			if at < len(earlier.prompt) {
				ch.before = uint64(earlier.prompt[at])
			}
			masked, values := volatile.Mask(ch.text, (volatile.Clock|volatile.RequestID)&^*q.Scope.Ignore)
			for _, value := range values {
				ch.kinds |= value.Kind
			}
			ch.masked, ch.wording = xxh3.HashString(masked), xxh3.HashString(wordWithFigure.ReplaceAllString(ch.text, ""))
			changes = append(changes, ch)
		}
		at++
	}
	if len(changes) == 0 && f.partition != earlier.partition {
		return []change{changeOfMessage(c, q, f, earlier)}
	}
	return changes
}

// changeOfMessage asks the cache whether a clock or an id is what differs.
func changeOfMessage(c *cache.Cache, q *cache.Query, f, earlier *fingerprint) change {
	ch := change{place: place{aspect: aspect{kind: kindMessage}}, value: hashEnds(0, f.partition[:]), before: hashEnds(0, earlier.partition[:])}
	// Looking for dates is slow in a long text that is full of figures.
	const longestMessage = 8 << 10
	if slices.ContainsFunc(q.Request.Messages, func(m llm.Message) bool { return m.Role == llm.User && len(m.Raw) > longestMessage }) {
		return ch
	}
	for _, kind := range []volatile.Kinds{volatile.Clock, volatile.RequestID} {
		scope := q.Scope
		scope.Ignore = new(*q.Scope.Ignore | ch.kinds | kind)
		would := c.NewQuery(scope, q.Request)
		partition := c.Partition(would)
		if masked := hashEnds(0, partition[:]); masked != ch.value && masked != ch.masked {
			ch.kinds, ch.masked = ch.kinds|kind, masked
		}
	}
	return ch
}

// hashSet holds the first few distinct hashes that it was given.
type hashSet []uint64

func (v *hashSet) add(hash uint64) (known bool) {
	if known = slices.Contains(*v, hash); !known && len(*v) < enoughValues {
		*v = append(*v, hash)
	}
	return known
}

// variation is what is known of one place where a tenant's requests differ.
type variation struct {
	// gain counts those of the misses that the suggested settings would have made hits.
	misses, gain int64

	values, wordings, masked hashSet
	kinds                    volatile.Kinds
	// returned says that a value came back after another, as fixed ones do.
	returned bool
	latest   uint64
	examples []string
	// overreaches says that the examples' pattern also matches text that did not change.
	overreaches bool
}

// note reports whether masking would have removed the change.
func (c *variation) note(ch change) (maskable bool) {
	c.values.add(ch.before)
	known := c.values.add(ch.value)
	c.returned, c.latest = c.returned || known && ch.value != c.latest, ch.value
	c.wordings.add(ch.wording)
	c.kinds |= ch.kinds
	return (c.masked.add(ch.masked) || len(c.masked) == 1) && ch.kinds != 0
}

// addExample takes one of a request's changes. The first few also try the pattern on its prompt.
func (c *variation) addExample(text string, req *llm.Request, changes []change) {
	if text = strings.TrimSpace(text); text == "" || slices.Contains(c.examples, text) {
		return
	}
	c.examples = append(c.examples[max(len(c.examples)-maxExamples+1, 0):], text)
	if len(c.examples) < maxExamples && !c.overreaches {
		c.overreaches = matchesBeyond(patternFor(c.examples), req, changes)
	}
}

// pattern returns a value for REPRISE_IGNORE_CONTEXT, or "".
func (c *variation) pattern() string {
	if c.overreaches {
		return ""
	}
	return patternFor(c.examples)
}

// ignorable returns the kinds of value to mask, if they are what changes.
func (c *variation) ignorable() volatile.Kinds {
	if 2*len(c.masked) > len(c.values) {
		return 0
	}
	return c.kinds
}

func (c *variation) keepsChanging(kind string) bool {
	switch n := len(c.values); {
	case kind == kindUser:
		return n >= enoughUsers
	case c.ignorable() != 0:
		return n >= enoughClocks
	case c.returned || 2*len(c.wordings) > n:
		return n >= enoughValues
	default:
		return n >= enoughFigures
	}
}
