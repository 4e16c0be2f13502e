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
