package responsestore

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// Under schema 2 a row could stand for a series of ids, counted in its column
// ids. Each but the first is the row's own id, seriesMark, and in hex: a byte for
// the seconds since the first, three for its number, and four of a checksum. No
// other id holds the mark.
const seriesMark = "x"

// seriesOf returns the id of the row that stands for an id.
func seriesOf(id string) string {
	series, _, _ := strings.Cut(id, seriesMark)
	return series
}

// delayInSeries returns how long after the first of its series an id was given
// out, or false if it never was.
func delayInSeries(id, contentID string) (time.Duration, bool) {
	series, tail, found := strings.Cut(id, seriesMark)
	if !found {
		return 0, true
	}
	position, _ := hex.DecodeString(tail) // what is not hex fails the checksum
	if len(position) < 4 {
		return 0, false
	}
	sum := sha256.Sum256(slices.Concat([]byte(series+contentID), position[:4]))
	return time.Duration(position[0]) * time.Second, tail == hex.EncodeToString(slices.Concat(position[:4], sum[:4]))
}
