package match

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// class is the part that a term plays in a question.
type class uint8

const (
	content  class = iota // any word that no list holds
	detail                // a date, unit, currency or colour
	common                // an everyday word that names no topic
	vague                 // one that seldom narrows a question either: "make", "people"
	literal               // a number, identifier, symbol or quotation
	light                 // a word that rewording adds and drops: "is", "some", "just"
	frame                 // one that is light only where it introduces the question: "help me"
	filler                // a word that never counts: "the", "please"
	courtesy              // thanks, at either edge of a clause
	opener                // a greeting, "ok" or "so", at the start of a clause
	request               // "could you tell me": before a question word or at the end it never counts
	link                  // a preposition or particle
	negation
	asking    // a question word
	tense     // "was", "will"
	modal     // "can", "must"
	person    // "I", "your"
	condition // "if", "while"
	boundary  // the end of a clause
)

var classNames = map[string]class{
	"word": content, "detail": detail, "common": common, "vague": vague, "number": literal, "light": light, "frame": frame, "filler": filler,
	"courtesy": courtesy, "opener": opener, "request": request, "link": link, "not": negation, "ask": asking, "tense": tense, "modal": modal,
	"person": person, "condition": condition,
}

// isWord reports whether terms of this class carry meaning of their own.
func (c class) isWord() bool { return c <= vague }

// sense is a set of grammatical meanings.
type sense uint32

const (
	askWhy sense = 1 << iota
	askWhen
	askWhere
	askWho
	askHow
	askAmount
	askDuration
	askWhat
	askWhether
	past
	future
	can
	should
	must
	speaker
	patient // "me" after a verb
	hearer
	mine
	yours
	from
	to
	by
	with
	at
	about
	purpose
	subject
	object
	and
	article
	possession

	asks    = askWhy | askWhen | askWhere | askWho | askHow | askAmount | askDuration
	tenses  = past | future
	modals  = can | should | must
	persons = speaker | hearer | mine | yours
)

var senseNames = map[string]sense{
	"why": askWhy, "when": askWhen, "where": askWhere, "who": askWho, "how": askHow, "amount": askAmount,
	"duration": askDuration, "what": askWhat, "whether": askWhether, "past": past, "future": future, "can": can, "should": should, "must": must,
	"speaker": speaker, "patient": patient, "hearer": hearer, "mine": mine, "yours": yours, "from": from, "to": to, "by": by, "with": with,
	"means": with | at, "at": at, "about": about, "for": purpose, "subject": subject, "object": object, "and": and, "article": article, "possession": possession, "of": 0,
}

// term is a word or phrase, with what is known about it.
type term struct {
	text  string // standard spelling
	key   uint64 // equal for inflections and synonyms
	sense sense  // of a grammatical term, its meaning; of a word or literal, the link that governs it
	class class
	shade shade
	marks marks
}

// counts reports whether t is part of what a question is about.
func (t term) counts() bool { return t.class <= literal }

// isSpecific reports whether t could name a topic.
func (t term) isSpecific() bool { return t.counts() && t.class != common && t.class != vague }

// listedTerm makes the term for a line of a word list, such as "ask why" or "number 2".
func listedTerm(c class, value string) term {
	switch {
	case value == "":
		return term{class: c}
	case c <= literal:
		return term{class: c, text: value, key: xxh3.HashString(value)}
	default:
		return term{class: c, sense: named(senseNames, value)}
	}
}

// termsInto groups atoms into terms, classifies them, and overwrites buffer with them.
func (l *language) termsInto(buffer []term, atoms []atom) []term {
	terms := buffer[:0]
	shouting := isShouting(atoms)
	for i := 0; i < len(atoms); {
		last := term{class: boundary}
		if len(terms) > 0 {
			last = terms[len(terms)-1]
		}
		t, length := l.listed(atoms, i, last)
		if length == 0 {
			t, length = l.unlisted(atoms, i, last)
		}
		if a := atoms[i]; a.shape == letters && length == 1 && a.raw != a.text && !shouting {
			t = capitalised(t, a, last)
			t.marks |= caseMarks(a.raw)
		}
		i += length
		if i < len(atoms) && atoms[i-1].shape == han && atoms[i].shape == hiragana {
			t.marks |= voice(atoms[i:])
		}
		terms = append(terms, t)
	}
	return terms
}

// voice reads the kana after a kanji for a change in who does what.
func voice(ending []atom) marks {
	switch first := ending[0].text; {
	case strings.Contains("えけげせべめれ", first): // another verb: 行く, 行ける; 上がる, 上げる
		return markPassive
	case len(ending) == 1 || !strings.Contains("かがたなばまらわ", first):
		return 0
	case ending[1].text == "せ": // 飲む, 飲ませる
		return markCausative
	case ending[1].text == "れ": // 聞く, 聞かれる
		return markPassive
	default:
		return 0
	}
}

// listed returns the listed term at atoms[i], if it can stand there.
func (l *language) listed(atoms []atom, i int, last term) (term, int) {
	t, length := l.terms.longest(atoms[i:])
	if length == 0 || atoms[i].shape == code {
		return term{}, 0
	}
	closes := i+length == len(atoms) || atoms[i+length].shape == stop
	switch a := atoms[i]; {
	case a.shape == hiragana && length == 1:
		// A lone kana is a particle only after a word; elsewhere it starts one.
		if t.class == filler && !closes || t.class != light && (last.class == boundary || last.class == link && t.class != filler) {
			return term{}, 0
		}
	case a.shape == han && length == 1 && l.postfix && t.class != negation && last.class != literal:
		// A listed kanji is as often half of another word: 日 and 日本.
		if !closes && atoms[i+1].shape == han && t.class != literal {
			return term{}, 0
		}
	case a.text == "a" && t.class == filler && (closes || last.class == literal || atoms[i+1].shape == symbol):
		return term{}, 0 // vitamin a, a + b
	}
	return *t, length
}

func (l *language) unlisted(atoms []atom, i int, last term) (term, int) {
	a := atoms[i]
	t, length := term{text: a.text, key: a.hash}, 1
	switch a.shape {
	case stop:
		t.class = boundary
	case figures, code, symbol:
		t.class = literal
	case letters:
		return l.inflected(a), 1
	case han:
		// Most Japanese words in kanji have two.
		if l.postfix && l.continues(atoms, i+1, han, term{}) {
			length = 2
		}
	case hiragana:
		for l.continues(atoms, i+length, hiragana, term{}) {
			length++
		}
		// What follows a kanji or an auxiliary is an ending, not a word.
		if length <= 2 && last.class != boundary && last.class != link && last.class != courtesy && last.class != tense {
			t.class = light
		}
	}
	if length > 1 {
		t.text = join(atoms[i : i+length])
		t.key = xxh3.HashString(t.text)
	}
	return t, length
}

// continues reports whether atoms[i] has the given shape and starts no listed phrase.
func (l *language) continues(atoms []atom, i int, s shape, last term) bool {
	if i >= len(atoms) || atoms[i].shape != s {
		return false
	}
	_, length := l.listed(atoms, i, last)
	return length == 0 || s == han && length == 1
}

func (l *language) inflected(a atom) term {
	if len(a.text) == 1 {
		return term{text: a.text, key: a.hash, class: literal}
	}
	root, found := l.stem(a.text)
	t := term{key: a.hash}
	if len(root) != len(a.text) {
		t.key = xxh3.HashString(root)
	}
	if listed, ok := l.stems[t.key]; ok {
		t = listed
	}
	t.text, t.marks = a.text, found
	return t
}

// capitalised revises a term that is written with capitals.
func capitalised(t term, a atom, last term) term {
	short := utf8.RuneCountInString(a.raw) <= 3
	switch {
	case last.class == literal && short && len(a.raw) > 1 && !isUpper(a.raw) && strings.ContainsAny(a.raw[:1], "mMgGkKT"):
		return term{text: a.raw, key: xxh3.HashString(a.raw), class: literal} // 5 Mb is not 5 MB
	case last.class == boundary || last.class == courtesy || last.class == opener:
	case a.raw == "I":
		t.marks |= last.marks & markName
	case t.class.isWord() && len(a.raw) == 2 && !isUpper(a.raw):
		return term{text: a.raw, key: xxh3.HashString(a.raw), marks: markName} // Co is not CO
	case t.class.isWord():
		t.marks |= markName
		if t.class != detail {
			t.class = content
		}
	case t.class == negation || t.class == literal:
	case len(a.raw) == 1:
		return term{text: a.text, key: a.hash, class: literal} // plan A
	case short && isUpper(a.raw) && t.class != courtesy && t.class != opener:
		return term{text: a.raw, key: a.hash, marks: markName} // US, IT, WHO
	default:
		t.marks |= markName
	}
	return t
}

func isUpper(word string) bool {
	return strings.ContainsFunc(word, unicode.IsUpper) && !strings.ContainsFunc(word, unicode.IsLower)
}

// isShouting reports whether a text is all in capitals, which then mark nothing.
func isShouting(atoms []atom) bool {
	words := 0
	for _, a := range atoms {
		if a.shape == letters {
			if !isUpper(a.raw) {
				return false
			}
			words++
		}
	}
	return words > 2
}
