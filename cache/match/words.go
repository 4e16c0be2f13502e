package match

import (
	_ "embed"
	"iter"
	"strconv"
	"strings"
	"sync"
)

var (
	//go:embed words/phrases.txt
	phrasesFile string
	//go:embed words/grammar.txt
	grammarFile string
)

// listLine is a line of a word file: "kind language: item, item".
type listLine struct {
	kind, language string
	items          []string
}

func listLines(file string) iter.Seq[listLine] {
	return func(yield func(listLine) bool) {
		for line := range strings.Lines(file) {
			name, items, found := strings.Cut(strings.TrimSpace(line), ": ")
			kind, language, _ := strings.Cut(name, " ")
			if found && line[0] != '#' && !yield(listLine{kind, language, strings.Split(items, ", ")}) {
				return
			}
		}
	}
}

// cue is a set of the kinds of phrase that words/phrases.txt describes.
type cue uint16

const (
	courtesy cue = 1 << iota
	please
	mention
	source
	goal
	verdict
	refusal
	lack
	negation
	boilerplate
)

type phrase struct {
	atoms []atom
	kind  cue
}

// phrases holds the set phrases by their first atom.
var phrases = sync.OnceValue(func() map[string][]phrase {
	kinds := map[string]cue{
		"courtesy": courtesy, "please": please, "mention": mention, "from": source, "to": goal,
		"verdict": verdict, "refusal": refusal, "lack": lack, "not": negation, "boilerplate": boilerplate,
	}
	byFirst := map[string][]phrase{}
	for line := range listLines(phrasesFile) {
		for _, item := range line.items {
			atoms := scan(item, false)
			byFirst[atoms[0].text] = append(byFirst[atoms[0].text], phrase{atoms, kinds[line.kind]})
		}
	}
	return byFirst
})

// numbers holds the figures of the number words.
var numbers = sync.OnceValue(func() map[string]string {
	figures := map[string]string{}
	for line := range listLines(phrasesFile) {
		for i, word := range line.items {
			if line.kind == "numbers" {
				figures[word] = strconv.Itoa(2 + i)
			}
		}
	}
	return figures
})

// phrasesAt yields the kind and the length of each phrase that starts atoms.
func phrasesAt(atoms []atom) iter.Seq2[cue, int] {
	return func(yield func(cue, int) bool) {
		if len(atoms) == 0 {
			return
		}
		for _, p := range phrases()[atoms[0].text] {
			n := 0
			for n < len(p.atoms) && n < len(atoms) && p.atoms[n].text == atoms[n].text {
				n++
			}
			if n == len(p.atoms) && !yield(p.kind, n) {
				return
			}
		}
	}
}

// cuesIn returns the kinds of all phrases in atoms.
func cuesIn(atoms []atom) (found cue) {
	for i := range atoms {
		for kind := range phrasesAt(atoms[i:]) {
			found |= kind
		}
	}
	return found
}
