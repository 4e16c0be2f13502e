package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

// outcome is a command's result, for a script and for a reader.
type outcome struct {
	value any
	text  string
}

func (o outcome) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, o.text)
	return err
}

func (o outcome) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, o.value)
}

func addJSONFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print the result as JSON")
	return cmd
}

// printResult is for a command that has been through addJSONFlag.
func printResult(cmd *cobra.Command, result interface{ WriteText(io.Writer) error }) error {
	if cmd.Flag("json").Value.String() != "true" {
		return result.WriteText(cmd.OutOrStdout())
	}
	encoder := jsontext.NewEncoder(cmd.OutOrStdout(), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return json.MarshalEncode(encoder, result, json.Deterministic(true))
}

func entryCount(n int) string { return english.Plural(n, "entry", "entries") }

// printable keeps a client's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
