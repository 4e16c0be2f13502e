package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
)

func addOperatorCommands(root *cobra.Command) {
	group := &cobra.Group{ID: "operator", Title: "Commands for a running server, found by the same settings:"}
	root.AddGroup(group)
	for _, cmd := range []*cobra.Command{
		newStatsCommand(), newReportCommand(), newPurgeCommand(), newWarmCommand(), newExportCommand(), newImportCommand(),
		newTenantCommand(), newEraseCommand(), newSessionsCommand(),
	} {
		cmd.GroupID = group.ID
		root.AddCommand(cmd)
	}
}

// onServer makes cmd run against the admin API, and gives it --json.
func onServer(cmd *cobra.Command, run func(client *admin.Client, args []string) (outcome, error)) *cobra.Command {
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
		return printResult(cmd, result)
	}
	return addJSONFlag(cmd)
}

// given returns a flag's value if the flag was given, even an empty one.
func given(cmd *cobra.Command, name string) *string {
	if flag := cmd.Flag(name); flag.Changed {
		return new(flag.Value.String())
	}
	return nil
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
