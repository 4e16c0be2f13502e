package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/launch"
)

// foreignQuestions make the multilingual model run, so that its pages count.
var foreignQuestions = []string{
	"Bagaimana cara mengganti kata sandi akun saya?", "Di mana saya bisa melihat riwayat pesanan saya?",
	"Apakah barang yang rusak bisa dikembalikan?", "配送先の住所を変更するにはどうすればいいですか？",
	"領収書はどこでダウンロードできますか？", "定期購入を解約する方法を教えてください。",
}

// memory fills one data folder, then starts on it again with each embedder.
func (b *bench) memory() error {
	folder, err := os.MkdirTemp("", "speed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	provider := startTopical(nil)
	defer provider.Close()

	b.heading(fmt.Sprintf("Memory and start-up with %d entries", b.entries), "embedder", "moment", "resident", "ready after")
	asked := 0
	for _, run := range []struct {
		embedder, moment string
		newEntries       int
		foreign          []string
		megabytes        float64
	}{
		{"local-english", "filled from empty", b.entries, nil, 300},
		{"local-english", "restarted and used", probes, nil, 300},
		{"local", "restarted and used", probes, foreignQuestions, 600},
	} {
		list := run.foreign
		for range run.newEntries {
			list, asked = append(list, unseenQuestion(asked)), asked+1
		}
		start := time.Now()
		server, err := b.start(provider.URL, "REPRISE_DATA_DIR="+folder, "REPRISE_EMBEDDER="+run.embedder)
		if err != nil {
			return err
		}
		ready := time.Since(start)
		megabytes, err := b.residentAfter(server, list)
		server.Stop()
		if err != nil {
			return err
		}
		b.row(run.embedder, run.moment, b.atMost(megabytes, run.megabytes, " MB"), b.atMost(ready.Seconds(), 3, " s"))
	}
	return nil
}

// residentAfter stores an answer to each question and returns the megabytes
// that the server then holds.
func (b *bench) residentAfter(server *launch.Server, list []string) (float64, error) {
	fill := contender{server.URL, smallChat.template(""), eachOnce(list), always(missed)}
	if err := fill.exhaust(b.ctx, 2); err != nil {
		return 0, err
	}
	time.Sleep(time.Second)
	output, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(server.Process.Pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return kibibytes * 1024 / 1e6, err
}
