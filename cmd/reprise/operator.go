package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-proxy/reprise/admin"
)

func addOperatorCommands(root *cobra.Command) {
	group := &cobra.Group{ID: "operator", Title: "Commands for a running server, found by the same settings:"}
	root.AddGroup(group)
	for _, cmd := range []*cobra.Command{
		newStatsCommand(), newPurgeCommand(), newWarmCommand(), newExportCommand(), newImportCommand(),
		newTenantCommand(), newEraseCommand(), newSessionsCommand(),
	} {
		cmd.GroupID = group.ID
		root.AddCommand(cmd)
	}
}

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

// onServer makes cmd run against the admin API, and gives it --json.
func onServer(cmd *cobra.Command, run func(client *admin.Client, args []string) (outcome, error)) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		client, err := admin.NewClient(cfg)
		if err != nil {
			return err
		}
		result, err := run(client, args)
		if err != nil {
			return err
		}
		return printResult(cmd, result, *asJSON)
	}
	return cmd
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

// given returns a flag's value if the flag was given, even an empty one.
func given(cmd *cobra.Command, name string) *string {
	if flag := cmd.Flag(name); flag.Changed {
		return new(flag.Value.String())
	}
	return nil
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

// keyFlags say where an API key is. The key itself is never an argument,
// which the process list and the shell's history would show.
type keyFlags struct {
	prefix, variable, file string
	headers                []string
}

func newKeyFlags(cmd *cobra.Command, prefix string) *keyFlags {
	k := &keyFlags{prefix: prefix}
	cmd.Flags().StringVar(&k.variable, prefix+"key-env", "", "the `name` of the environment variable that holds the API key")
	cmd.Flags().StringVar(&k.file, prefix+"key-file", "", "the `file` that holds the API key")
	cmd.MarkFlagsMutuallyExclusive(prefix+"key-env", prefix+"key-file")
	return k
}

func (k *keyFlags) withHeaders(cmd *cobra.Command) *keyFlags {
	cmd.Flags().StringArrayVarP(&k.headers, "header", "H", nil, "another header that the client sends, as `'Name: value'`")
	return k
}

// caller's errors repeat no flag's value, in case that is the key itself.
func (k *keyFlags) caller() (admin.Caller, error) {
	key, err := k.key()
	caller := admin.Caller{APIKey: key, Headers: map[string]string{}}
	for _, header := range k.headers {
		name, value, ok := strings.Cut(header, ":")
		if name = strings.ToLower(strings.TrimSpace(name)); !ok || name == "" {
			return caller, errors.New("--header must have the form 'Name: value'")
		}
		if name == "authorization" || strings.HasSuffix(name, "api-key") {
			return caller, errors.New("give the API key by --key-env or --key-file, and not by --header")
		}
		if earlier, repeated := caller.Headers[name]; repeated {
			value = earlier + "," + strings.TrimSpace(value)
		}
		caller.Headers[name] = value
	}
	return caller, err
}

func (k *keyFlags) key() (string, error) {
	key := os.Getenv(k.variable)
	if k.file != "" {
		text, err := os.ReadFile(k.file)
		if err != nil {
			return "", fmt.Errorf("--%skey-file: %w", k.prefix, errors.Unwrap(err))
		}
		if text, _, err = transform.Bytes(encoding.BOMOverride(transform.Nop), text); err != nil {
			return "", fmt.Errorf("--%skey-file: %w", k.prefix, err)
		}
		key = string(text)
	}
	if key = strings.TrimSpace(key); key == "" || strings.ContainsFunc(key, unicode.IsSpace) {
		return "", fmt.Errorf("--%skey-env must name a variable, or --%[1]skey-file a file, that holds the API key and nothing else", k.prefix)
	}
	return key, nil
}
