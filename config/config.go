// Package config reads and checks Reprise's settings.
package config

import (
	"log/slog"
	"regexp"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/prompt/volatile"
	"github.com/reprise-proxy/reprise/tenant"
)

// Config holds every setting. config.example.env says what each one means.
//
// Beside the tags of caarlos0/env, a field may have these: oneof lists its
// values, positive forbids zero, and secret lets NAME_FILE supply it.
type Config struct {
	Listen      Address `env:"LISTEN" envDefault:"127.0.0.1:8080"`
	AdminListen Address `env:"ADMIN_LISTEN" envDefault:"127.0.0.1:8081"`
	AdminToken  string  `env:"ADMIN_TOKEN" secret:"true"`
	TLSCert     string  `env:"TLS_CERT"`
	TLSKey      string  `env:"TLS_KEY"`

	UpstreamURL  URL        `env:"UPSTREAM_URL" envDefault:"https://api.openai.com/v1"`
	AnthropicURL URL        `env:"ANTHROPIC_URL"`
	UpstreamKey  string     `env:"UPSTREAM_KEY" secret:"true"`
	AnthropicKey string     `env:"ANTHROPIC_KEY" secret:"true"`
	ClientKeys   ClientKeys `env:"CLIENT_KEYS" secret:"true"`
	// The files that UpstreamKey and AnthropicKey were read from, if any.
	UpstreamKeyFile, AnthropicKeyFile string

	Mode          string                `env:"MODE" envDefault:"serve" oneof:"serve shadow"`
	TTL           time.Duration         `env:"TTL" envDefault:"24h" positive:"true"`
	KeepStale     time.Duration         `env:"KEEP_STALE" envDefault:"1h"`
	StaleIfError  time.Duration         `env:"STALE_IF_ERROR" envDefault:"0s"`
	CollapseWait  time.Duration         `env:"COLLAPSE_WAIT" envDefault:"30s"`
	Share         string                `env:"SHARE" envDefault:"user" oneof:"user common tenant"`
	Passages      string                `env:"PASSAGES" envDefault:"auto" oneof:"auto exact"`
	Ignore        volatile.Kinds        `env:"IGNORE"`
	IgnoreContext *regexp.Regexp        `env:"IGNORE_CONTEXT"`
	IgnoreHeaders tenant.IgnoredHeaders `env:"IGNORE_HEADERS"`

	SimilarityThreshold Threshold     `env:"SIMILARITY_THRESHOLD" envDefault:"auto"`
	MatchParams         *match.Params `env:"MATCH_PARAMS"`
	MaxWrong            Fraction      `env:"MAX_WRONG" envDefault:"0.02"`
	AuditEvery          int           `env:"AUDIT_EVERY" envDefault:"50"`
	JudgeModel          string        `env:"JUDGE_MODEL"`
	JudgeURL            URL           `env:"JUDGE_URL"`
	JudgeKey            string        `env:"JUDGE_KEY" secret:"true"`
	JudgeTimeout        time.Duration `env:"JUDGE_TIMEOUT" envDefault:"3s" positive:"true"`

	Embedder        string        `env:"EMBEDDER" envDefault:"local"`
	EmbedderURL     URL           `env:"EMBEDDER_URL"`
	EmbedderKey     string        `env:"EMBEDDER_KEY" secret:"true"`
	EmbedderTimeout time.Duration `env:"EMBEDDER_TIMEOUT"`
	ModelDir        string        `env:"MODEL_DIR"`

	Reorder               string `env:"REORDER" envDefault:"on" oneof:"on off"`
	Profile               string `env:"PROFILE" envDefault:"auto"`
	VolatileBehindHistory bool   `env:"VOLATILE_BEHIND_HISTORY" envDefault:"false"`
	PricesFile            string `env:"PRICES_FILE"`

	DataDir          string        `env:"DATA_DIR"`
	MaxSize          Size          `env:"MAX_SIZE" envDefault:"1GB"`
	TenantShare      Fraction      `env:"TENANT_SHARE" envDefault:"0.25"`
	EncryptionKey    EncryptionKey `env:"ENCRYPTION_KEY" secret:"true"`
	RedisURL         string        `env:"REDIS_URL" secret:"true"`
	QdrantURL        URL           `env:"QDRANT_URL"`
	QdrantKey        string        `env:"QDRANT_KEY" secret:"true"`
	QdrantCollection string        `env:"QDRANT_COLLECTION" envDefault:"reprise"`
	QdrantShards     int           `env:"QDRANT_SHARDS" envDefault:"0"`
	QdrantReplicas   int           `env:"QDRANT_REPLICAS" envDefault:"1" positive:"true"`
	StoreTimeout     time.Duration `env:"STORE_TIMEOUT" envDefault:"100ms" positive:"true"`

	Sessions

	MaxBody         Size          `env:"MAX_BODY" envDefault:"64MB"`
	MaxAnswer       Size          `env:"MAX_ANSWER" envDefault:"16MB"`
	MaxBuffered     Size          `env:"MAX_BUFFERED" envDefault:"256MB"`
	HeaderTimeout   time.Duration `env:"HEADER_TIMEOUT" envDefault:"30m" positive:"true"`
	IdleTimeout     time.Duration `env:"IDLE_TIMEOUT" envDefault:"10m" positive:"true"`
	ShutdownTimeout time.Duration `env:"SHUTDOWN_TIMEOUT" envDefault:"5m"`

	LogLevel        slog.Level `env:"LOG_LEVEL" envDefault:"info"`
	LogFormat       string     `env:"LOG_FORMAT" envDefault:"text" oneof:"text json"`
	RecordFile      string     `env:"RECORD_FILE"`
	RecordMaxSize   Size       `env:"RECORD_MAX_SIZE" envDefault:"256MB"`
	RecentDecisions int        `env:"RECENT_DECISIONS" envDefault:"500"`
}

// The embedders that run inside the process.
const (
	EmbedderLocal        = "local"
	EmbedderLocalEnglish = "local-english"
)

// LocalEmbedder reports whether questions are embedded inside the process.
func (c *Config) LocalEmbedder() bool {
	return c.Embedder == EmbedderLocal || c.Embedder == EmbedderLocalEnglish
}

// Matching returns the parameters that judge rewordings in a model's space.
func (c *Config) Matching(model string) match.Params {
	switch threshold := c.SimilarityThreshold; {
	case threshold.Off:
		return match.Params{}
	case threshold.Cosine > 0:
		return match.Threshold(float64(threshold.Cosine))
	case c.MatchParams != nil:
		return *c.MatchParams
	}
	return match.ParamsFor(model)
}

// EncryptionKey is the key for data at rest. Its Key is nil if none is set.
type EncryptionKey struct{ Key *seal.Key }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *EncryptionKey) UnmarshalText(text []byte) (err error) {
	k.Key, err = seal.ParseKey(string(text))
	return err
}
