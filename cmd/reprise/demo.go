package main

import (
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/server/demo"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Show hits and refusals on a built-in sample, with no API key", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), cfg.ModelDir, nil)
		},
	}
}
