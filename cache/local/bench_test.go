package local

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
)

func BenchmarkStore(b *testing.B) {
	entries := make([]*cache.Entry, 100_000)
	for i := range entries {
		entries[i] = Entry(fmt.Sprint(i), Sized(1500))
	}
	dir, ctx := b.TempDir(), b.Context()
	s := open(b, dir, cache.StoreOptions{})
	Put(b, s, entries...)
	measure := func(name string, call func(i int) error) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if err := call(i); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	get := func(key cache.Key) error { _, err := s.Get(ctx, key); return err }
	scan := func(sel cache.Selector, limit int) error { _, _, err := s.Scan(ctx, sel, "", limit); return err }
	measure("GetHot", func(int) error { return get(entries[0].Key) })
	measure("GetAbsent", func(int) error { return get(cache.Key{}) })
	measure("GetCold", func(i int) error { return get(entries[i*7919%len(entries)].Key) })
	measure("ScanPage", func(int) error { return scan(cache.Selector{}, 50) })
	measure("ScanNoMatch", func(int) error { return scan(cache.Selector{Tag: "none"}, 50) })
	measure("ScanAll", func(int) error { return scan(cache.Selector{}, len(entries)) })
	measure("ScanPageAmidPuts", func(i int) error {
		for j := range 16 { // out of order, as concurrent misses store
			e := Entry(fmt.Sprint("amid", i, j))
			e.Created = Start.Add(time.Duration(16*i + j*7%16))
			Put(b, s, e)
		}
		return scan(cache.Selector{}, 50)
	})
	measure("Put", func(i int) error { return TryPut(b, s, Entry(fmt.Sprint("new", i), Sized(1500))) })

	full := cache.StoreOptions{MaxBytes: Stats(b, s).Bytes}
	require.NoError(b, s.Close())
	s = open(b, dir, full)
	measure("PutEvicting", func(i int) error { return TryPut(b, s, Entry(fmt.Sprint("newer", i), Sized(1500))) })
}
