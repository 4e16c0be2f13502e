package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// DefaultModelDir returns the user's Hugging Face cache, where the Python
// libraries look too.
func DefaultModelDir() string {
	if dir := cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE")); dir != "" {
		return expandPath(dir)
	}
	if dir := os.Getenv("HF_HOME"); dir != "" {
		return filepath.Join(expandPath(dir), "hub")
	}
	return filepath.Join(expandPath(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")), "huggingface", "hub")
}

var variable = regexp.MustCompile(`\$\w+|\$\{\w+\}`)

// expandPath replaces a leading ~ or ~user, and the variables that are set, as
// huggingface_hub does.
func expandPath(dir string) string {
	first, rest, _ := strings.Cut(filepath.ToSlash(dir), "/")
	if first == "~" {
		home, _ := os.UserHomeDir() // without one, the working directory serves
		dir = filepath.Join(home, rest)
	} else if name, ok := strings.CutPrefix(first, "~"); ok {
		if account, err := user.Lookup(name); err == nil {
			dir = filepath.Join(account.HomeDir, rest)
		}
	}
	return variable.ReplaceAllStringFunc(dir, func(reference string) string {
		if value, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
			return value
		}
		return reference
	})
}

// OnDisk reports whether the models' files are there and of the right size.
func OnDisk(o LocalOptions) bool {
	return !slices.ContainsFunc(o.specs(), func(s spec) bool { return !o.onDisk(s) })
}

func (o LocalOptions) onDisk(s spec) bool {
	dir, _ := o.folder(s)
	for _, f := range s.files() {
		if info, err := os.Stat(filepath.Join(dir, f.name)); err != nil || info.Size() != f.size {
			return false
		}
	}
	return true
}

// onDemand reports whether a model is left alone until a text needs it. That
// spares users who ask only in English the larger download.
func (o LocalOptions) onDemand(s spec) bool {
	_, plain := o.folder(s)
	return s.name != English && !plain && !o.onDisk(s)
}

// Pull downloads whatever the models lack or have damaged, and loads nothing.
func Pull(ctx context.Context, o LocalOptions) error { return o.pull(ctx, o.specs()) }

func (o LocalOptions) pull(ctx context.Context, specs []spec) error {
	for _, s := range specs {
		for _, f := range s.files() {
			file, err := o.open(ctx, s, f)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			file.Close()
		}
	}
	return nil
}

// folder returns where a model's files belong: a plain folder named after it
// if the operator has made one, or else its place in a Hugging Face cache.
func (o LocalOptions) folder(s spec) (dir string, plain bool) {
	root := cmp.Or(o.ModelDir, DefaultModelDir())
	for _, name := range []string{path.Base(s.name), s.name} {
		dir = filepath.Join(root, name)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir, true
		}
	}
	return filepath.Join(root, "models--"+strings.ReplaceAll(s.name, "/", "--"), "snapshots", s.revision), false
}

// open returns one of a model's files, which it downloads if need be. A plain
// folder is the operator's, and is never written to.
func (o LocalOptions) open(ctx context.Context, s spec, f modelFile) (*checkedFile, error) {
	dir, plain := o.folder(s)
	target := filepath.Join(dir, f.name)
	file, err := f.open(target)
	if err == nil || plain {
		return file, err
	}
	if offline() {
		return nil, fmt.Errorf("%w; HF_HUB_OFFLINE forbids a download", err)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		o.logger().Warn("replacing a model's file", "error", err)
	}
	if err := o.download(ctx, s, f, target); err != nil {
		return nil, fmt.Errorf("download %s: %w", f.name, err)
	}
	return f.open(target)
}

func (f modelFile) open(name string) (*checkedFile, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = f.check(file)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &checkedFile{file, info}, nil
}

// check reads content and compares it with the pinned checksum.
func (f modelFile) check(content io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(content, f.size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.sha256 {
		return fmt.Errorf("damaged or another version: expected %d bytes with SHA-256 %s", f.size, f.sha256)
	}
	return nil
}

func (o LocalOptions) load(ctx context.Context, s spec) (model, error) {
	vocabulary, err := o.open(ctx, s, s.tokenizer)
	if err != nil {
		return nil, err
	}
	defer vocabulary.Close()
	weights, err := o.open(ctx, s, s.weights)
	if err != nil {
		return nil, err
	}
	m, err := loadMiniLM(s, vocabulary, weights)
	if err != nil {
		weights.Close()
		return nil, err
	}
	return m, nil
}
