package passages

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// element is an XML element, read as loosely as templates write them.
type element struct {
	name, attributes string
	start, end       int
	from, to         int // its content
}

// findElements looks for <document> and its like at the start of a line, or
// after a colon or another tag. In mid-sentence it is only mentioned.
func findElements(text string) Region {
	const mostTried = 8
	for at, tried := 0, 0; tried < mostTried; at++ {
		next := strings.IndexByte(text[at:], '<')
		if next < 0 {
			break
		}
		at += next
		if before := strings.TrimRight(text[:at], " \t"); before != "" && !strings.ContainsAny(before[len(before)-1:], "\n>:.") {
			continue
		}
		if !isOnly(strings.Map(withoutDigits, tagName(text[at+1:])), retrieved, qualifier) {
			continue
		}
		tried++
		if e, ok := readElement(text, at, len(text)); ok {
			if region := regionOf(text, e); len(region.Passages) > 0 {
				return region
			}
		}
	}
	return Region{}
}

// regionOf reads a row of elements. One that stands alone, as <context> or
// <documents> does, holds a row of them, or paragraphs.
func regionOf(text string, first element) Region {
	row := rowFrom(text, first, len(text))
	if len(row) == 1 && (first.attributes == "" || strings.HasSuffix(first.name, "s") || first.name == "context") {
		child, ok := readElement(text, skipSpace(text, first.from), first.to)
		if ok {
			row = rowFrom(text, child, first.to)
		}
		if !ok || len(row) == 1 && skipSpace(text, child.end) < first.to {
			return divide(text, linesOf(text, first.from, first.to), true)
		}
	}
	region := Region{Start: row[0].start, End: row[len(row)-1].end, Passages: make([]Passage, len(row))}
	for i, e := range row {
		region.Passages[i] = e.passage(text, len(row))
	}
	return region
}

// rowFrom returns an element and those of its name that follow it directly.
func rowFrom(text string, first element, limit int) []element {
	row := []element{first}
	for {
		e, ok := readElement(text, skipSpace(text, row[len(row)-1].end), limit)
		if !ok || e.name != first.name && strings.Map(withoutDigits, e.name) != strings.Map(withoutDigits, first.name) {
			return row
		}
		row = append(row, e)
	}
}

func readElement(text string, at, limit int) (element, bool) {
	if at >= limit || text[at] != '<' {
		return element{}, false
	}
	e := element{name: tagName(text[at+1 : limit]), start: at}
	attributes, content, ok := strings.Cut(text[at+1+len(e.name):limit], ">")
	closing := "</" + e.name + ">"
	length := strings.Index(content, closing)
	if e.name == "" || !ok || length < 0 {
		return element{}, false
	}
	e.attributes, e.from = strings.TrimSpace(attributes), limit-len(content)
	e.to = e.from + length
	e.end = e.to + len(closing)
	return e, true
}

func tagName(text string) string {
	text = text[:min(len(text), labelBytes)]
	return text[:max(strings.IndexAny(text, " \t\r\n>/<"), 0)]
}

func withoutDigits(r rune) rune {
	if '0' <= r && r <= '9' || r == '-' {
		return ' '
	}
	return r
}

func skipSpace(text string, at int) int {
	return len(text) - len(strings.TrimLeft(text[at:], " \t\r\n"))
}

var numberChild = regexp.MustCompile(`^<(?:source_|document_|doc_)?(?:id|index)>(\d{1,4})</(?:source_|document_|doc_)?(?:id|index)>\s*`)

// passage leaves out what changes with the element's place in the list: its
// number, as in <source id="2">, <doc2> or <source_id>2</source_id>, and its score.
// A number above the count of elements is no place, but the document's own.
func (e element) passage(text string, count int) Passage {
	p := Passage{Body: strings.TrimSpace(text[e.from:e.to])}
	digits := e.name[len(strings.TrimRight(e.name, "0123456789")):]
	for attribute := range strings.FieldsSeq(e.attributes) {
		name, value, _ := strings.Cut(attribute, "=")
		value = strings.Trim(value, `"'`)
		isNumber := value != "" && strings.Trim(value, "0123456789.") == ""
		switch {
		case isNumber && len(value) <= 4 && (name == "id" || name == "index" || name == "idx" || name == "n" || name == "number" || name == "rank"):
			digits = cmp.Or(digits, value)
		case isNumber && (name == "score" || name == "relevance" || name == "similarity" || name == "distance"):
		default:
			p.Heading += attribute + " "
		}
	}
	if digits == "" && strings.HasPrefix(p.Body, "<") {
		if child := numberChild.FindStringSubmatch(p.Body); child != nil {
			digits, p.Body = child[1], p.Body[len(child[0]):]
		}
	}
	if number, err := strconv.Atoi(digits); err == nil {
		if p.Number = number + 1; number > count {
			p.Heading += digits
		}
	}
	return p
}
