package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func parse(pairs ...string) (*Config, error) {
	variables := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[Prefix+name] = value
	}
	return Parse(variables)
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheExampleListsEverySettingWithItsDefault(t *testing.T) {
	example, err := readEnvFile("../config.example.env")
	require.NoError(t, err)
	defaults := map[string]string{}
	for name, field := range settings() {
		defaults[name] = field.Tag.Get("envDefault")
	}
	require.Equal(t, defaults, example)

	fromExample, err := Parse(example)
	require.NoError(t, err)
	fromNothing, err := Parse(nil)
	require.NoError(t, err)
	require.Equal(t, fromNothing, fromExample)
}

func TestABadSettingIsNamedWithItsRule(t *testing.T) {
	for setting, rule := range map[string]string{
		"SIMILARITY_TRESHOLD=0.9":          "no such setting",
		"TTL_FILE=/dev/null":               "no such setting",
		"SIMILARITY_THRESHOLD=92":          "auto, off, or a cosine",
		"SIMILARITY_THRESHOLD=NaN":         "auto, off, or a cosine",
		"TTL=3600":                         "with a unit",
		"TTL=0s":                           "above zero",
		"COLLAPSE_WAIT=-1s":                "negative",
		"MODE=dry":                         "serve, shadow",
		"LISTEN=8080":                      "host and port",
		"MAX_BODY=lots":                    "such as 64MB",
		"MAX_WRONG=2":                      "at most 1",
		"AUDIT_EVERY=often":                "whole number",
		"VOLATILE_BEHIND_HISTORY=maybe":    "true or false",
		"UPSTREAM_URL=api.openai.com":      "http://",
		"UPSTREAM_URL=https://u:sekrit@h/": "password",
		"UPSTREAM_KEY=sekrit":              "REPRISE_CLIENT_KEYS",
		"CLIENT_KEYS=sekrit":               "tenant:key",
		"CLIENT_KEYS=a:sekrit,b:sekrit":    "two tenants",
		"ENCRYPTION_KEY=sekrit":            "64 hexadecimal",
		"EMBEDDER=lokal":                   "REPRISE_EMBEDDER_URL",
		"PROFILE=acme":                     "openai",
		"IGNORE_CONTEXT=(":                 "missing closing",
		"TLS_CERT=cert.pem":                "REPRISE_TLS_KEY",
		"ADMIN_TOKEN_FILE=/no/such/file":   "/no/such/file",
	} {
		_, err := parse(setting)
		name, _, _ := strings.Cut(setting, "=")
		require.ErrorContains(t, err, Prefix+name+": ", setting)
		require.ErrorContains(t, err, rule, setting)
		require.NotContains(t, err.Error(), "sekrit")
	}
}

func TestMessagesFollowAnUpstreamThatWasChanged(t *testing.T) {
	cfg, err := parse("UPSTREAM_URL=http://gateway/v1/", "CLIENT_KEYS=a:k", "UPSTREAM_KEY=held")
	require.NoError(t, err)
	require.Equal(t, "http://gateway/v1", cfg.AnthropicURL.String())
	require.Equal(t, "held", cfg.AnthropicKey)

	cfg, err = parse("CLIENT_KEYS=a:k", "UPSTREAM_KEY=held", "JUDGE_URL=http://judge/v1")
	require.NoError(t, err)
	require.Equal(t, defaultAnthropic, cfg.AnthropicURL.String())
	require.Empty(t, cfg.AnthropicKey+cfg.JudgeKey, "a key stays with its own upstream")

	_, err = parse("UPSTREAM_URL=http://gateway/v1", "CLIENT_KEYS=a:k", "ANTHROPIC_KEY=held")
	require.ErrorContains(t, err, "REPRISE_ANTHROPIC_URL")
}

func TestSecretsCanComeFromFiles(t *testing.T) {
	keys := writeFile(t, "\ufeffacme:one\r\nacme:two\r\nother:three\r\n")
	cfg, err := parse("CLIENT_KEYS_FILE="+keys, "CLIENT_KEYS=", "ADMIN_TOKEN_FILE="+writeFile(t, "token\n"))
	require.NoError(t, err)
	require.Equal(t, ClientKeys{"one": "acme", "two": "acme", "three": "other"}, cfg.ClientKeys)
	require.Equal(t, "token", cfg.AdminToken)

	_, err = parse("CLIENT_KEYS_FILE=" + writeFile(t, "\n"))
	require.ErrorContains(t, err, "empty", "an empty file must not open the port to anyone")
	_, err = parse("CLIENT_KEYS_FILE="+keys, "CLIENT_KEYS=a:b")
	require.ErrorContains(t, err, "either")
}

func TestAnEnvFileIsNeverMisreadSilently(t *testing.T) {
	t.Setenv("REPRISE_TTL", "")
	cfg, err := Load(writeFile(t, "REPRISE_ADMIN_TOKEN= # none\nREPRISE_TTL=2h # costs $5\nREPRISE_TTL=\nREPRISE_JUDGE_KEY='a$B\\n#'\nREPRISE_DATA_DIR=C:\\new"))
	require.NoError(t, err)
	require.Empty(t, cfg.AdminToken)
	require.Equal(t, 2*time.Hour, cfg.TTL)
	require.Equal(t, `a$B\n#`, cfg.JudgeKey)
	require.Equal(t, `C:\new`, cfg.DataDir)

	for line, cause := range map[string]string{
		"REPRISE_ADMIN_TOKEN=ab$CD": "single quotes", "REPRISE_ADMIN_TOKEN=$CD": "single quotes", `REPRISE_DATA_DIR="C:\new"`: "single quotes",
		"reprise_ttl=1h": "capitals", "REPRISE_DATA_DIR=~/data": "whole path",
	} {
		_, err := Load(writeFile(t, line))
		require.ErrorContains(t, err, cause, line)
	}
}

func TestAnEnvFileReadsAsPeopleSaveIt(t *testing.T) {
	const clean = "REPRISE_TTL=2h\n# a comment\n\nexport REPRISE_MODE = \"shadow\" # why\nREPRISE_SHARE=tenant"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	t.Setenv("REPRISE_SHARE", "user")
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		cfg, err := Load(writeFile(t, text))
		require.NoError(t, err)
		require.Equal(t, 2*time.Hour, cfg.TTL)
		require.Equal(t, "shadow", cfg.Mode)
		require.Equal(t, "user", cfg.Share, "the environment wins")
	}

	_, err = Load(writeFile(t, "REPRISE_TTL=2h\nREPRISE_ADMIN_TOKEN=\"sekrit\n"))
	require.ErrorContains(t, err, "line 2")
	require.NotContains(t, err.Error(), "sekrit")
}
