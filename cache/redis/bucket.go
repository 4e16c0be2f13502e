package redis

import (
	"strconv"
	"sync"

	"github.com/reprise-proxy/reprise/cache"
)

// prefix starts every key on a single server, and the few keys of a Cluster
// that belong to no entry.
const prefix = "{reprise:v1}:"

// A bucket holds some of the entries and their ledger; lua/ledger.lua lists its
// keys. Its value is their prefix, whose braces keep them in one slot, so that
// a script can change a bucket in one step.
type bucket string

func (b bucket) key(name string) string { return string(b) + name }

func (b bucket) entry(key cache.Key) string { return string(b) + "e:" + string(key[:]) }

func tenantQueue(tenant string) string { return "queue:" + tenant }

// ledger returns the keys that lua/ledger.lua expects, and then one more.
func (b bucket) ledger(more string) []string {
	return []string{b.key("records"), b.key("age"), b.key("expiry"), b.key("tenants"), b.key("queue"), more}
}

// A layout is the buckets among which entries are divided.
type layout []bucket

func (l layout) index(key cache.Key) int { return int(key[0]) % len(l) }

func (l layout) of(key cache.Key) bucket { return l[l.index(key)] }

// group returns the buckets that have any of the items, and the items of each.
func group[T any](l layout, items []T, key func(T) cache.Key) (buckets []bucket, groups [][]T) {
	if len(l) == 1 && len(items) > 0 {
		return l, [][]T{items}
	}
	place := map[bucket]int{}
	for _, item := range items {
		b := l.of(key(item))
		if _, seen := place[b]; !seen {
			place[b] = len(buckets)
			buckets, groups = append(buckets, b), append(groups, nil)
		}
		groups[place[b]] = append(groups[place[b]], item)
	}
	return buckets, groups
}

// unsharded is the layout of a single server. A Cluster may still hold entries
// in it, which move.go moves.
var unsharded = layout{prefix}

// sharded is the layout of a Cluster: one bucket in each run of 128 slots. Any
// change to its names is a change of the stored format.
var sharded = sync.OnceValue(func() layout {
	const slots, buckets = 16384, 128
	l := make(layout, buckets)
	for n, found := 0, 0; found < buckets; n++ {
		tag := "reprise:v2:" + strconv.Itoa(n)
		if i := crc16(tag) % slots / (slots / buckets); l[i] == "" {
			l[i] = bucket("{" + tag + "}:")
			found++
		}
	}
	return l
})

// crc16 is the checksum from which a Cluster takes a key's slot.
func crc16(text string) (crc uint16) {
	for _, c := range []byte(text) {
		crc ^= uint16(c) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return crc
}
