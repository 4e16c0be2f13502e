// Package duration reads lengths of time as people type them.
package duration

import (
	"regexp"
	"strconv"
	"time"
)

var (
	longUnit = regexp.MustCompile(`[\d.]+[dw]`)
	hoursIn  = map[byte]float64{'d': 24, 'w': 7 * 24}
)

// Parse is time.ParseDuration with days and weeks too, as in "7d" or "1w12h".
// A day is 24 hours.
func Parse(text string) (time.Duration, error) {
	return time.ParseDuration(longUnit.ReplaceAllStringFunc(text, func(term string) string {
		last := len(term) - 1
		n, err := strconv.ParseFloat(term[:last], 64)
		if err != nil {
			return term
		}
		return strconv.FormatFloat(n*hoursIn[term[last]], 'f', -1, 64) + "h"
	}))
}
