package match_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-proxy/reprise/cache/match"
)

// BenchmarkDecide times the dearest decision: sixteen allies, and every guard consulted.
func BenchmarkDecide(b *testing.B) {
	const chatter = " I checked the page this morning, and since nothing seemed to work I thought that I had better ask someone."
	for name, extra := range map[string]string{"short": "", "long": strings.Repeat(chatter, 3)} {
		var lines string
		topic := strings.Split(strings.TrimSpace(busyLibrary), "\n")
		for i := range match.MaxNeighbours {
			question, answer, _ := strings.Cut(topic[i%len(topic)], " => ")
			lines += fmt.Sprintln(question, []string{"", "again", "soon"}[i/len(topic)], extra, "=>", answer, strings.Repeat(" Renewals of reserved items, laptops, maps, scores, journals or theses need staff approval beforehand.", len(extra)/80))
		}
		q, neighbours := match.NewQuestion(rewording+"."+extra), warm(lines, 0.8)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if d := match.Decide(q, neighbours, english); d.Agreeing != match.MaxNeighbours || !d.Serve {
					b.Fatalf("decided %+v", d)
				}
			}
		})
	}
}

// BenchmarkNewQuestion times all that is read of a short message before it is embedded.
func BenchmarkNewQuestion(b *testing.B) {
	for name, text := range map[string]string{"english": rewording + ". How?", "japanese": "本の貸出を延長するにはどうすればいいですか？"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				match.MessageTreatsTextAsData(text)
				match.NewQuestion(text)
				match.IsEnglish(text)
			}
		})
	}
}

func BenchmarkNewKnown(b *testing.B) {
	for name, c := range map[string][2]string{
		"english":  {rewording, "Sign in to the catalogue, open Loans and press Renew beside the title. That adds 21 days. "},
		"japanese": {"本の貸出を延長したいです", "カタログにログインし、貸出一覧で書名の横にある延長ボタンを押してください。21日延びます。"},
	} {
		for _, repeats := range []int{2, 1000} {
			answer := strings.Repeat(c[1], repeats)
			b.Run(fmt.Sprint(name, "/", len(answer)), func(b *testing.B) {
				for b.Loop() {
					match.NewKnown(c[0], answer)
				}
			})
		}
	}
}

func BenchmarkLongText(b *testing.B) {
	text := strings.Repeat(document, 85) + "Question: What are the fees?"
	for name, read := range map[string]func(){
		"split":        func() { match.Split(text) },
		"message":      func() { match.MessageTreatsTextAsData(text) },
		"instructions": func() { match.InstructionsTreatTextAsData(text) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				read()
			}
		})
	}
}
