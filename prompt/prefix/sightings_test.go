package prefix

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSightingsAreBoundedAndKeepWhatRecurs(t *testing.T) {
	var s sightings
	s.set(0, sighting{count: 1})
	for key := uint64(1); key < 3*tableSize; key++ {
		if s.set(key, sighting{}); key%1000 == 0 {
			seen, _ := s.get(0)
			require.EqualValues(t, 1, seen.count)
			s.set(0, seen)
		}
	}
	require.LessOrEqual(t, len(s.recent)+len(s.older), tableSize)
}
