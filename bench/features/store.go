package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
)

const (
	mostProbes = 100
	// settle is ample for the writing and embedding that follow a miss.
	settle = 5 * time.Millisecond

	exactHit    = "detail=exact"
	semanticHit = "detail=semantic"
	miss        = "fwd=miss"
)

var (
	storedEntries = size{200, "entries"}
	batchInputs   = size{50, "inputs"}
)

// timeStore takes each API through each scale. Audits fill the console's review page.
func (b *bench) timeStore(store string, settings ...string) {
	settings = append(settings, "REPRISE_AUDIT_EVERY=2")
	for _, a := range apis {
		// A new server has not embedded the questions that it is to store.
		for _, run := range []func(*storeRound){(*storeRound).serve, (*storeRound).restore} {
			b.eachScale(&storeRound{bench: b, api: a, store: store, unused: b.pairs}, settings, run)
		}
	}
}

func (b *bench) eachScale(r *storeRound, settings []string, run func(*storeRound)) {
	defer b.start(settings...)()
	for _, r.scale = range scales {
		r.entries, r.record = storedEntries.at(r.scale), tables.cache.timer(r.store, storedEntries, r.scale)
		r.export = b.path(fmt.Sprintf("export-%d.jsonl.gz", r.scale))
		run(r)
	}
}

// storeRound fills an empty cache, uses it, and empties it again.
type storeRound struct {
	*bench
	api    api
	store  string
	unused []pair

	scale   scale
	entries int
	record  recorder
	export  string
}

func (r *storeRound) serve() {
	pairs := r.unused[:r.entries]
	r.unused = r.unused[r.entries:]
	faq, answers := make([]exchange, len(pairs)), map[string]string{}
	for i, p := range pairs {
		faq[i] = exchange{Text: p.Question, Answer: r.exchange(i).Answer}
		answers[p.Rewording] = faq[i].Answer
	}
	// An audit that disagreed would remove its entry.
	r.provider.Respond(func(req *fake.Request) fake.Reply { return fake.Reply{Text: answers[req.Question]} })
	sample := r.save("sample.json", r.body("{{question}}", false))
	r.operate("warm", r.saveLines("faq.jsonl", faq), "--request", sample, "--format", r.api.id, "--key-env", keyVariable)
	r.operate("stats")
	r.operate("export", r.export, "--force")
	r.record("`doctor`", r.command("doctor"))
	r.ask(pairs[:min(len(pairs), mostProbes)])
	r.timeConsole(r.record, r.api)
	r.embed()
	r.command("purge", "--all")
}

func (r *storeRound) restore() {
	r.operate("import", r.export)
	r.operate("purge", "--model", model)
}

// operate times a command that must report every entry.
func (r *storeRound) operate(args ...string) {
	done := r.command(args...)
	require.EqualValues(r.t, r.entries, gjson.GetBytes(done.output, "entries").Int(), args[0])
	r.record("`"+args[0]+"`", done)
}

func (r *storeRound) body(question string, stream bool) []byte {
	return fake.Body(r.api.id, model, stream, system, question)
}

// ask times each question, which must hit, and its rewording, which may.
func (r *storeRound) ask(pairs []pair) {
	for _, p := range pairs {
		r.record("exact hit, "+r.api.name, r.expect(exactHit, r.post(r.api.id, r.body(p.Question, false))))
		r.record("streamed hit, "+r.api.name, r.expect(exactHit, r.post(r.api.id, r.body(p.Question, true))))
	}
	for _, p := range pairs {
		reply := r.post(r.api.id, r.body(p.Rewording, false))
		switch status := reply.header.Get("Cache-Status"); {
		case strings.Contains(status, miss):
			r.record("miss, "+r.api.name, reply)
			time.Sleep(settle)
		// A hit on the same words needs no embedding, and would flatter the row.
		case strings.Contains(status, semanticHit) && reply.header.Get("Reprise-Similarity") != "1.0000":
			r.record("semantic hit, "+r.api.name, reply)
		}
	}
}

func (r *storeRound) expect(status string, reply result) result {
	require.Contains(r.t, reply.header.Get("Cache-Status"), status)
	return reply
}

// embed times a batch of new inputs, and then the same batch.
func (r *storeRound) embed() {
	var inputs []string
	for _, p := range r.pairs[:batchInputs.at(r.scale)] {
		inputs = append(inputs, p.Question)
	}
	body := fake.Body(fake.Embeddings, "text-embedding-3-small", false, "", inputs...)
	// Making vectors up takes the fake provider far longer than Reprise needs.
	vectors := string(r.send(http.MethodPost, r.upstream+"/embeddings", body).output)
	r.provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Raw: vectors} })
	record := tables.cache.timer(r.store, batchInputs, r.scale)
	record("miss, Embeddings", r.expect(miss, r.post(fake.Embeddings, body)))
	for range 3 {
		record("exact hit, Embeddings", r.expect(exactHit, r.post(fake.Embeddings, body)))
	}
}
