package prefix

import (
	"hash/maphash"

	"github.com/reprise-proxy/reprise/internal/bounded"
)

// tableSize is the most entries in each of a planner's tables.
const tableSize = 1 << 16

func newTable[V any]() bounded.Table[uint64, V] { return bounded.New[uint64, V](tableSize) }

// The tables' keys are hashes under a secret seed, so no prompt is kept and no
// tenant can aim at another's entries.
var seed = maphash.MakeSeed()

func hashText(text string) uint64 { return maphash.String(seed, text) }

func hashBytes(text []byte) uint64 { return maphash.Bytes(seed, text) }

// chain hashes a sequence, one element at a time.
func chain(before, next uint64) uint64 { return maphash.Comparable(seed, [2]uint64{before, next}) }
