package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/server/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the settings, provider, stores and model", Args: cobra.NoArgs,
		Long: "Doctor says how to fix what it finds. It works with or without a running server, and\ncontacts only what the settings name.",
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd)
		report := doctor.Examine(cmd.Context(), cfg, err)
		if err := printResult(cmd, report); err != nil || report.Healthy {
			return err
		}
		return errors.New("some checks failed")
	}
	return addJSONFlag(cmd)
}
