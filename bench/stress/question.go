package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

var chatAPIs = []string{fake.Chat, fake.Responses, fake.Anthropic}

// question is one request. Its right answer depends on tenant and topic alone.
type question struct {
	tenant   string
	topic    uint64
	reworded bool
	api      string
	stream   bool
}

// newQuestion returns one that nobody has asked.
func newQuestion(tenant string) question {
	return question{tenant: tenant, topic: rand.Uint64(), api: fake.Chat}
}

func (q question) reword() question {
	q.reworded = true
	return q
}

// text uses made-up words, so that no two topics are near each other.
func (q question) text() string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	random := rand.New(rand.NewPCG(q.topic, 0))
	word := func() (letters []byte) {
		for range 4 {
			letters = append(letters, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
		return letters
	}
	text := fmt.Sprintf("how does the %s %s work with a %s %s", word(), word(), word(), word())
	if q.reworded {
		return text + "?" // enough to miss the exact tier, and to need a vector of its own
	}
	return text
}

func signature(tenant string) string { return "This answer is for " + tenant + ". " }

func answerTo(tenant, text string) string {
	digest := sha256.Sum256([]byte(strings.TrimSuffix(text, "?")))
	return signature(tenant) + fmt.Sprintf("It works by way of %x.", digest[:8])
}

// tenantOf returns a request's key, which names its tenant.
func tenantOf(header http.Header) string {
	return strings.TrimPrefix(header.Get("Authorization"), "Bearer ") + header.Get("X-Api-Key")
}

// answer is the provider's side.
func answer(req *fake.Request) fake.Reply {
	return fake.Reply{Text: answerTo(tenantOf(req.Header), req.Question)}
}

// result is what became of a question.
type result struct {
	sent   time.Time
	took   time.Duration
	status string // Cache-Status
	entry  string
	err    error
	// crossed is another tenant's answer, and wrong another question's.
	crossed, wrong bool
}

func (r result) isHit(kind string) bool {
	return r.err == nil && !r.crossed && !r.wrong && strings.Contains(r.status, "detail="+kind)
}

func (q question) ask(url string, headers ...string) result {
	r := result{sent: time.Now()}
	req := rig.Post(url, q.api, q.tenant, bytes.NewReader(fake.Body(q.api, rig.Model, q.stream, "", q.text())))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	reply, err := rig.Send(req)
	if r.took, r.err = time.Since(r.sent), err; err != nil {
		return r
	}
	r.status, r.entry = reply.CacheStatus, reply.Entry
	text, err := fake.ReadText(q.api, reply.Body)
	if r.err = err; err == nil {
		r.crossed = !strings.HasPrefix(text, signature(q.tenant))
		r.wrong = !r.crossed && text != answerTo(q.tenant, q.text())
	}
	return r
}
