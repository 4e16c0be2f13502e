package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-proxy/reprise/admin"
)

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

func (k *keyFlags) caller() (admin.Caller, error) { return k.callerUnless("") }

// callerUnless needs no key if a tenant is named. Its errors repeat no flag's
// value, in case that is the key itself.
func (k *keyFlags) callerUnless(tenant string) (caller admin.Caller, err error) {
	if caller.Headers = map[string]string{}; tenant == "" {
		caller.APIKey, err = k.key()
	}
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
