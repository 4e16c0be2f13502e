package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

// foreignQuestions make the multilingual model run, so that its pages count.
var foreignQuestions = []string{
	"Bagaimana cara mengganti kata sandi akun saya?", "Di mana saya bisa melihat riwayat pesanan saya?",
	"Apakah barang yang rusak bisa dikembalikan?", "配送先の住所を変更するにはどうすればいいですか？",
	"領収書はどこでダウンロードできますか？", "定期購入を解約する方法を教えてください。",
}

// memory fills one data folder, then starts on it again with each embedder.
func memory(t *testing.T) {
	const probes = 40
	folder, list := t.TempDir(), firstOf(*entries+2*probes, unseenQuestion)
	provider := rig.Provider(t, func(*fake.Request) fake.Reply { return fake.Reply{} })
	rig.Table(fmt.Sprintf("Memory and start-up with %d entries", *entries), "embedder", "moment", "resident", "ready after")
	for _, run := range []struct {
		embedder, moment string
		questions        []string
		limit            rig.Megabytes
	}{
		{"local-english", "filled from empty", list[2*probes:], 300},
		{"local-english", "restarted and used", list[:probes], 300},
		{"local", "restarted and used", append(foreignQuestions, list[probes:2*probes]...), 600},
	} {
		start := time.Now()
		server := rig.Start(t, *rig.Binary, provider.URL, "REPRISE_DATA_DIR="+folder, "REPRISE_EMBEDDER="+run.embedder)
		ready := time.Since(start)
		contender{server.URL, smallChat.template(""), eachOnce(run.questions), missed}.exhaust(t, 2)
		time.Sleep(time.Second)
		rig.Row(run.embedder, run.moment, rig.AtMost(t, rig.UsageOf(t, server.Process).Resident, run.limit), rig.AtMost(t, ready, 3*time.Second))
		server.Stop()
	}
}
