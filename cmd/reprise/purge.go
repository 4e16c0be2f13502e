package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/session"
)

func newPurgeCommand() *cobra.Command {
	var in admin.PurgeRequest
	cmd := &cobra.Command{
		Use: "purge", Short: "Remove stored answers", Args: cobra.NoArgs,
		Long:    "Purge removes the entries that meet every selector, pinned or not.",
		Example: "  reprise purge --tag pricing --dry-run\n  reprise purge --model gpt-4o --older-than 12h",
	}
	flags := cmd.Flags()
	flags.Var(new(once), "entry", "the entry with this `id`, as in the Reprise-Entry header")
	flags.Var(new(once), "tag", "entries whose request had this `tag` in Reprise-Tags")
	flags.Var(new(once), "user", "entries of the end user with this `id`")
	flags.Var(new(once), "tenant", "entries of the tenant with this `id`; see reprise tenant")
	flags.Var(new(once), "model", "entries of the model with this `name`")
	flags.Var(new(once), "older-than", "entries older than this `duration`, such as 90m or 24h")
	flags.BoolVar(&in.All, "all", false, "every entry")
	flags.BoolVar(&in.DryRun, "dry-run", false, "count, and remove nothing")
	return onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		in.Selection = admin.Selection{
			Entry: given(cmd, "entry"), Tag: given(cmd, "tag"), User: given(cmd, "user"),
			Tenant: given(cmd, "tenant"), Model: given(cmd, "model"), OlderThan: given(cmd, "older-than"),
		}
		if in.Selection == (admin.Selection{}) && !in.All {
			return outcome{}, errors.New("name what to purge with --entry, --tag, --user, --tenant, --model or --older-than, or pass --all")
		}
		purged, err := client.Purge(cmd.Context(), in)
		if in.DryRun {
			return outcome{purged, "Would purge " + entryCount(purged.Entries) + "."}, err
		}
		return outcome{purged, "Purged " + entryCount(purged.Entries) + "."}, err
	})
}

// once is a flag that refuses a second value, which would silently replace
// the first and leave its data in place.
type once struct{ value *string }

func (o *once) Type() string { return "string" }

func (o *once) String() string {
	if o.value == nil {
		return ""
	}
	return *o.value
}

func (o *once) Set(value string) error {
	if o.value != nil {
		return errors.New("it takes one value; run the command once for each")
	}
	o.value = &value
	return nil
}

func newEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "erase --user ID", Short: "Remove all data of one end user", Args: cobra.NoArgs,
		Long: "Erase removes an end user's sessions, stored responses and cached answers, and what the console holds of them.",
	}
	cmd.Flags().Var(new(once), "user", "the end user's `id`, as clients send it")
	cmd.Flags().Var(new(once), "tenant", "only within the tenant with this `id`")
	cmd.MarkFlagsOneRequired("user")
	return onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		erased, err := client.Erase(cmd.Context(), admin.EraseRequest{User: *given(cmd, "user"), Tenant: given(cmd, "tenant")})
		return outcome{erased, fmt.Sprintf("Erased %s, and %s of the cache.", sessionCounts(erased.Counts), entryCount(erased.Entries))}, err
	})
}

func sessionCounts(n session.Counts) string {
	return english.Plural(n.Sessions, "session", "") + " and " + english.Plural(n.Responses, "stored response", "")
}
