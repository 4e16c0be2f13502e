package llm_test

import (
	"io"
	"strings"
	"testing"
	"time"
)

const prose = "The harbour office said \"high tide is at noon\", and the ferry waited for it.\n" +
	"Air pasang datang dua kali sehari, dan nelayan sudah hafal jadwalnya.\n満潮は一日に二回あり、漁師はその時刻をよく知っている。\n\n"

func proseOf(size int) string { return strings.Repeat(prose, size/len(prose)) + "Why are there tides?" }

// BenchmarkParseAndContext is what an exact hit spends on its request, but for the hash.
func BenchmarkParseAndContext(b *testing.B) {
	for _, f := range formats {
		for _, c := range []struct{ name, system, question string }{
			{"200B", "You are a helpful assistant at a harbour. Keep answers short.", proseOf(0)},
			{"100KB-system", proseOf(100 << 10), proseOf(0)},
			{"100KB-question", "Be brief.", proseOf(100 << 10)},
			{"64MB-system", proseOf(60 << 20), proseOf(0)},
		} {
			b.Run(f.Name()+"/"+c.name, func(b *testing.B) {
				body := []byte(native(f, `{"model":"gpt-4o-mini","temperature":0,"LIST":[{"role":"system","content":`+quote(c.system)+`},{"role":"user","content":`+quote(c.question)+`}]}`))
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					req, err := f.Parse(body)
					if err != nil || req.Uncacheable != "" {
						b.Fatal(err)
					}
					req.WriteContext(io.Discard)
				}
			})
		}
	}
}

func BenchmarkReplay(b *testing.B) {
	for _, f := range formats {
		body, req := f.TextAnswer("m", proseOf(1000), sampleUsage), parse(b, f, asking(``))
		for _, shape := range []string{"plain", "stream"} {
			b.Run(f.Name()+"/"+shape, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					renewed, err := f.Renew(body, req, time.Now())
					if err == nil && shape == "stream" {
						_, err = f.AppendStream(nil, renewed, true)
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkAssemble has the same speed at both lengths if assembling is linear.
func BenchmarkAssemble(b *testing.B) {
	for name, deltas := range map[string]int{"100": 100, "100000": 100_000} {
		stream := strings.Repeat(sse(chatDelta(`{"content":"tide "}`)), deltas) + sse(chatFinish("stop"), "[DONE]")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			b.ReportAllocs()
			for b.Loop() {
				mustAssemble(b, chatAPI, stream)
			}
		})
	}
}
