package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/server"
)

type pulled struct {
	Folder string `json:"folder"`
}

func newModelsCommand() *cobra.Command {
	pull := &cobra.Command{Use: "pull", Short: "Download the local embedding models, and check them", Args: cobra.NoArgs}
	pull.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if !cfg.LocalEmbedder() {
			return errors.New("REPRISE_EMBEDDER names a remote model, so there is nothing to download")
		}
		opts := server.LocalModels(cfg)
		opts.Progress = cmd.ErrOrStderr()
		if err := embed.Pull(cmd.Context(), opts); err != nil {
			return fmt.Errorf("%w\nWithout access to the hub, set HF_ENDPOINT to a mirror, or copy the models to REPRISE_MODEL_DIR", err)
		}
		folder := cmp.Or(cfg.ModelDir, embed.DefaultModelDir())
		return printResult(cmd, outcome{pulled{folder}, "The models are ready in " + folder + "."})
	}
	models := newCommandGroup("models", "Manage the local embedding models")
	models.AddCommand(addJSONFlag(pull))
	return models
}
