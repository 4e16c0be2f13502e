package volatile

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/prompt/words"
)

const (
	month = `(?:january|february|march|april|may|june|july|august|september|october|november|december|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|` +
		`januari|februari|maret|mei|juni|juli|agustus|oktober|desember|januar|februar|märz|mai|dezember|` +
		`enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre|` +
		`janvier|février|mars|avril|juin|juillet|août|septembre|octobre|novembre|décembre)`
	weekday = `\b(?:monday|tuesday|wednesday|thursday|friday|saturday|sunday|senin|selasa|rabu|kamis|jumat|sabtu|` +
		`montag|dienstag|mittwoch|donnerstag|freitag|samstag|sonntag|lunes|martes|miércoles|jueves|viernes|sábado|domingo|` +
		`lundi|mardi|mercredi|jeudi|vendredi|samedi|dimanche)\b|[月火水木金土日]曜日?|星期[一二三四五六日天]|[월화수목금토일]요일`
	day       = `\d\d?(?:st|nd|rd|th)?`
	meridiem  = `[\s\x{a0}\x{202f}]?[ap](?:\.m\.|m\b)`
	timeOfDay = `\d\d?[:：]\d\d(?::\d\d(?:[.,]\d+)?)?(?:` + meridiem + `)?|\d\d?(?:\.\d\d)?` + meridiem +
		`|(?:午前|午後|上午|下午|오전 |오후 )?\d\d?(?:時\d\d?分|[时点]\d\d?分?|시 ?\d\d?분)(?:\d\d?秒)?`
	date = `\d{4}[-/.]\d\d?[-/.]\d\d?(?:T\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)` +
		`|` + day + `\.?(?: of| de)?[ -]` + month + `\b(?:,?(?: de)?[ -]\d{4})?|\b` + month + `\.? +` + day + `\b(?:,? \d{4})?|\b` + month + ` \d{4}` +
		`|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]`

	unixTime = `[12]\d{9}(?:\d{3}|\.\d+)?\b`

	// moment is a date, a time or a weekday that can be told in any text.
	moment = date + `|` + timeOfDay + `|` + weekday
	// announced holds forms that are one only where a clock is announced.
	announced = unixTime + `|\d{8}T\d{6}|(?:pukul|jam) \d\d?[.:]\d\d(?:[.:]\d\d)?|\d\d?\.\d\d (?:wib|wita?|uhr)|\d\d?h\d\d|(?:午前|午後)?\d\d?時`
	// fragment holds forms that are part of a clock only beside one of those.
	fragment = `\d\d?\.\d\d(?:\.\d\d)?\b|(?:19|20)\d\d\b|` + month + `\b|` +
		`(?:mon|tues?|wed|thu|thurs?|fri|sat|sun|minggu)\b|[(（][月火水木金土日][)）]|in the (?:morning|afternoon|evening)|at night`
)

var (
	nextDate   = regexp.MustCompile(`(?i)^(?:` + date + `)`)
	nextMoment = regexp.MustCompile(`(?i)^(?:` + moment + `|20[2-9]\d\b)`)
	nextValue  = regexp.MustCompile(`(?i)^(?:` + moment + `|` + announced + `|` + fragment + `)`)
	wholeValue = regexp.MustCompile(`(?i)^(?:` + moment + `|` + announced + `)`)
	zone       = regexp.MustCompile(`^(?:[A-Z]{1,4}T|[A-Z][a-z]+(?:/[A-Z]\w+)+)\b`)
)

// longestValue is the most bytes that a date or a time takes.
const longestValue = 48

// moments yields each date, time, weekday and year in a text, with the text
// after it. The pattern is slow, so it is tried only where one can start, and
// only near the ends of a long text.
func moments(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		text := ends(text)
		tokens, from := words.Split(text), 0
		for i, t := range tokens {
			rest := words.Head(text[t.Start:], longestValue)
			if t.Start < from || !mayStartMoment(tokens[i:], rest) {
				continue
			}
			if moment := nextMoment.FindString(rest); moment != "" {
				if from = t.Start + len(moment); !yield(moment, text[from:]) {
					return
				}
			}
		}
	}
}

// mayStartMoment looks at the first tokens of a text, and passes over plain figures.
func mayStartMoment(tokens []words.Token, text string) bool {
	t, next := tokens[0], tokens[min(1, len(tokens)-1)]
	switch t.Shape {
	case words.Mark:
		return false
	case words.Number:
		isYear := len(t.Text) == 4 && strings.HasPrefix(t.Text, "20")
		goesOn := next.Shape == words.Word && strings.Contains(month+" st nd rd th of de am pm", next.Text) || next.Shape == words.Character || next.Shape == words.Mark && strings.Contains("-/.：", next.Text)
		return isYear || goesOn || strings.Contains(t.Text, ":") || strings.Count(t.Text, ".") == 2
	case words.Character:
		return next.Shape == words.Number || strings.ContainsAny(words.Head(text, 6), "曜期요午오")
	}
	return len(t.Text) > 2 && (next.Shape == words.Number && strings.Contains(month, t.Text) || t.Capital && strings.Contains(month+weekday, t.Text) || strings.HasSuffix(t.Text, "day"))
}

func ends(text string) string {
	const endBytes = 3 << 10
	if len(text) <= 2*endBytes {
		return text
	}
	return text[:endBytes] + "\n" + text[len(text)-endBytes:]
}

// holdsDate reports whether one of the moments in a text is a date. Among very many, one may be.
func holdsDate(text string) bool {
	const mostRead = 32
	read := 0
	for moment := range moments(text) {
		if read++; read > mostRead || nextDate.MatchString(moment) {
			return true
		}
	}
	return false
}

// clause is what has been read of one clause.
type clause struct {
	start int
	// foreign is set by a word that is no part of a clock, as in "the offer ends today".
	foreign bool
	// mayName is set where the name of a place may follow.
	mayName bool
	// afterPerson is set where a name or a number may follow: "speaking with April".
	afterPerson bool
	// reported is set where the words describe or quote something else, as after
	// "Membership start," and "The member wrote:".
	reported bool
	cues     words.Kinds
	values   []Value
}

// findClocks returns the dates and times that a text gives as the present.
// Every word of the clause before such a value belongs to a clock, so the dates
// of orders, offers and opening hours are never taken for one.
func findClocks(text string, tokens []words.Token) []Value {
	var sure, labelled []Value
	var c clause
	end := func() {
		switch {
		case !slices.ContainsFunc(c.values, func(v Value) bool { return wholeValue.MatchString(v.Text) }):
		case c.reported:
		case c.cues.Has(now | scene):
			sure = append(sure, c.values...)
		case c.standsAlone(text):
			sure = append(sure, unannounced(c.values)...)
		case c.cues.Has(label) && c.standsApart(text, sure, labelled):
			labelled = append(labelled, unannounced(c.values)...)
		}
		c = clause{start: -1}
	}
	from := 0
	for i, t := range tokens {
		if t.Start < from {
			continue
		}
		if c.start < 0 {
			c.start = t.Start
		}
		if value := c.valueAt(text, t); value != "" {
			from = t.Start + len(value)
			c.values = append(c.values, Value{Kind: Clock, Text: value, start: t.Start, end: from})
		} else if name := c.zoneAt(text, t); name != "" {
			from = t.Start + len(name)
		} else if c.endsAt(text, tokens, i) {
			// A field after a comma belongs to what stands before it.
			isField := c.foreign && t.Text == "," && i+2 < len(tokens) && !tokens[i+1].Is(scene) && tokens[i+2].Text == ":" && !strings.ContainsAny(text[c.start:t.Start], `:="`)
			end()
			c.reported = isField
		} else {
			c.reported = c.reported || t.Is(quotes)
			c.read(t)
		}
	}
	end()
	// Many values under a plain "Date:" are those of a log, or of records.
	const mostLabelled = 4
	if len(labelled) > mostLabelled || len(sure) > 0 && !adjoin(text, sure, labelled) {
		return sure
	}
	return append(sure, labelled...)
}

func unannounced(values []Value) []Value {
	for i := range values {
		values[i].unannounced = true
	}
	return values
}

func (c *clause) valueAt(text string, t words.Token) string {
	const mostValues = 8 // any more are a row of figures
	if len(c.values) > mostValues {
		c.foreign, c.values = true, nil
	}
	if c.foreign || c.afterPerson || t.Shape == words.Mark && t.Text != "(" && t.Text != "（" {
		return ""
	}
	value := nextValue.FindString(words.Head(text[t.Start:], longestValue))
	// "April" is a name unless a date goes on after it, as in "Mon Apr 5".
	const nextField = len(", Apr  5")
	if after := words.Head(text[t.Start+len(value):], nextField); value != "" && len(value) == t.End-t.Start && t.Shape == words.Word &&
		!wholeValue.MatchString(value) && !strings.ContainsAny(after, "0123456789") {
		return ""
	}
	return value
}

func (c *clause) zoneAt(text string, t words.Token) string {
	if c.foreign || !t.Capital || t.Kinds != 0 {
		return ""
	}
	return zone.FindString(text[t.Start:])
}

// endsAt reports whether token i starts a new clause.
func (c *clause) endsAt(text string, tokens []words.Token, i int) bool {
	switch t := tokens[i]; {
	case t.Text == "\n": // a label may stand on a line of its own
		return c.foreign || len(c.values) > 0 || !c.cues.Has(now|scene|label)
	case t.Text == ".":
		return t.End == len(text) || text[t.End] <= ' '
	case t.EndsSentence() || t.Shape == words.Mark && strings.Contains("|;{}", t.Text):
		return true
	case t.Text == "to" || t.Text == "until": // "today: 9:00 to 17:00" gives hours
		if len(c.values) > 0 && i+1 < len(tokens) && tokens[i+1].Shape == words.Number {
			*c = clause{foreign: true}
		}
	case t.Is(joint) || t.Shape == words.Mark && strings.Contains(",、，(（[<—–", t.Text):
		// "The deadline is today, 5 March" goes on; "…, and today is 5 March" starts anew.
		next := tokens[i+1 : min(i+4, len(tokens))]
		return c.foreign && slices.ContainsFunc(next, func(t words.Token) bool { return t.Is(now | scene | label) })
	}
	return false
}

func (c *clause) read(t words.Token) {
	switch {
	case t.Is(scene) && len(c.values) == 0:
		c.foreign, c.cues = false, scene
	case c.foreign:
	case t.Is(now | scene | label):
		c.cues |= t.Kinds
	case t.Is(glue|person|joint) || t.Shape == words.Mark:
	case c.cues.Has(now|scene|label) && t.Capital && c.mayName: // "the time in London"
	default:
		c.foreign = true
	}
	c.mayName = t.Text == "in" || t.Text == "di" || t.Text == "(" && len(c.values) == 0 || c.mayName && t.Capital
	c.afterPerson = t.Is(person) || c.afterPerson && !t.Is(now|scene|label) && t.Text != "on" && t.Text != "at"
}

// standsAlone reports whether values that nothing announces open the text, or
// are its last line.
func (c *clause) standsAlone(text string) bool {
	const longestZone = 12
	before := text[:c.values[0].start]
	if c.foreign {
		return before == "["
	}
	before = strings.TrimRight(before, " \t[(<*#-")
	above := strings.TrimSpace(before)
	after := strings.TrimSpace(text[c.values[len(c.values)-1].end:])
	// After "…signed up on" or "Joined:", it completes the line above.
	last, _ := utf8.DecodeLastRuneInString(above)
	isComplete := strings.ContainsRune(".!?。>", last) || last != ':' && strings.HasSuffix(before, "\n\n")
	return above == "" || strings.HasSuffix(before, "\n") && isComplete && len(after) <= longestZone
}

// standsApart reports whether a plain "Date:" starts a text, a paragraph or a
// sentence, or follows a clock. After other fields it is a record's.
func (c *clause) standsApart(text string, sure, labelled []Value) bool {
	const longestZone = 6
	before := strings.TrimRight(text[:c.start], " \t")
	above := strings.TrimSpace(before)
	follows := func(clocks []Value) bool {
		return len(clocks) > 0 && len(above)-clocks[len(clocks)-1].end <= longestZone
	}
	return above == "" || strings.HasSuffix(before, "\n\n") || strings.HasSuffix(above, ".") || strings.HasSuffix(above, "。") || follows(sure) || follows(labelled)
}

// adjoin reports whether labelled values stand within a line of sure ones, as
// "Time: 09:41" does under "Today is Monday".
func adjoin(text string, sure, labelled []Value) bool {
	if len(labelled) == 0 {
		return true
	}
	from := min(sure[0].start, labelled[0].start)
	to := max(sure[len(sure)-1].end, labelled[len(labelled)-1].end)
	return strings.Count(text[from:to], "\n") <= len(labelled)
}
