package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/fake"
)

const model = "gpt-4o-mini"

var (
	chatAPIs = []string{fake.Chat, fake.Responses, fake.Anthropic}
	client   = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
)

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

// answer is the provider's side: the key names the tenant.
func answer(req *fake.Request) fake.Reply {
	return fake.Reply{Text: answerTo(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "), req.Question)}
}

// result is what became of a question.
type result struct {
	sent   time.Time
	took   time.Duration
	status string // Cache-Status
	err    error
	// crossed is another tenant's answer, and wrong another question's.
	crossed, wrong bool
}

func (r result) isHit(kind string) bool {
	return r.err == nil && !r.crossed && !r.wrong && strings.Contains(r.status, "detail="+kind)
}

func (q question) ask(url string, headers ...string) result {
	r := result{sent: time.Now()}
	req := post(context.Background(), url, q.api, q.tenant, bytes.NewReader(fake.Body(q.api, model, q.stream, "", q.text())))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	reply, body, err := fetch(client, req)
	if r.took, r.err = time.Since(r.sent), err; err != nil {
		return r
	}
	r.status = reply.header.Get("Cache-Status")
	text, err := fake.ReadText(q.api, body)
	if r.err = err; err == nil {
		r.crossed = !strings.HasPrefix(text, signature(q.tenant))
		r.wrong = !r.crossed && text != answerTo(q.tenant, q.text())
	}
	return r
}

func post(ctx context.Context, url, api, tenant string, body io.Reader) *http.Request {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+fake.Path(api), body)
	if err != nil {
		panic(err) // the URLs are those of running servers
	}
	req.Header.Set("Authorization", "Bearer "+tenant)
	req.Header.Set("Content-Type", "application/json")
	return req
}

type head struct {
	code   int
	header http.Header
}

func fetch(c *http.Client, req *http.Request) (head, []byte, error) {
	resp, err := c.Do(req)
	if err != nil {
		return head{}, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return head{resp.StatusCode, resp.Header}, body, err
}
