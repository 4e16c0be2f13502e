package prefix

import (
	"hash/maphash"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// tableSize is the most entries in one generation of a table.
const tableSize = 1 << 15

// table is a map of bounded size that forgets what has gone unused longest.
// The caller locks it.
type table[V any] struct{ young, old map[uint64]V }

func (t *table[V]) get(key uint64) (V, bool) {
	value, ok := t.young[key]
	if !ok {
		if value, ok = t.old[key]; ok {
			t.put(key, value)
		}
	}
	return value, ok
}

func (t *table[V]) put(key uint64, value V) {
	if t.young == nil || len(t.young) >= tableSize {
		t.young, t.old = map[uint64]V{}, t.young
	}
	t.young[key] = value
}

// Keys are hashes under a secret seed, so no prompt is kept and no tenant can
// aim at another's entries.
// Text goes through xxh3, which reads a long prompt several times faster.
var seed, textSeed = maphash.MakeSeed(), rand.Uint64()

func hashText(text string) uint64 { return xxh3.HashStringSeed(text, textSeed) }

func hashBytes(text []byte) uint64 { return xxh3.HashSeed(text, textSeed) }

// chain hashes a sequence, one element at a time.
func chain(before, next uint64) uint64 { return maphash.Comparable(seed, [2]uint64{before, next}) }

// hashSet holds the hashes of one text's blocks.
type hashSet [2 * maxBlocks]uint64

// add returns hash, changed where need be to tell equal blocks apart.
func (s *hashSet) add(hash uint64) uint64 {
	for at := hash; ; at++ {
		switch slot := &s[at%uint64(len(s))]; *slot {
		case 0:
			*slot = hash
			return hash
		case hash:
			hash++
		}
	}
}
