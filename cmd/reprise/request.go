package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
)

// maxRequestFile is the server's default limit on a request.
const maxRequestFile = 64 << 20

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
	format := formats.Named(formatName)
	if format == nil {
		return nil, fmt.Errorf("unknown format %q: want chat, responses, anthropic or auto", formatName)
	}
	req, err := format.Parse(body)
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
