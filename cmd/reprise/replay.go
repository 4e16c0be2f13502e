package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/eval"
	"github.com/reprise-proxy/reprise/server"
)

func newReplayCommand() *cobra.Command {
	var opts eval.ReplayOptions
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Show what Reprise would have saved on a request log",
		Long: `Replay sends a log through the cache, with the log's own answers in place of the
provider. It calls no provider, and leaves your stores alone.

FILE is JSON Lines, CSV or TSV, gzipped or not, oldest row first. A row is one of:

  {"model": ..., "messages": [...]}       a request body
  {"request": {...}, "response": {...}}   a request with its response (best)
  text,answer                             a question with its answer

Any row may add "time", so that entries expire, and "tenant".`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Config, err = loadConfig(cmd); err != nil {
				return err
			}
			opts.Progress = cmd.ErrOrStderr()
			savings, err := withFile(args[0], func(log io.Reader) (*eval.Savings, error) {
				return eval.Replay(cmd.Context(), server.NewPrivate, log, opts)
			})
			if err != nil {
				return err
			}
			return printResult(cmd, savings)
		},
	}
	cmd.Flags().StringVar(&opts.Model, "model", "gpt-5.4-mini", "the model of rows that name none")
	cmd.Flags().BoolVar(&opts.CallEmbedder, "call-embedder", false, "use the remote embedder that the settings name, and not the local one")
	return addJSONFlag(cmd)
}
