package embed

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var questionCount atomic.Int64

// fresh puts words that were never asked before in place of a question's %s.
func fresh(question string) string {
	words := [...]string{"red", "old", "new", "big", "first", "last", "main", "other", "small", "black", "blue", "second", "green", "long", "short", "white"}
	n := questionCount.Add(1)
	return fmt.Sprintf(question, strings.Join([]string{words[n&15], words[n>>4&15], words[n>>8&15], words[n>>12&15]}, " "))
}

func BenchmarkEmbed(b *testing.B) {
	local := realModels(b)
	const short = "How do I change the %s card on my account?" // 16 tokens
	embed := func(b *testing.B, question string) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		if _, err := local.Embed(ctx, fresh(question)); err != nil {
			b.Error(err)
		}
	}
	for _, c := range []struct{ name, question string }{
		{"english", short},
		{"multilingual", "%s カードはどうすれば変更できますか？"},
		{"long", strings.Repeat("The courier left the box in the rain, and now nothing inside it works. ", 7) + short},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				embed(b, c.question)
			}
		})
	}
	b.Run("parallel", func(b *testing.B) {
		b.SetParallelism(8)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				embed(b, short)
			}
		})
	})
}

// BenchmarkLoad reports the time until the models are ready, and the heap that
// they hold. Resident memory settles at up to twice that.
func BenchmarkLoad(b *testing.B) {
	requireModels(b)
	for _, name := range []string{"english", "both"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				before := liveHeap()
				local := NewLocal(LocalOptions{EnglishOnly: name == "english"})
				if err := local.Wait(b.Context()); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric((liveHeap()-before)/1e6, "heap-MB")
				local.Close()
			}
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
