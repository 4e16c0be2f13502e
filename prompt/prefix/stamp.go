package prefix

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stamp says whether a text is nothing but a clock or an id. Such text changes
// from request to request, which is known from its form without learning.
type stamp uint8

const (
	noStamp   stamp = iota
	bareClock       // "Date: 2027-01-02", which could also date a letter or a log entry
	clock           // "Today is 2027-01-02"
	identity        // "Request ID: 7f3a"
)

const (
	maxStampBytes     = 300
	maxStampWordBytes = 24
)

var dateOrTime = regexp.MustCompile(`\d[:：]\d\d|\d[-/.]\d\d?[-/.]\d|\b20\d\d\b|\d{10}|\d[時时시]`)

// stampOf accepts only text whose every word belongs to a stamp, so a rule
// that merely holds a date is never taken for one.
func stampOf(text string) stamp {
	if len(text) > maxStampBytes || !hasDigit(text) {
		return noStamp
	}
	var found class
	valued := false
	for field := range strings.FieldsFuncSeq(text, separatesFields) {
		if isValue(field) {
			valued = true
		} else if c, ok := stampClasses(strings.ToLower(field)); ok {
			found |= c
		} else if !valued || !isZoneName(field) {
			return noStamp
		}
	}
	switch {
	case found.has(stampID) && labelOf(text) == "id":
		return noStamp // of whatever stands beside it
	case found.has(stampID):
		return identity
	case !dateOrTime.MatchString(text):
		return noStamp
	case found.has(stampNow):
		return clock
	}
	return bareClock
}

func separatesFields(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(":=|,;<>()[]：（）、。", r)
}

func hasDigit(text string) bool {
	for i := range len(text) {
		if text[i]-'0' <= 9 {
			return true
		}
	}
	return false
}

func isValue(field string) bool {
	return hasDigit(field) && !strings.ContainsFunc(field, func(r rune) bool { return r >= utf8.RuneSelf })
}

var zoneName = regexp.MustCompile(`^([A-Z]{1,4}T|WITA?|WIB|[A-Z][a-z]+(/[A-Z]\w+)+)\W*$`)

func isZoneName(field string) bool { return zoneName.MatchString(field) }

// stampClasses reads a field as a row of listed words, since Japanese and
// Chinese put no spaces between them.
func stampClasses(field string) (found class, ok bool) {
	for run := range strings.FieldsFuncSeq(field, func(r rune) bool { return !unicode.IsLetter(r) }) {
		for run != "" {
			n := min(len(run), maxStampWordBytes)
			for ; n > 0 && words().stamp[run[:n]] == 0; n-- {
				if run[0] < wideByte && !strings.ContainsFunc(run[:n], func(r rune) bool { return r >= 0x800 }) {
					return camelID(run)
				}
			}
			if n == 0 {
				return 0, false
			}
			found |= words().stamp[run[:n]]
			run = run[n:]
		}
	}
	return found, true
}

// camelID reads "requestid".
func camelID(word string) (class, bool) {
	owner, ok := strings.CutSuffix(word, "id")
	return stampID, ok && len(owner) > 2 && words().stamp[owner] != 0
}
