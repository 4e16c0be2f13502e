package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/prompt/prefix"
)

type explainFlags struct {
	profile, format string
	behindHistory   bool
}

func newExplainCommand() *cobra.Command {
	var flags explainFlags
	cmd := &cobra.Command{
		Use:   "explain REQUEST.json...",
		Short: "Show how requests would be laid out for the provider's prompt cache",
		Long: "Explain shows each request's blocks, what would move and why, where the prefix breaks\n" +
			"between one request and the next, and the tokens at stake. It sends nothing anywhere.",
		Args: cobra.MinimumNArgs(1),
		RunE: flags.explain,
	}
	set := cmd.Flags()
	set.StringVar(&flags.profile, "profile", "auto", "provider profile; auto is anthropic for that format and otherwise openai")
	set.StringVar(&flags.format, "format", "auto", "API format: chat, responses, anthropic or auto")
	set.BoolVar(&flags.behindHistory, "behind-history", false, "plan as with REPRISE_VOLATILE_BEHIND_HISTORY=true")
	return addJSONFlag(cmd)
}

func (f *explainFlags) explain(cmd *cobra.Command, paths []string) error {
	var samples []prefix.Sample
	for _, path := range paths {
		req, err := readRequestFile(path, f.format)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		samples = append(samples, prefix.Sample{Name: path, Request: req})
	}
	if f.profile == "auto" {
		f.profile = "openai"
		if samples[0].Request.Format.Name() == "anthropic" {
			f.profile = "anthropic"
		}
	}
	profile, err := prefix.ParseProfile(f.profile)
	if err != nil {
		return err
	}
	report := prefix.Explain(prefix.Options{Profile: profile, BehindHistory: f.behindHistory}, samples)
	return printResult(cmd, outcome{report, strings.TrimSuffix(report.String(), "\n")})
}
