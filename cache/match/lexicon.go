package match

import (
	"embed"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// The word lists; words/README.md describes their format.
//
//go:embed words/*.txt
var wordFiles embed.FS

// cue marks a phrase that tells what kind of text it stands in.
type cue uint16

const (
	cueTask        cue = 1 << iota // asks for work on a text, wherever it stands
	cueCommand                     // does so as an order
	cueEdit                        // does so as an order that names a text
	cueText                        // names a text
	cueRole                        // does so in a system prompt
	cueMention                     // asks about a word itself
	cueRefusal                     // the answer declines, or does not know
	cueLack                        // with a negation in its first sentence, it does so too
	cueBoilerplate                 // the sentence would fit any answer
	cueCaution                     // health, safety or law is at stake
	cueVerdict                     // yes or no
)

var cueNames = map[string]cue{
	"task": cueTask, "command": cueCommand, "edit": cueEdit, "text": cueText, "role": cueRole, "mention": cueMention,
	"refusal": cueRefusal, "lack": cueLack, "boilerplate": cueBoilerplate, "caution": cueCaution, "verdict": cueVerdict,
}

// language is one word list.
type language struct {
	name      string
	grammar   bool // the list names negations and question words
	postfix   bool // links follow their noun
	spellings phrases[[]atom]
	terms     phrases[term]
	cues      phrases[cue]
	stems     map[uint64]term // listed words by their stem, so that inflected forms are found
	opposites map[uint64][]uint64
	particles []string // links that are written as the end of a word
	labels    []string // what heads the question in a template
	negators  []string // prefixes that reverse a word
	affixes   [][]affix
	distinct  map[string]bool // real words that look like typos of each other
	homonyms  map[uint64]bool // words that are common both as a name and not
	pivots    map[uint64]bool // words of grammar whose two sides cannot be exchanged
	safe      map[string]bool // small words that may be all that tells two questions apart
	contrasts []shades        // each holds alternatives
	marked    shades          // those that no rewording adds or drops
	lastShade shade
	telltales map[uint64]uint8 // how strongly a word shows a text to be in this language
}

func loadLanguage(name string) *language {
	l := &language{
		name:  name,
		stems: map[uint64]term{}, opposites: map[uint64][]uint64{}, distinct: map[string]bool{},
		homonyms: map[uint64]bool{}, pivots: map[uint64]bool{}, telltales: map[uint64]uint8{},
		safe: map[string]bool{},
	}
	for _, file := range []string{"all", name} {
		text, err := wordFiles.ReadFile("words/" + file + ".txt")
		if err != nil {
			panic(err)
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			head, list, _ := strings.Cut(line, ": ")
			kind, value, _ := strings.Cut(head, " ")
			l.add(kind, value, strings.Split(list, ", "))
		}
		if file == "all" {
			clear(l.telltales)
		}
	}
	return l
}

func (l *language) add(kind, value string, items []string) {
	switch kind {
	case "links":
		l.postfix = items[0] == "follow"
	case "prefix", "suffix":
		l.affixes = append(l.affixes, parseAffixes(kind == "prefix", items))
	case "particle":
		for _, item := range items {
			l.particles = append(l.particles, item)
			l.addTerm(item, listedTerm(link, value))
		}
	case "contrast":
		l.contrasts = append(l.contrasts, l.addShades(items))
	case "marked":
		l.marked |= l.addShades(items)
	case "label":
		l.labels = append(l.labels, items...)
	case "negator":
		l.negators = append(l.negators, items...)
	default:
		for _, item := range items {
			l.addItem(kind, value, item, items[0])
		}
	}
}

func (l *language) addItem(kind, value, item, first string) {
	switch kind {
	case "spelling":
		from, to, _ := strings.Cut(item, ">")
		atoms := scan(from)
		*l.spellings.at(atoms) = scan(to)
		l.noteTelltale(atoms, strongSign)
	case "cue":
		*l.cues.at(l.read(item)) |= named(cueNames, value)
		if value == "task" || value == "command" {
			l.noteTelltale(l.read(item), weakSign)
		}
	case "opposite":
		one, other, _ := strings.Cut(item, "/")
		a, b := l.keyOf(one), l.keyOf(other)
		l.opposites[a], l.opposites[b] = append(l.opposites[a], b), append(l.opposites[b], a)
	case "homonym":
		l.homonyms[l.keyOf(item)] = true
	case "pivot":
		l.pivots[l.keyOf(item)] = true
	case "safe":
		l.safe[l.listedAs(item).text] = true
	case "whole":
		*l.terms.at(l.read(item)) = term{text: item, key: xxh3.HashString("whole " + item)}
	case "distinct":
		l.distinct[item] = true
	case "telltale":
		l.noteTelltale(scan(item), strongSign)
	case "same":
		group := l.termsInto(nil, l.read(first))
		if len(group) != 1 {
			group = []term{{key: xxh3.HashString(first)}}
		}
		l.addTerm(item, term{class: group[0].class, key: group[0].key})
	default:
		l.addTerm(item, listedTerm(named(classNames, kind), value))
	}
}

func (l *language) keyOf(item string) uint64 { return l.termsInto(nil, l.read(item))[0].key }

// listedAs returns the term that an earlier line made of item.
func (l *language) listedAs(item string) *term {
	t := l.terms.at(l.read(item))
	if t.key == 0 {
		panic("match: a word list describes the unlisted " + item)
	}
	return t
}

func (l *language) addTerm(item string, t term) {
	atoms := l.read(item)
	var stem uint64
	if len(atoms) == 1 && atoms[0].shape == letters {
		root, marks := l.stem(atoms[0].text)
		stem = xxh3.HashString(root)
		if t.class.isWord() {
			t.marks = marks
		}
	}
	if t.text == "" {
		t.text = join(atoms)
	}
	if t.key == 0 {
		t.key = stem
	}
	if t.key == 0 {
		t.key = xxh3.HashString(t.text)
	}
	if _, taken := l.stems[stem]; !taken && stem != 0 && (t.class.isWord() || t.class == frame) {
		l.stems[stem] = t
	}
	l.grammar = l.grammar || t.class == negation
	*l.terms.at(atoms) = t
	if t.class.isWord() {
		l.noteTelltale(atoms, weakSign)
	} else {
		l.noteTelltale(atoms, strongSign)
	}
}

// Languages borrow each other's nouns and verbs, but seldom their grammar.
const weakSign, strongSign = 1, 3

func (l *language) noteTelltale(atoms []atom, strength uint8) {
	if len(atoms) == 1 && atoms[0].shape == letters && len(atoms[0].text) > 1 {
		l.telltales[atoms[0].hash] = max(l.telltales[atoms[0].hash], strength)
	}
}

// named looks up a name used in a word list. The lists are compiled in, so a
// wrong name is a bug, and any test finds it.
func named[T any](names map[string]T, name string) T {
	value, ok := names[name]
	if !ok {
		panic(fmt.Sprintf("match: a word list uses the unknown name %q", name))
	}
	return value
}

func scan(item string) []atom { return scanInto(nil, item, false) }

func (l *language) read(item string) []atom { return l.respellInto(nil, scan(item)) }

// cuesIn returns every cue that atoms hold.
func (l *language) cuesIn(atoms []atom) (found cue) {
	for i := range atoms {
		if c, _ := l.cues.longest(atoms[i:]); c != nil {
			found |= *c
		}
	}
	return found
}

func join(atoms []atom) string {
	if len(atoms) == 1 {
		return atoms[0].text
	}
	var b strings.Builder
	for _, a := range atoms {
		b.WriteString(a.text)
	}
	return b.String()
}
