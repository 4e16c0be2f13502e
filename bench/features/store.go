package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	// leastEntries leaves the small size enough rewordings for some to hit.
	leastEntries = 200
	mostProbes   = 100
	misses       = 15
	// settle is ample for the writing and embedding that follow a miss.
	settle = 15 * time.Millisecond

	exactHit    = "detail=exact"
	semanticHit = "detail=semantic"
	miss        = "fwd=miss"
)

var batchInputs = size{50, "inputs"}

// timeRedis runs timeStore on a Redis of its own.
func (b *bench) timeRedis(name string, settings ...string) error {
	address, err := launch.FreeAddress()
	if err != nil {
		return err
	}
	host, port, _ := strings.Cut(address, ":")
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	redis := exec.CommandContext(ctx, "redis-server", "--bind", host, "--port", port, "--save", "", "--dir", b.scratch)
	if err := redis.Start(); err != nil {
		return err
	}
	defer func() { stop(); _ = redis.Wait() }()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return b.timeStore(name, append(settings, "REPRISE_REDIS_URL=redis://"+address)...)
		} else if time.Now().After(deadline) {
			return fmt.Errorf("redis-server did not start: %w", err)
		}
	}
}

func (b *bench) timeStore(name string, settings ...string) error {
	if err := os.WriteFile(b.path("sample.json"), chatBody(system, "{{question}}"), 0o600); err != nil {
		return err
	}
	// The second server has not embedded the questions that it imports.
	for _, round := range []func(*storeRound) error{(*storeRound).serve, (*storeRound).restore} {
		if err := b.eachRound(name, settings, round); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) eachRound(store string, settings []string, run func(*storeRound) error) error {
	server, err := b.start(settings...)
	if err != nil {
		return err
	}
	defer server.Stop()
	r := &storeRound{bench: b, server: server, store: store, size: size{b.entries, "entries"}}
	for _, r.scale = range scales {
		for n := range r.scale.rounds() {
			r.export = b.path(fmt.Sprintf("export-%d-%d.jsonl.gz", r.scale, n))
			if err := run(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeRound fills an empty cache, uses it, and empties it again.
type storeRound struct {
	*bench
	server *launch.Server
	store  string
	size   size
	scale  scale
	export string
	used   int // pairs that have been taken
}

func (r *storeRound) serve() error {
	questions, rewordings := r.take(r.size.at(r.scale))
	faq := make([]exchange, len(questions))
	for i, question := range questions {
		faq[i] = exchange{Text: question, Answer: r.corpus.exchange(i).Answer}
	}
	probes := min(len(questions), mostProbes)
	unseen, _ := r.take(misses)
	return inTurn(
		func() error { return writeLines(r.path("faq.jsonl"), faq) },
		r.operate("warm", r.path("faq.jsonl"), "--request", r.path("sample.json"), "--key-env", keyVariable),
		r.operate("stats"),
		r.operate("export", r.export, "--force"),
		r.ask("exact hit", exactHit, questions[:probes]),
		r.ask("semantic hit", semanticHit, rewordings[:probes], "Cache-Control: no-store"),
		r.ask("miss", miss, unseen),
		r.embed, r.embed, r.embed,
		func() error { _, err := r.command(r.server, "purge", "--all"); return err },
	)
}

func (r *storeRound) restore() error {
	return inTurn(r.operate("import", r.export), r.operate("purge", "--model", model))
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// take returns the next n pairs, so that rounds do not repeat each other.
func (r *storeRound) take(n int) (questions, rewordings []string) {
	for range n {
		p := r.corpus.pairs[r.used%len(r.corpus.pairs)]
		questions, rewordings, r.used = append(questions, p.A), append(rewordings, p.B), r.used+1
	}
	return questions, rewordings
}

// operate times a command that must report every entry.
func (r *storeRound) operate(args ...string) func() error {
	return func() error {
		done, err := r.command(r.server, args...)
		if err != nil {
			return err
		}
		if got, want := gjson.GetBytes(done.output, "entries").Int(), r.size.at(r.scale); got != int64(want) {
			return fmt.Errorf("%s reported %d entries of %d", args[0], got, want)
		}
		r.report.row(args[0], r.store, r.size).add(r.scale, done.took)
		return nil
	}
}

// ask times the questions that have the wanted outcome. Only an exact hit is
// certain: a rewording may be refused, and a new question may mean a stored one.
func (r *storeRound) ask(feature, want string, questions []string, headers ...string) func() error {
	return func() error {
		row := r.report.row(feature, r.store, r.size)
		for _, question := range questions {
			reply, err := chat(r.server, chatBody(system, question), headers...)
			switch {
			case err != nil:
				return err
			case strings.Contains(reply.status, want):
				row.add(r.scale, reply.took)
			case want == exactHit:
				return fmt.Errorf("a stored question got %q", reply.status)
			}
			if want == miss {
				time.Sleep(settle)
			}
		}
		return nil
	}
}

// embed times a batch of new inputs, and then the same batch.
func (r *storeRound) embed() error {
	inputs, _ := r.take(batchInputs.at(r.scale))
	body := fake.Body(fake.Embeddings, "text-embedding-3-small", false, "", inputs...)
	for _, step := range []struct{ feature, want string }{{"embeddings, miss", miss}, {"embeddings, hit", exactHit}} {
		reply, err := send(http.MethodPost, r.server.URL+fake.Path(fake.Embeddings), body)
		if err != nil {
			return err
		}
		if !strings.Contains(reply.status, step.want) {
			return fmt.Errorf("%s: got %q", step.feature, reply.status)
		}
		r.report.row(step.feature, r.store, batchInputs).add(r.scale, reply.took)
		time.Sleep(settle)
	}
	return nil
}
