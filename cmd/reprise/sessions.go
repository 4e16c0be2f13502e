package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/session"
)

func newSessionsCommand() *cobra.Command {
	move := &cobra.Command{
		Use: "move", Short: "Give a tenant's sessions and stored responses to a new key", Args: cobra.NoArgs,
		Example: "  reprise sessions move --from-key-env OLD_KEY --to-key-env NEW_KEY",
	}
	from, to := tenantFlags(move, "from"), tenantFlags(move, "to")
	sessions := newCommandGroup("sessions", "Manage conversation memory")
	sessions.AddCommand(onServer(move, func(client *admin.Client, _ []string) (_ outcome, err error) {
		var in admin.MoveRequest
		if in.From, err = from(client); err != nil {
			return outcome{}, err
		}
		if in.To, err = to(client); err != nil {
			return outcome{}, err
		}
		moved, err := client.Move(move.Context(), in)
		return outcome{moved, "Moved " + sessionCounts(moved) + " to the tenant " + in.To + "."}, err
	}))
	return sessions
}

// tenantFlags lets a tenant be named by its id or by its key.
func tenantFlags(cmd *cobra.Command, name string) func(*admin.Client) (string, error) {
	cmd.Flags().String(name, "", "the tenant's `id`, in place of its key")
	key := newKeyFlags(cmd, name+"-")
	cmd.MarkFlagsOneRequired(name, name+"-key-env", name+"-key-file")
	cmd.MarkFlagsMutuallyExclusive(name, name+"-key-env", name+"-key-file")
	return func(client *admin.Client) (string, error) {
		if id := given(cmd, name); id != nil {
			return *id, nil
		}
		tenant, err := tenantOf(cmd, client, key)
		return tenant.Tenant, err
	}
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
	return english.Plural(n.Sessions, "session", "") + " and " + responseCount(n.Responses)
}

func responseCount(n int) string { return english.Plural(n, "stored response", "") }
