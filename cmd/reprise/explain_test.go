package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func explainFile(t *testing.T, content string, flags ...string) (string, error) {
	path := filepath.Join(t.TempDir(), "request.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	var out strings.Builder
	command := newExplainCommand()
	command.SetOut(&out)
	command.SetErr(&out)
	command.SetArgs(append(flags, path))
	err := command.Execute()
	return strings.ReplaceAll(out.String(), path, "FILE"), err
}

func TestExplainReadsAFileHoweverItWasSaved(t *testing.T) {
	clean := "{\n\"model\":\"gpt-4o\",\n\"messages\":[{\"role\":\"user\",\"content\":\"こんにちは\"}]}\n"
	want, err := explainFile(t, clean)
	require.NoError(t, err)
	require.Contains(t, want, "こんにちは")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, saved := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		got, err := explainFile(t, saved)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestExplainNamesWhatIsWrongWithAFile(t *testing.T) {
	for content, cause := range map[string]string{
		"{\"messages\":[{\"role\":\"user\",\"content\":\"caf\xe9\"}]}": "not UTF-8",
		`{"messages":[`: "invalid JSON",
		`{"id":"x"}`:    "no messages",
	} {
		_, err := explainFile(t, content)
		assert.ErrorContains(t, err, "request.json: ")
		assert.ErrorContains(t, err, cause)
	}
}

func TestExplainFindsTheFormat(t *testing.T) {
	const hello = `"messages":[{"role":"user","content":"Hi"}]`
	for body, format := range map[string]string{
		`{"model":"gpt-4o",` + hello + `}`:                           "chat",
		`{"model":"gpt-4o","input":"Hi"}`:                            "responses",
		`{"model":"m","system":"Be kind.",` + hello + `}`:            "anthropic",
		`{"model":"claude-sonnet-4-6","max_tokens":9,` + hello + `}`: "anthropic",
	} {
		out, err := explainFile(t, body, "--json")
		require.NoError(t, err)
		assert.Contains(t, out, `"format": "`+format+`"`)
	}
}
