package match

import (
	"slices"
	"strings"
)

// shades is a set of the finer meanings that a word list gives to words which
// play one part, and would otherwise stand in for each other: "what time" and
// "what day", "if" and "unless".
type shades uint64

// shade is the place of one of them in the set, from 1; 0 is none.
type shade uint8

func (s shade) set() shades { return 1 << s >> 1 }

// addShades gives a new shade to each item, whose wordings are parted by "/".
func (l *language) addShades(items []string) (added shades) {
	for _, item := range items {
		if l.lastShade++; l.lastShade.set() == 0 {
			panic("match: a word list has too many shades")
		}
		for wording := range strings.SplitSeq(item, "/") {
			l.listedAs(wording).shade = l.lastShade
		}
		added |= l.lastShade.set()
	}
	return added
}

// contrasts reports whether the questions differ in a shade that matters, of
// those in among: a marked one, or one whose alternative the other has.
func (p pair) contrasts(among shades) bool {
	l, asked, stored := p.asked.language, p.asked.shades&^p.stored.shades, p.stored.shades&^p.asked.shades
	return (asked|stored)&among&l.marked != 0 || slices.ContainsFunc(l.contrasts, func(family shades) bool {
		return asked&among&family != 0 && stored&family != 0
	})
}
