package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
)

func newPurgeCommand() *cobra.Command {
	var in admin.PurgeRequest
	cmd := &cobra.Command{
		Use: "purge", Short: "Remove stored answers", Args: cobra.NoArgs,
		Long:    "Purge removes the entries that meet every selector, approved or not.",
		Example: "  reprise purge --tag pricing --dry-run\n  reprise purge --text 9.99",
	}
	flags := cmd.Flags()
	flags.Var(new(once), "entry", "the entry with this `id`, as in the Reprise-Entry header")
	flags.Var(new(once), "tag", "entries whose request had this `tag` in Reprise-Tags")
	flags.Var(new(once), "user", "entries of the end user with this `id`")
	flags.Var(new(once), "tenant", "entries of the tenant with this `id`; see reprise tenant")
	flags.Var(new(once), "model", "entries of the model with this `name`")
	flags.Var(new(once), "text", "entries whose question or answer holds all these `words`")
	flags.Var(new(once), "older-than", "entries older than this `duration`, such as 90m, 24h or 7d")
	flags.BoolVar(&in.All, "all", false, "every entry")
	flags.BoolVar(&in.DryRun, "dry-run", false, "count, and remove nothing")
	return onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		in.Selection = admin.Selection{
			Entry: given(cmd, "entry"), Tag: given(cmd, "tag"), User: given(cmd, "user"),
			Tenant: given(cmd, "tenant"), Model: given(cmd, "model"), Text: given(cmd, "text"), OlderThan: given(cmd, "older-than"),
		}
		if in.Selection == (admin.Selection{}) && !in.All {
			return outcome{}, errors.New("name what to purge with --entry, --tag, --user, --tenant, --model, --text or --older-than, or pass --all")
		}
		purged, err := client.Purge(cmd.Context(), in)
		text := "Purged " + entryCount(purged.Entries)
		if in.DryRun {
			text = "Would purge " + entryCount(purged.Entries)
		}
		if purged.Approved > 0 {
			text += fmt.Sprintf(" (%d approved)", purged.Approved)
		}
		if purged.Responses > 0 {
			text += " and " + responseCount(purged.Responses)
		}
		if purged.Warning != "" {
			text += ", but " + purged.Warning
		}
		return outcome{purged, text + "."}, err
	})
}
