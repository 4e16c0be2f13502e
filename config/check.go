package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/prompt/prefix"
)

const (
	defaultUpstream  = "https://api.openai.com/v1"
	defaultAnthropic = "https://api.anthropic.com/v1"

	localEmbedderTimeout  = 90 * time.Millisecond
	remoteEmbedderTimeout = 180 * time.Millisecond
)

func (c *Config) checkTags() error {
	var problems []error
	fields := settings()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		tag, value := fields[name].Tag, reflect.ValueOf(c).Elem().FieldByIndex(fields[name].Index)
		allowed := strings.Fields(tag.Get("oneof"))
		switch {
		case len(allowed) > 0 && !slices.Contains(allowed, value.String()):
			problems = append(problems, fmt.Errorf("%s: must be one of %s", name, strings.Join(allowed, ", ")))
		case tag.Get("positive") != "" && value.Int() <= 0:
			problems = append(problems, fmt.Errorf("%s: must be above zero", name))
		case value.CanInt() && value.Int() < 0 && value.Type() != reflect.TypeOf(c.LogLevel):
			problems = append(problems, fmt.Errorf("%s: must not be negative", name))
		}
	}
	return errors.Join(problems...)
}

func (c *Config) checkCombinations() error {
	var problems []error
	refuse := func(wrong bool, name, rule string) {
		if wrong {
			problems = append(problems, fmt.Errorf("%s%s: %s", Prefix, name, rule))
		}
	}
	const anyoneCouldSpend = "needs REPRISE_CLIENT_KEYS, or anyone who reaches the port could spend it"
	refuse(c.UpstreamKey != "" && c.ClientKeys == nil, "UPSTREAM_KEY", anyoneCouldSpend)
	refuse(c.AnthropicKey != "" && c.ClientKeys == nil, "ANTHROPIC_KEY", anyoneCouldSpend)
	refuse(c.AnthropicKey != "" && c.messagesFollowUpstream(), "ANTHROPIC_KEY",
		"needs REPRISE_ANTHROPIC_URL, or it would be sent to REPRISE_UPSTREAM_URL")
	refuse((c.TLSCert == "") != (c.TLSKey == ""), "TLS_CERT", "goes together with REPRISE_TLS_KEY")
	refuse(!c.LocalEmbedder() && !c.EmbedderURL.IsSet(), "EMBEDDER",
		"must be local, local-english, or the name of a model at REPRISE_EMBEDDER_URL")
	refuse(c.LocalEmbedder() && c.EmbedderURL.IsSet(), "EMBEDDER_URL", "needs a model's name in REPRISE_EMBEDDER")
	refuse(c.MatchParams != nil && c.SimilarityThreshold != Threshold{}, "MATCH_PARAMS",
		"needs REPRISE_SIMILARITY_THRESHOLD=auto")
	refuse(c.RecordFile != "" && c.Mode != "shadow", "RECORD_FILE", "needs REPRISE_MODE=shadow, in which the provider answers every request")
	refuse(c.MaxBuffered < c.MaxBody, "MAX_BUFFERED", "must be at least REPRISE_MAX_BODY")
	if c.Profile != "auto" {
		if _, err := prefix.ParseProfile(c.Profile); err != nil {
			refuse(true, "PROFILE", err.Error())
		}
	}
	return errors.Join(problems...)
}

// messagesFollowUpstream keeps a gateway's credentials away from Anthropic
// when the operator named only the gateway.
func (c *Config) messagesFollowUpstream() bool {
	return !c.AnthropicURL.IsSet() && c.UpstreamURL.String() != defaultUpstream
}

// deriveDefaults fills in the settings whose default depends on others.
func (c *Config) deriveDefaults() error {
	if c.messagesFollowUpstream() {
		c.AnthropicURL, c.AnthropicKey, c.AnthropicKeyFile = c.UpstreamURL, c.UpstreamKey, c.UpstreamKeyFile
	} else if !c.AnthropicURL.IsSet() {
		if err := c.AnthropicURL.UnmarshalText([]byte(defaultAnthropic)); err != nil {
			return err
		}
	}
	if !c.JudgeURL.IsSet() {
		c.JudgeURL, c.JudgeKey = c.UpstreamURL, cmp.Or(c.JudgeKey, c.UpstreamKey)
	}
	if c.LocalEmbedder() {
		c.EmbedderTimeout = cmp.Or(c.EmbedderTimeout, localEmbedderTimeout)
	} else {
		c.EmbedderTimeout = cmp.Or(c.EmbedderTimeout, remoteEmbedderTimeout)
	}
	c.KeepStale = max(c.KeepStale, c.StaleIfError)
	if c.DataDir == "" {
		dir, err := userDataDir()
		if err != nil {
			return fmt.Errorf("%sDATA_DIR: must be set, since %w", Prefix, err)
		}
		c.DataDir = filepath.Join(dir, "reprise")
	}
	return nil
}

func userDataDir() (string, error) {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
