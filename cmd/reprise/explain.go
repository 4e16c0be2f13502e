package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/prompt/prefix"
)

// maxRequestFile is the server's default limit on a request.
const maxRequestFile = 64 << 20

type explainFlags struct {
	profile, format       string
	behindHistory, asJSON bool
}

func newExplainCommand() *cobra.Command {
	var flags explainFlags
	command := &cobra.Command{
		Use:   "explain REQUEST.json...",
		Short: "Show how requests would be laid out for the provider's prompt cache",
		Long: "Explain shows each request's blocks, what would move and why, where the prefix breaks\n" +
			"between one request and the next, and the tokens at stake. It sends nothing anywhere.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error { return flags.explain(command.OutOrStdout(), paths) },
	}
	set := command.Flags()
	set.StringVar(&flags.profile, "profile", "auto", "provider profile; auto is anthropic for that format and otherwise openai")
	set.StringVar(&flags.format, "format", "auto", "API format: chat, responses, anthropic or auto")
	set.BoolVar(&flags.behindHistory, "behind-history", false, "plan as with REPRISE_VOLATILE_BEHIND_HISTORY=true")
	set.BoolVar(&flags.asJSON, "json", false, "print the report as JSON")
	return command
}

func (f explainFlags) explain(out io.Writer, paths []string) error {
	var samples []prefix.Sample
	for _, path := range paths {
		req, err := readRequestFile(path, f.format)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		samples = append(samples, prefix.Sample{Name: path, Request: req})
	}
	if f.profile == "auto" {
		f.profile = "openai"
		if samples[0].Request.Format.Name() == "anthropic" {
			f.profile = "anthropic"
		}
	}
	profile, err := prefix.ParseProfile(f.profile)
	if err != nil {
		return err
	}
	report := prefix.Explain(prefix.Options{Profile: profile, BehindHistory: f.behindHistory}, samples)
	if f.asJSON {
		return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), report)
	}
	_, err = fmt.Fprint(out, report)
	return err
}

func readRequestFile(path, formatName string) (*llm.Request, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxRequestFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxRequestFile:
		return nil, errors.New("the file is larger than 64 MB")
	case !utf8.Valid(body), bytes.IndexByte(body, 0) >= 0:
		return nil, errors.New("the file is not UTF-8, nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	if formatName == "auto" {
		formatName = guessRequestFormat(body)
	}
	formats := []llm.Format{chat.Format{}, responses.Format{}, anthropic.Format{}}
	i := slices.IndexFunc(formats, func(f llm.Format) bool { return f.Name() == formatName })
	if i < 0 {
		return nil, fmt.Errorf("unknown format %q: want chat, responses, anthropic or auto", formatName)
	}
	req, err := formats[i].Parse(body)
	if err == nil && len(req.Messages) == 0 {
		return nil, fmt.Errorf("no messages found in the %s format: give one request body a file, or set --format", formatName)
	}
	return req, err
}

// guessRequestFormat looks for members that only one format has.
func guessRequestFormat(body []byte) string {
	has := func(paths ...string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return gjson.GetBytes(body, path).Exists() })
	}
	switch {
	case has("input", "instructions") && !has("messages"):
		return "responses"
	case has("system", "stop_sequences", "tools.0.input_schema", `messages.#(content.0.type=="tool_result")`):
		return "anthropic"
	case has(`[@this].#(model%"claude*")`) && has("max_tokens") && !has(`messages.#(role=="system")`, "tools"):
		return "anthropic"
	}
	return "chat"
}
