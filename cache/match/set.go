package match

import (
	"math"
	"slices"
)

// set is a sorted list of hashes.
type set []uint32

// newSet reorders hashes, and keeps no hold on them.
func newSet(hashes []uint32) set {
	slices.Sort(hashes)
	return append(set(nil), slices.Compact(hashes)...)
}

func (s set) has(key uint32) bool {
	_, found := slices.BinarySearch(s, key)
	return found
}

func (s set) shared(other set) (n int) {
	for i, j := 0, 0; i < len(s) && j < len(other); {
		a, b := s[i], other[j]
		if a == b {
			n++
		}
		if a <= b {
			i++
		}
		if b <= a {
			j++
		}
	}
	return n
}

func (s set) cosine(other set) float64 {
	return float64(s.shared(other)) / math.Sqrt(float64(max(len(s)*len(other), 1)))
}

// conflicts reports whether each set holds something that the other lacks.
func (s set) conflicts(other set) bool { return s.shared(other) < min(len(s), len(other)) }
