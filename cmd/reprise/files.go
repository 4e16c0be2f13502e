package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/progress"
)

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one file; see %s --help", cmd.Name(), cmd.CommandPath())
	}
	return nil
}

func withFile[T any](path string, read func(io.Reader) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// storeFile hands a file to send, and shows the server's progress with it.
func storeFile(cmd *cobra.Command, path string, send func(io.Reader, func(admin.Progress)) (admin.Stored, error)) (*admin.Stored, error) {
	var line *progress.Line
	shown := 0
	return withFile(path, func(file io.Reader) (*admin.Stored, error) {
		stored, err := send(file, func(p admin.Progress) {
			if line == nil {
				line = progress.Start(cmd.ErrOrStderr(), "Indexing", p.Total)
			}
			if p.Done > shown {
				line.Add(p.Done - shown)
				shown = p.Done
			}
		})
		if line != nil {
			line.End()
		}
		return &stored, err
	})
}
