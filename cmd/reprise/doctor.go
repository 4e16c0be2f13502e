package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin/doctor"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/internal/app"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the settings, provider, stores and model", Args: cobra.NoArgs,
		Long: "Doctor says how to fix what it finds. It works with or without a running server, and\ncontacts only what the settings name.",
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd)
		report := doctor.Examine(cmd.Context(), cfg, err)
		if err := printResult(cmd, report, *asJSON); err != nil || report.Healthy {
			return err
		}
		return errors.New("some checks failed")
	}
	return cmd
}

type pulled struct {
	Folder string `json:"folder"`
}

func newModelsCommand() *cobra.Command {
	pull := &cobra.Command{Use: "pull", Short: "Download the local embedding models, and check them", Args: cobra.NoArgs}
	asJSON := jsonFlag(pull)
	pull.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if !cfg.LocalEmbedder() {
			return errors.New("REPRISE_EMBEDDER names a remote model, so there is nothing to download")
		}
		opts := app.LocalModels(cfg)
		opts.Progress = cmd.ErrOrStderr()
		if err := embed.Pull(cmd.Context(), opts); err != nil {
			return fmt.Errorf("%w\nWithout access to the hub, set HF_ENDPOINT to a mirror, or copy the models to REPRISE_MODEL_DIR", err)
		}
		folder := cmp.Or(cfg.ModelDir, embed.DefaultModelDir())
		return printResult(cmd, outcome{pulled{folder}, "The models are ready in " + folder + "."}, *asJSON)
	}
	models := newCommandGroup("models", "Manage the local embedding models")
	models.AddCommand(pull)
	return models
}
