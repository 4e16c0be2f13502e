package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
)

var pathOfFormat = map[string]string{"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}

func newWarmCommand() *cobra.Command {
	var in admin.WarmRequest
	var sample, format string
	cmd := &cobra.Command{
		Use: "warm FILE --request FILE", Short: "Store an FAQ's answers before anyone asks", Args: oneFile,
		Long: `Warm stores each row of FILE as if a client had sent the sample request with that
question, and got that answer. It calls no provider, and stores all rows or none.

FILE is CSV, TSV or JSON Lines with the columns question and answer. The sample is
the JSON body that your client sends. Each question takes the place of its last
user text, or of {{question}} within that text.

The answers' token counts, and so the savings of their hits, are estimates.`,
		Example: "  reprise warm faq.csv --request sample.json --key-env OPENAI_API_KEY --pin",
	}
	key := newKeyFlags(cmd, "").withHeaders(cmd)
	cmd.Flags().StringVar(&sample, "request", "", "the `file` with the sample request's body")
	cmd.Flags().StringVar(&format, "format", "auto", "the sample's API: chat, responses, anthropic or auto")
	cmd.Flags().StringVar(&in.Path, "path", "", "the `path` and query that the client posts to, if not the API's usual one")
	cmd.Flags().StringVar(&in.TTL, "ttl", "", "keep the answers for this `duration` (default: REPRISE_TTL)")
	cmd.Flags().BoolVar(&in.Pin, "pin", false, "keep the answers until they are purged, and let no miss replace them")
	cmd.MarkFlagsOneRequired("request")
	cmd.MarkFlagsMutuallyExclusive("ttl", "pin")
	return onServer(cmd, func(client *admin.Client, args []string) (_ outcome, err error) {
		if in.Caller, err = key.caller(); err != nil {
			return outcome{}, err
		}
		req, err := readRequestFile(sample, format)
		if err != nil {
			return outcome{}, fmt.Errorf("%s: %w", sample, err)
		}
		in.Body, in.Path = string(req.Body), cmp.Or(in.Path, pathOfFormat[req.Format.Name()])
		stored, err := storeFile(cmd, args[0], func(file io.Reader, report func(admin.Progress)) (_ admin.Stored, err error) {
			if in.Rows, _, err = admin.ReadFAQ(file); err != nil {
				return admin.Stored{}, err
			}
			return client.Warm(cmd.Context(), in, report)
		})
		if err != nil {
			return outcome{}, err
		}
		text := fmt.Sprintf("Stored %s for the tenant %s at %s.", entryCount(stored.Entries), stored.Tenant, in.Path)
		if stored.Skipped > 0 {
			text += fmt.Sprintf("\nRepeated rows, skipped: %d.", stored.Skipped)
		}
		if stored.ExactOnly > 0 {
			text += fmt.Sprintf("\nOf them, %d will match only the very same words; the console's playground says why.", stored.ExactOnly)
		}
		return outcome{stored, text}, nil
	})
}
