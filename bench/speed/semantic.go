package main

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	// noStore keeps a probe that misses from serving later ones.
	noStore = "Cache-Control: no-store"
	// settle is ample for the embedding that follows a miss.
	settle = 50 * time.Millisecond
)

// startTopical returns a provider in this process that answers by topic, and
// calls arrived, if not nil, with each request.
func startTopical(arrived func()) *httptest.Server {
	provider := fake.New()
	provider.StopRecording()
	provider.Respond(func(r *fake.Request) fake.Reply {
		if arrived != nil {
			arrived()
		}
		return fake.Reply{Text: answerTo(r.Question)}
	})
	return httptest.NewServer(provider)
}

// startWarm returns a Reprise that holds an answer to each stored question.
func (b *bench) startWarm(provider string) (*launch.Server, error) {
	server, err := b.start(provider)
	if err != nil {
		return nil, err
	}
	warm := contender{server.URL, smallChat.template("", "Cache-Control: no-cache"), eachOnce(storedQuestions()), always(forwarded)}
	if err := warm.exhaust(b.ctx, 1); err != nil {
		server.Kill()
		return nil, err
	}
	time.Sleep(time.Duration(len(storedQuestions())) * settle / 2)
	return server, nil
}

// startGPTCache returns a GPTCache server that holds the same answers.
func (b *bench) startGPTCache(provider, folder string) (*child, error) {
	server, err := startChild(exec.Command(b.gptcache, "bench/speed/serve_gptcache.py", provider+"/v1", folder))
	if err != nil {
		return nil, err
	}
	warm := contender{server.url, smallChat.template(`"cache_skip":true,`), eachOnce(storedQuestions()), always(noStatus)}
	if err := warm.exhaust(b.ctx, 1); err != nil {
		server.stop()
		return nil, err
	}
	return server, nil
}

// Only hits count. A reply that was forwarded still takes its time from the round.
func countSemanticHits(r reply) (bool, error) {
	if strings.Contains(r.status, forwarded) {
		return false, nil
	}
	return always(semanticHit)(r)
}

func countGPTCacheHits(r reply) (bool, error) {
	return bytes.Contains(r.body, []byte(`"gptcache":true`)), nil
}

func (b *bench) semanticHits() error {
	provider := startTopical(nil)
	defer provider.Close()
	server, err := b.startWarm(provider.URL)
	if err != nil {
		return err
	}
	defer server.Kill()
	contenders := []contender{{url: server.URL, template: smallChat.template("", noStore), check: countSemanticHits}}
	if b.gptcache != "" {
		folder, err := os.MkdirTemp("", "gptcache-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		rival, err := b.startGPTCache(provider.URL, folder)
		if err != nil {
			return err
		}
		defer rival.stop()
		contenders = append(contenders, contender{url: rival.url, template: smallChat.template(""), check: countGPTCacheHits})
	}

	b.heading("Semantic hits on English rewordings, each asked once (-gptcache adds the targets)",
		"rewording", "cache", "embedded", "hit", "hits/s", "latency alone", "rate of GPTCache", "latency of GPTCache")
	if err := b.compareSemantic(server, "other words", newWordings(), contenders); err != nil {
		return err
	}
	return b.compareSemantic(server, "same words", sameWordings(), contenders)
}

// compareSemantic gives each contender the same questions: half to be asked
// one at a time, and half at once.
func (b *bench) compareSemantic(server *launch.Server, name string, list []string, contenders []contender) error {
	run := func(conns int, list []string) ([]sample, error) {
		samples := make([]sample, len(contenders))
		for round := range rounds {
			for i, c := range contenders {
				c.next = eachOnce(list[round*len(list)/rounds : (round+1)*len(list)/rounds])
				if err := c.drive(b.ctx, conns, b.round, &samples[i]); err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return samples, nil
	}
	alone, err := run(1, list[:len(list)/2])
	if err != nil {
		return err
	}
	before, err := embeddings(server)
	if err != nil {
		return err
	}
	together, err := run(connections, list[len(list)/2:])
	if err != nil {
		return err
	}
	after, err := embeddings(server)
	if err != nil {
		return err
	}
	embedded := []string{percent(after-before, together[0].asked), "all"}
	for i, cache := range []string{"Reprise", "GPTCache"}[:len(contenders)] {
		latency, share := median(alone[i].latencies), percent(float64(len(together[i].latencies)), together[i].asked)
		if latency == 0 {
			return fmt.Errorf("%s: %s served none of %d", name, cache, alone[i].asked)
		}
		rateRatio, latencyRatio := "", ""
		if i == 0 && len(contenders) > 1 {
			rateRatio = b.atLeast(together[0].rate()/together[1].rate(), 2, "×")
			latencyRatio = b.atMost(latency.Seconds()/median(alone[1].latencies).Seconds(), 0.6, "×")
		}
		b.row(name, cache, embedded[i], share, together[i].rate(), latency, rateRatio, latencyRatio)
	}
	return nil
}
