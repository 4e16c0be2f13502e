// Command reprise is a caching reverse proxy for LLM APIs.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/config"
)

// version is set by the Makefile.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "reprise:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "reprise",
		Short: "A caching reverse proxy for LLM APIs",
		Long: `Reprise answers repeated and reworded questions from a cache, and forwards the rest.

With no command it serves: point your client at http://127.0.0.1:8080/v1, and
open http://127.0.0.1:8081 for the console and /metrics.

Settings are REPRISE_* environment variables, such as REPRISE_UPSTREAM_URL,
REPRISE_LISTEN and REPRISE_TTL. config.example.env lists them all.`,
		Version:       version,
		RunE:          serve,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.PersistentFlags().String("env-file", "", "read settings from this `file` too; the environment overrides it")
	root.AddCommand(
		&cobra.Command{Use: "serve", Short: "Serve (the default)", Args: cobra.NoArgs, RunE: serve},
		newDemoCommand(),
		newExplainCommand(),
		newCalibrateCommand(),
		newReplayCommand(),
		newModelsCommand(),
		newDoctorCommand(),
		newVersionCommand(),
	)
	addOperatorCommands(root)
	return root
}

func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	return config.Load(cmd.Flag("env-file").Value.String())
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "reprise %s %s %s/%s simd=%t\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, embed.SIMD)
		},
	}
}

// newCommandGroup fails on a mistyped subcommand, where cobra would succeed.
func newCommandGroup(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}
