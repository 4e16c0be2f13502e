package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/progress"
)

type exported struct {
	Entries int    `json:"entries"`
	File    string `json:"file"`
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export FILE", Short: "Write every stored answer to a file", Args: oneFile,
		Long: `Export writes JSON Lines, gzipped if FILE ends in .gz, that any store and embedder
can import. The file holds questions and answers unencrypted; only you may read it.`,
	}
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	return onServer(cmd, func(client *admin.Client, args []string) (outcome, error) {
		result := exported{File: args[0]}
		if info, err := os.Lstat(result.File); err == nil && !info.Mode().IsRegular() {
			return outcome{}, fmt.Errorf("%s is not a regular file", result.File)
		} else if err == nil && !*force {
			return outcome{}, fmt.Errorf("%s exists; pass --force to replace it", result.File)
		}
		err := writePrivately(result.File, func(out io.Writer) (err error) {
			line := progress.Start(cmd.ErrOrStderr(), "Exporting", 0)
			defer line.End()
			result.Entries, err = client.Export(cmd.Context(), out, line.Step)
			return err
		})
		return outcome{result, fmt.Sprintf("Exported %s to %s.", entryCount(result.Entries), result.File)}, err
	})
}

// writePrivately leaves a whole file of mode 0600 at path, or changes nothing.
func writePrivately(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("create %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	buffered := bufio.NewWriter(file)
	if strings.HasSuffix(path, ".gz") {
		packed := gzip.NewWriter(buffered)
		err = errors.Join(write(packed), packed.Close())
	} else {
		err = write(buffered)
	}
	if err := errors.Join(err, buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Store the answers that export wrote", Args: oneFile,
		Long: "Import stores all of the file or none of it, and embeds the questions with the server's embedder.",
	}
	return onServer(cmd, func(client *admin.Client, args []string) (outcome, error) {
		stored, err := storeFile(cmd, args[0], func(file io.Reader, report func(admin.Progress)) (admin.Stored, error) {
			return client.Import(cmd.Context(), file, report)
		})
		if err != nil {
			return outcome{}, err
		}
		text := "Imported " + entryCount(stored.Entries) + "."
		if stored.Skipped > 0 {
			text += fmt.Sprintf(" Skipped %d: expired, repeated, or older than what is stored.", stored.Skipped)
		}
		return outcome{stored, text}, nil
	})
}
