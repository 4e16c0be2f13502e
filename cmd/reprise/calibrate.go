package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/eval"
	"github.com/reprise-proxy/reprise/server"
)

func newCalibrateCommand() *cobra.Command {
	var plot string
	cmd := &cobra.Command{
		Use:   "calibrate FILE",
		Short: "Find the matching settings that suit your own questions",
		Long: `Calibrate finds the settings with the most hits whose wrong-hit rate is shown to
meet REPRISE_MAX_WRONG. It uses the embedder that the settings name.

FILE is CSV, TSV or JSON Lines, gzipped or not, with one of these sets of columns:

  text,group,answer   questions that share a group share an answer (best)
  text,group          the same without answers; consensus is not tested
  text,answer         logged questions and answers, without labels
  a,b,same            labelled pairs; consensus is not tested

A request log with responses, as replay reads it, counts as text,answer.`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			// The rule also keeps a slip from overwriting the data.
			if ext := strings.ToLower(filepath.Ext(plot)); plot != "" && ext != ".html" && ext != ".htm" {
				return errors.New("--plot: the name must end in .html")
			}
			result, err := calibrate(cmd, args[0])
			if err != nil {
				return err
			}
			if err := printResult(cmd, result); err != nil || plot == "" {
				return err
			}
			return savePlot(cmd, result, plot)
		},
	}
	cmd.Flags().StringVar(&plot, "plot", "reprise-calibration.html", "write the plot to this `file`; empty for none")
	return addJSONFlag(cmd)
}

func calibrate(cmd *cobra.Command, path string) (*eval.Calibration, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	data, err := withFile(path, eval.ReadDataset)
	if err != nil {
		return nil, err
	}
	embedder := server.NewEmbedder(cfg)
	defer embedder.Close()
	if err := embedder.Wait(cmd.Context()); err != nil {
		return nil, err
	}
	return eval.Calibrate(cmd.Context(), data, eval.CalibrateOptions{Config: cfg, Embedder: embedder, Progress: cmd.ErrOrStderr()})
}

func savePlot(cmd *cobra.Command, result *eval.Calibration, path string) error {
	var page bytes.Buffer
	if err := result.WritePlot(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("--plot: %w", err)
	}
	cmd.PrintErrln("The plot is in", path)
	return nil
}
