package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/internal/launch"
)

// unseenQuestion is new in its words, not merely in a number, so that only a
// forward pass can tell whether something stored answers it. Its words name
// the digits of n, which gives each n below 10⁶ a question of its own.
func unseenQuestion(n int) string {
	var words []any
	for _, choices := range [][10]string{
		{"clean", "repair", "paint", "store", "assemble", "measure", "recycle", "polish", "wrap", "inspect"},
		{"small", "heavy", "narrow", "tall", "round", "antique", "modern", "folding", "dusty", "cheap"},
		{"wooden", "steel", "glass", "leather", "plastic", "marble", "copper", "bamboo", "ceramic", "wicker"},
		{"table", "lamp", "chair", "shelf", "mirror", "bench", "cabinet", "basket", "ladder", "clock"},
		{"damp", "cold", "bright", "crowded", "quiet", "rented", "shared", "sunny", "dark", "tidy"},
		{"kitchen", "garage", "cellar", "office", "hallway", "garden", "attic", "bedroom", "workshop", "studio"},
	} {
		words, n = append(words, choices[n%10]), n/10
	}
	return fmt.Sprintf("How do I %s my %s %s %s in the %s %s?", words...)
}

// probes is how many questions a time is the median of.
const probes = 40

// withModel loads the English model in this process.
func (b *bench) withModel(use func(embed func(text string) error) error) error {
	model := embed.NewLocal(embed.LocalOptions{EnglishOnly: true})
	defer model.Close()
	if err := model.Wait(b.ctx); err != nil {
		return err
	}
	return use(func(text string) error {
		ctx, cancel := context.WithTimeout(b.ctx, time.Minute) // without a deadline it is background work
		defer cancel()
		_, err := model.Embed(ctx, text)
		return err
	})
}

// capacity returns how many questions a second the model embeds when it has
// the machine to itself, and never runs out of work.
func (b *bench) capacity(question func(int) string) (perSecond float64, err error) {
	const questions = 1000
	err = b.withModel(func(embed func(string) error) error {
		var group errgroup.Group
		group.SetLimit(connections)
		start := time.Now()
		for n := range questions {
			group.Go(func() error { return embed(question(n)) })
		}
		err := group.Wait()
		perSecond = questions / time.Since(start).Seconds()
		return err
	})
	return perSecond, err
}

func (b *bench) missCost() error { return b.withModel(b.compareMissWithPass) }

// compareMissWithPass times passes between the requests, since the machine's
// speed drifts by more than the target allows.
func (b *bench) compareMissWithPass(embed func(string) error) error {
	arrivals := make(chan time.Time, len(storedQuestions()))
	provider := startTopical(func() { arrivals <- time.Now() })
	defer provider.Close()
	server, err := b.startWarm(provider.URL)
	if err != nil {
		return err
	}
	defer server.Kill()
	for len(arrivals) > 0 {
		<-arrivals
	}
	conn, err := dial(server.URL)
	if err != nil {
		return err
	}
	defer conn.Close()

	var waits [3][]time.Duration
	var passes []time.Duration
	for n := range len(waits) * probes {
		i := n % len(waits)
		t := [...]template{
			smallChat.template(tooRandom),
			smallChat.template("", "Reprise-Namespace: empty-"+strconv.Itoa(n)),
			smallChat.template("", noStore),
		}[i]
		time.Sleep(settle)
		r, err := conn.ask(t, unseenQuestion(n))
		if err == nil {
			_, err = always([...]string{passed, missed, missed}[i])(r)
		}
		if err != nil {
			return err
		}
		waits[i] = append(waits[i], (<-arrivals).Sub(r.sent))
		if i == len(waits)-1 {
			time.Sleep(settle)
			start := time.Now()
			if err := embed(unseenQuestion(n)); err != nil {
				return err
			}
			passes = append(passes, time.Since(start))
		}
	}
	pass := median(passes)

	b.heading(fmt.Sprintf("What a miss adds before the provider is called; a forward pass takes %.2f ms", milliseconds(pass)),
		"partition", "beyond a passed request", "in forward passes")
	empty, populated := median(waits[1])-median(waits[0]), median(waits[2])-median(waits[0])
	b.row("empty", empty, b.atMost(empty.Seconds()/pass.Seconds(), 0.1, "")) // none, give or take the lookup
	b.row("populated", populated, b.atMost(populated.Seconds()/pass.Seconds(), 1.3, ""))
	return nil
}

var embeddingCount = regexp.MustCompile(`(?m)^reprise_embedding_duration_seconds_count (\S+)`)

// embeddings returns how many requests have had their question embedded.
func embeddings(server *launch.Server) (float64, error) {
	resp, err := http.Get(server.AdminURL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err
	}
	found := embeddingCount.FindSubmatch(page)
	if found == nil {
		return 0, errors.New("/metrics does not count embeddings")
	}
	return strconv.ParseFloat(string(found[1]), 64)
}

var benchmarkLine = regexp.MustCompile(`(?m)^BenchmarkEmbed\S*\s+\d+\s+([\d.]+) ns/op`)

// simd compiles the embedder's own benchmark twice, so it needs the source.
func (b *bench) simd() error {
	var took [2]time.Duration
	for i, experiment := range []string{"simd", "nosimd"} {
		cmd := exec.CommandContext(b.ctx, "go", "test", "-run", "^$", "-bench", "^BenchmarkEmbed$/^english$",
			"-benchtime", (rounds * b.round).String(), "./cache/embed")
		cmd.Env = append(os.Environ(), "GOEXPERIMENT="+experiment)
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		found := benchmarkLine.FindSubmatch(output)
		if found == nil {
			return fmt.Errorf("no time in: %s", output)
		}
		if took[i], err = time.ParseDuration(string(found[1]) + "ns"); err != nil {
			return err
		}
	}
	b.heading("One English embedding", "with SIMD", "without", "ratio")
	b.row(took[0], took[1], b.atMost(took[0].Seconds()/took[1].Seconds(), 0.5, "×"))
	return nil
}
