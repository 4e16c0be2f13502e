package main

import (
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
)

func newTenantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tenant", Short: "Print the tenant id of an API key", Args: cobra.NoArgs,
		Example: "  reprise tenant --key-env OPENAI_API_KEY -H 'OpenAI-Project: proj_1'",
	}
	key := newKeyFlags(cmd, "").withHeaders(cmd)
	return onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		tenant, err := tenantOf(cmd, client, key)
		return outcome{tenant, tenant.Tenant}, err
	})
}

func tenantOf(cmd *cobra.Command, client *admin.Client, key *keyFlags) (admin.Tenant, error) {
	caller, err := key.caller()
	if err != nil {
		return admin.Tenant{}, err
	}
	return client.Tenant(cmd.Context(), caller)
}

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

// newCommandGroup fails on a mistyped subcommand, where cobra would succeed.
func newCommandGroup(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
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
