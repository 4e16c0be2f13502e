package main

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// operator runs commands with the settings of one server.
type operator struct {
	t        *testing.T
	settings []string
}

func operate(t *testing.T, s *servertest.Server, settings ...string) operator {
	t.Setenv("SHOP_KEY", servertest.Key)
	return operator{t, append([]string{
		"ADMIN_LISTEN=" + strings.TrimPrefix(s.AdminURL, "http://"), "UPSTREAM_URL=" + s.ProviderURL + "/v1",
		"DATA_DIR=" + s.Config.DataDir, "MODEL_DIR=" + t.TempDir(),
	}, settings...)}
}

func (o operator) file(content string) string {
	path := filepath.Join(o.t.TempDir(), "file")
	require.NoError(o.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (o operator) try(args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(append(args, "--env-file", o.file("REPRISE_"+strings.Join(o.settings, "\nREPRISE_"))))
	err := root.ExecuteContext(o.t.Context())
	return out.String(), err
}

func (o operator) run(args ...string) string {
	o.t.Helper()
	out, err := o.try(args...)
	require.NoError(o.t, err, out)
	return out
}

func (o operator) fails(cause string, args ...string) {
	o.t.Helper()
	_, err := o.try(args...)
	assert.ErrorContains(o.t, err, cause)
}

func (o operator) warming(faq string, sample []byte, flags ...string) []string {
	return append([]string{"warm", o.file(faq), "--request", o.file(string(sample)), "--key-env", "SHOP_KEY"}, flags...)
}

func bodyOfUser(user, question string) []byte {
	return fmt.Appendf(nil, `{"model":"gpt-4o","user":%q,"messages":[{"role":"user","content":%q}]}`, user, question)
}

func TestTheFirstRequestAfterAWarmHits(t *testing.T) {
	const faq = "Question;Answer\r\nWhen do you open?;At nine.\r\n営業時間は？;九時からです。\r\nWhen do you open?;At nine.\r\n"
	for _, api := range servertest.ChatAPIs {
		s := servertest.Start(t)
		o := operate(t, s)
		body := func(question string) []byte { return fake.Body(api, servertest.Model, false, "You help.", question) }
		headers := []string{"Reprise-Tags: faq"}
		if api == fake.Anthropic {
			headers = append(headers, "Authorization:", "X-Api-Key: "+servertest.Key, "Anthropic-Version: 2023-06-01")
		}
		assert.Contains(t, o.run(o.warming(faq, body("Anything"), "-H", headers[0])...), "Stored 2 entries")
		assert.Equal(t, "九時からです。", s.Post(api, body("営業時間は？"), headers...).Is("exact").Text())
		assert.Equal(t, "At nine.", s.Post(api, body("when do you open"), headers...).Is("semantic").Text())
		assert.Zero(t, s.Provider.Calls())
		s.Post(api, body("When do you open?"), append(headers, "Authorization: Bearer sk-other")...).Is("miss")
		assert.NotContains(t, s.Log(), servertest.Key)
	}
}

func TestWarmFillsTheSlotOfATemplate(t *testing.T) {
	s := servertest.Start(t)
	o := operate(t, s)
	body := func(question string) []byte {
		return fmt.Appendf(nil, `{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":"Customer: %s"}]}]}`, question)
	}
	o.run(o.warming(`{"question":"Open?","answer":"Yes."}`, body("{{question}}"))...)
	assert.Equal(t, "Yes.", s.Post(fake.Chat, body("Open?")).Is("exact").Text())
}

func TestABadRowIsNamedAndNothingIsStored(t *testing.T) {
	s := servertest.Start(t)
	o, sample := operate(t, s), bodyOfUser("u", "x")
	o.fails(`line 2: "question" is empty`, o.warming("question,answer\n,Yes.\n", sample)...)
	o.fails("no rows", "import", o.file(""))
	o.fails("line 3", o.warming("question,answer\nOpen?,Yes.\nShut?,\n", sample)...)
	o.fails("line 4: line 2", o.warming("question,answer\nOpen?,Yes.\nShut?,No.\nOpen?,No.\n", sample)...)
	_, err := o.try("warm", "faq", "--request", "r", "--key-env", "sk-pasted-by-mistake")
	require.ErrorContains(t, err, "--key-env must name")
	assert.NotContains(t, err.Error(), "sk-pasted")

	s.Ask(fake.Chat, "Open?").Is("miss")
	path := filepath.Join(t.TempDir(), "export.jsonl")
	o.run("export", path)
	o.fails("--force", "export", path)
	o.run("purge", "--all")
	line, err := os.ReadFile(path)
	require.NoError(t, err)
	good := string(line)
	for _, bad := range []string{good[:len(good)/2], strings.Replace(good, `"text":"`, `"text":"x`, 1), strings.Replace(good, `"key":"`, `"key":"z`, 1)} {
		o.fails("line 2", "import", o.file(good+bad))
	}
	assert.Zero(t, s.Metric("reprise_entries"))
}

func TestADamagedVectorIsNotImported(t *testing.T) {
	s := servertest.Start(t)
	o, path := operate(t, s), filepath.Join(t.TempDir(), "export.jsonl")
	s.Do(http.MethodPost, "/v1/embeddings", []byte(`{"model":"m","input":"Hello","dimensions":4}`)).Is("miss")
	o.run("export", path)
	line, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, damaged := range []string{"d[0.1,", "d[]", "p123", "x"} {
		bad := strings.Replace(string(line), gjson.GetBytes(line, "body").Str, base64.StdEncoding.EncodeToString([]byte(damaged)), 1)
		o.fails(`line 1: "body" is not a vector`, "import", o.file(bad))
	}
}

func TestWhateverTextWasStoredCanBeImported(t *testing.T) {
	s := servertest.Start(t)
	texts := []string{`\u0000`, `\ud83d`, "caf\xe9", `\u2028\r\n`, `\ufeff`, " ", "```", strings.Repeat("長", 5000)}
	for _, text := range texts {
		s.Provider.Respond(func(*fake.Request) fake.Reply {
			return fake.Reply{Raw: `{"object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"a` + text + `"}}]}`}
		})
		s.Post(fake.Chat, []byte(`{"model":"m`+text+`","messages":[{"role":"user","content":"`+text+`"}]}`))
	}
	stored, path := int(s.Metric("reprise_entries")), filepath.Join(t.TempDir(), "export.jsonl")
	require.Greater(t, stored, len(texts)/2)
	operate(t, s).run("export", path)
	assert.Equal(t, "Imported "+entryCount(stored)+".\n", operate(t, s.Replica()).run("import", path))
}

func TestStatsTakeWritePremiumsOffTheProvidersDiscount(t *testing.T) {
	s := servertest.Start(t)
	// Reading saves $0.90 for each million tokens, and writing costs $0.25 more.
	bill := s.Models.Bill("claude-haiku-4-5", llm.Usage{Input: 3e6, CacheRead: 1e6, CacheWrite: 2e6})
	s.Metrics.Ledger.Post(metrics.Posting{Model: "claude-haiku-4-5", Spent: bill})
	assert.Contains(t, operate(t, s).run("stats"), "$0.4000 net, on 1,000,000 cached tokens")
}

func TestAnExportMovesBetweenStoresAndEmbedders(t *testing.T) {
	s := servertest.Start(t, "CLIENT_KEYS=shop:"+servertest.Key, "UPSTREAM_KEY=held")
	answers := map[string]string{}
	for _, api := range servertest.ChatAPIs {
		answers[api] = s.Ask(api, "When do you open?").Is("miss").Text()
	}
	o := operate(t, s)
	o.run(o.warming(`{"question":"Warmed?","answer":"Yes: \"<a>\"\n\u00e9"}`, bodyOfUser("u", "x"), "--pin")...)
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{ToolCalls: []fake.ToolCall{{Name: "find", Arguments: "{}"}}}
	})
	s.Post(fake.Chat, fake.Body(fake.Chat, servertest.Model, true, "", "Find it")).Is("miss")
	s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{} })
	embeddings := []byte(`{"model":"text-embedding-3-small","input":"Hello"}`)
	s.Do(http.MethodPost, "/v1/embeddings", embeddings).Is("miss")
	move := func(t *testing.T, from, to *servertest.Server) {
		path := filepath.Join(t.TempDir(), "export.jsonl.gz")
		operate(t, from).run("export", path)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.True(t, runtime.GOOS == "windows" || info.Mode().Perm() == 0o600, info.Mode())
		assert.Equal(t, "Imported 6 entries.\n", operate(t, to).run("import", path))
		to.Do(http.MethodPost, "/v1/embeddings", embeddings).Is("exact")
		for api, answer := range answers {
			assert.Equal(t, answer, to.Ask(api, "When do you open?").Is("exact").Text())
			assert.Equal(t, answer, to.Ask(api, "when do you open", "Reprise-Threshold: 0.5").Is("semantic").Text())
		}
	}
	move(t, s, s.Replica("EMBEDDER=text-embedding-3-small", "EMBEDDER_URL="+s.ProviderURL+"/v1", "EMBEDDER_KEY=k"))
	t.Run("shared", func(t *testing.T) {
		shared := s.Replica("REDIS_URL="+testenv.Redis(t), "QDRANT_URL="+standin.URL(t))
		move(t, s, shared)
		move(t, shared, s.Replica())
	})
}

func TestPurgeTakesEachSelector(t *testing.T) {
	s := servertest.Start(t)
	o := operate(t, s)
	s.Ask(fake.Chat, "Old?").Is("miss")
	s.Advance(30 * time.Minute)
	s.Ask(fake.Chat, "Kept?").Is("miss")
	s.Ask(fake.Chat, "Tagged?", "Reprise-Tags: pricing").Is("miss")
	s.Ask(fake.Chat, "Theirs?", "Authorization: Bearer sk-other").Is("miss")
	s.Post(fake.Chat, bodyOfUser("u1", "Mine?")).Is("miss")
	s.Post(fake.Chat, fake.Body(fake.Chat, "small", false, "", "Small?")).Is("miss")
	s.Ask(fake.Chat, "This one?").Is("miss")
	id := s.Ask(fake.Chat, "This one?").Is("exact").Header.Get("Reprise-Entry")
	tenant := strings.TrimSpace(o.run("tenant", "--key-file", o.file("\ufeffsk-other\r\n")))

	o.fails("--all", "purge")
	assert.Equal(t, "Would purge 7 entries.\n", o.run("purge", "--all", "--dry-run"))
	assert.Equal(t, "Would purge 0 entries.\n", o.run("purge", "--older-than", "7d", "--dry-run"))
	o.fails("tag is empty", "purge", "--tag", "", "--model", "small")
	o.fails("one value", "purge", "--tag", "a", "--tag", "b")
	for _, selector := range []string{"--entry=" + id, "--tag=pricing", "--user=u1", "--tenant=" + tenant, "--model=small", "--older-than=20m"} {
		assert.Equal(t, "Would purge 1 entry.\n", o.run("purge", selector, "--dry-run"), selector)
		assert.JSONEq(t, `{"entries":1,"dry_run":false}`, o.run("purge", selector, "--json"), selector)
	}
	s.Ask(fake.Chat, "Kept?").Is("exact")
	s.Settle()
	assert.Contains(t, o.run("stats"), "22.2% of 9 lookups")
	assert.EqualValues(t, 1, gjson.Get(o.run("stats", "--json"), "entries").Int())
}

func TestSessionsMoveToANewKeyAndAreErased(t *testing.T) {
	s := servertest.Start(t)
	o := operate(t, s)
	history := func(user string) string {
		return string(s.Do(http.MethodGet, "/reprise/v1/sessions/s1/messages?user="+user, nil, "Authorization: Bearer sk-new").Body)
	}
	for _, user := range []string{"u1", "u2"} {
		s.Post(fake.Chat, bodyOfUser(user, "Remember me"), "Reprise-Session: s1").Is("miss")
	}
	assert.Contains(t, o.run("sessions", "move", "--from-key-env", "SHOP_KEY", "--to-key-file", o.file("sk-new")), "Moved 2 sessions")
	assert.Contains(t, history("u1"), "Remember me")

	assert.JSONEq(t, `{"sessions":1,"responses":0,"entries":1}`, o.run("erase", "--user", "u1", "--json"))
	assert.NotContains(t, history("u1"), "Remember me")
	assert.Contains(t, history("u2"), "Remember me")
}

func TestCommandsUseTheServersTLSAndToken(t *testing.T) {
	s := servertest.Start(t, "ADMIN_TOKEN=open-sesame")
	secure := httptest.NewTLSServer(s.AdminHandler())
	defer secure.Close()
	key, err := x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	o := operate(t, s, "ADMIN_LISTEN="+secure.Listener.Addr().String())
	o.settings = append(o.settings,
		"TLS_CERT="+o.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))),
		"TLS_KEY="+o.file(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	o.fails("token is missing or wrong", "stats")
	o.settings = append(o.settings, "ADMIN_TOKEN=open-sesame")
	assert.Contains(t, o.run("stats"), "Hit rate")
}

func TestDoctorSaysHowToFixEachFault(t *testing.T) {
	s := servertest.Start(t)
	closed := "127.0.0.1:" + testenv.FreePort(t)
	stopped := []string{"ADMIN_LISTEN=127.0.0.1:" + testenv.FreePort(t), "LISTEN=127.0.0.1:0", "DATA_DIR=" + filepath.Join(t.TempDir(), "new")}
	assert.Contains(t, operate(t, s).run("doctor"), "version test")
	assert.Contains(t, operate(t, s, stopped...).run("doctor"), "reprise models pull")
	operate(t, s, stopped...).fails("start reprise", "stats")

	for check, settings := range map[string][]string{
		"settings": {"TTL=soon"},
		"provider": {"UPSTREAM_URL=http://" + closed},
		"store":    {"REDIS_URL=redis://:hunter2@" + closed},
		"sessions": {"SESSION_DB=postgres://u:hunter2@" + closed + "/db"},
		"index":    {"QDRANT_URL=http://" + closed},
		"model":    {"EMBEDDER=m", "EMBEDDER_URL=http://" + closed},
		"server":   {"LISTEN=" + strings.TrimPrefix(s.URL, "http://")},
	} {
		out, err := operate(t, s, append(stopped, settings...)...).try("doctor", "--json")
		assert.Error(t, err, check)
		assert.Equal(t, `["`+check+`"]`, gjson.Get(out, `checks.#(status=="fail")#.name`).Raw, out)
		name, _, _ := strings.Cut(settings[0], "=")
		assert.Contains(t, out, "REPRISE_"+name)
		assert.NotContains(t, out, "hunter2")
	}
}

func TestModelsPullSaysWhatToDoWhenTheHubRefuses(t *testing.T) {
	hub := httptest.NewServer(http.NotFoundHandler())
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	o := operator{t, []string{"MODEL_DIR=" + t.TempDir()}}
	o.fails("404", "models", "pull")
	o.fails("unknown command", "models", "pul")
}
