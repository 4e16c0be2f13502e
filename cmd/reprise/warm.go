package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
)

var pathOfFormat = map[string]string{"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}

// warmFlags are those of an FAQ for a tenant, and of one for a sample's context.
type warmFlags struct {
	faq            admin.FAQRequest
	inContext      admin.WarmRequest
	sample, format string
}

func newWarmCommand() *cobra.Command {
	var in warmFlags
	cmd := &cobra.Command{
		Use: "warm FILE", Short: "Load an FAQ of approved answers", Args: oneFile,
		Long: `Warm loads the rows of FILE as approved answers, all or none, and calls no provider.
They answer any end user's first question, whatever the model and system prompt.
Warming again updates them.

FILE is a workbook (.xlsx), CSV, TSV or JSON Lines with the columns question and answer.

With --request, each row is stored as if a client had sent that request body with the
row's question in place of its last user text, or of {{question}} within that text.
Such answers serve only that context.

The answers' token counts, and so the savings of their hits, are estimates.`,
		Example: "  reprise warm faq.xlsx --key-env OPENAI_API_KEY --prune\n  reprise warm faq.csv --request sample.json --tenant shop --pin",
	}
	key, flags := newKeyFlags(cmd, "").withHeaders(cmd), cmd.Flags()
	flags.StringVar(&in.faq.Tenant, "tenant", "", "the tenant's `id` or name, in place of its API key")
	flags.StringVar(&in.faq.Namespace, "namespace", "", "serve only the requests with this `name` in Reprise-Namespace")
	flags.BoolVar(&in.faq.Prune, "prune", false, "remove the rows of earlier files that this one lacks")
	flags.StringVar(&in.sample, "request", "", "the `file` with a sample request's body")
	flags.StringVar(&in.format, "format", "auto", "the sample's API: chat, responses, anthropic or auto")
	flags.StringVar(&in.inContext.Path, "path", "", "the `path` and query that the sample is posted to, if not the API's usual one")
	flags.StringVar(&in.inContext.TTL, "ttl", "", "with --request, keep the answers for this `duration` (default: REPRISE_TTL)")
	flags.BoolVar(&in.inContext.Pin, "pin", false, "with --request, approve the answers too")
	cmd.MarkFlagsOneRequired("tenant", "key-env", "key-file")
	for _, pair := range [][]string{{"ttl", "pin"}, {"request", "prune"}, {"tenant", "key-env", "key-file"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	return onServer(cmd, func(client *admin.Client, args []string) (_ outcome, err error) {
		if in.faq.Caller, err = key.callerUnless(in.faq.Tenant); err != nil {
			return outcome{}, err
		}
		if err := in.readSample(); err != nil {
			return outcome{}, err
		}
		stored, err := storeFile(cmd, args[0], func(file io.Reader, report func(admin.Progress)) (stored admin.Stored, err error) {
			rows, sections, err := admin.ReadFAQ(file)
			if err != nil {
				return stored, err
			}
			if in.faq.Rows, in.inContext.Rows = rows, rows; in.sample == "" {
				stored, err = client.LoadFAQ(cmd.Context(), in.faq, report)
			} else {
				stored, err = client.Warm(cmd.Context(), in.inContext, report)
			}
			stored.Sections = sections
			return stored, err
		})
		if err != nil {
			return outcome{}, err
		}
		return outcome{stored, in.describe(stored)}, nil
	})
}

func (in *warmFlags) readSample() error {
	warm := &in.inContext
	if in.sample == "" {
		if warm.TTL != "" || warm.Path != "" {
			return errors.New("--ttl and --path go with --request; an FAQ lasts until it is removed, and serves every API")
		}
		return nil
	}
	req, err := readRequestFile(in.sample, in.format)
	if err != nil {
		return fmt.Errorf("%s: %w", in.sample, err)
	}
	warm.Caller, warm.Tenant, warm.Body, warm.Path = in.faq.Caller, in.faq.Tenant, string(req.Body), cmp.Or(warm.Path, pathOfFormat[req.Format.Name()])
	if in.faq.Namespace != "" {
		warm.Headers["reprise-namespace"] = in.faq.Namespace
	}
	return nil
}

func (in *warmFlags) describe(stored *admin.Stored) string {
	where := "in its FAQ"
	if in.sample != "" {
		where = "at " + in.inContext.Path
	}
	text := fmt.Sprintf("Stored %s for the tenant %s %s.", entryCount(stored.Entries), stored.Tenant, where)
	if stored.Removed > 0 {
		text += fmt.Sprintf("\nRows that are gone, removed: %d.", stored.Removed)
	}
	if stored.Skipped > 0 {
		text += fmt.Sprintf("\nRepeated rows, skipped: %d.", stored.Skipped)
	}
	if n := len(stored.Sections); n > 0 {
		text += fmt.Sprintf("\nRows without an answer, skipped as section titles: %d, at %s.", n, strings.Join(stored.Sections[:min(n, 10)], "; "))
	}
	if stored.ExactOnly > 0 {
		text += fmt.Sprintf("\nOf them, %d will match only the very same words; the console's playground says why.", stored.ExactOnly)
	}
	return text
}
