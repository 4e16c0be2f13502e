package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

// overlay copies variables. An empty one is unset, and replaces nothing.
func overlay(base, top map[string]string) {
	for name, value := range top {
		if value != "" || base[name] == "" {
			base[name] = value
		}
	}
}

// readEnvFile parses line by line, since the library's own errors quote the
// rest of the file, secrets and all.
func readEnvFile(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		parsed, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, i+1, err)
		}
		overlay(variables, parsed)
	}
	return variables, nil
}

var (
	// The library takes the # of a comment after an empty value for the value.
	commentOnly = regexp.MustCompile(`^([^=#]*=)\s+#.*`)
	// It also expands $NAME outside single quotes, and \n inside double ones.
	rewritten = regexp.MustCompile(`^[^=#]*=\s*("[^"]*[$\\]|(?:[^\s'"]\S*?)?\$)`)
)

func parseLine(line string) (map[string]string, error) {
	line = commentOnly.ReplaceAllString(line, "$1")
	parsed, err := godotenv.Unmarshal(line)
	if _, nameless := parsed[""]; err != nil || nameless {
		return nil, errors.New("expected NAME=value")
	}
	for name, value := range parsed {
		switch {
		case !strings.HasPrefix(strings.ToUpper(name), Prefix):
		case name != strings.ToUpper(name):
			return nil, fmt.Errorf("%s: a setting's name is in capitals", name)
		case rewritten.MatchString(line):
			return nil, fmt.Errorf(`%s: put a value that holds $ or \ in single quotes`, name)
		case strings.HasPrefix(value, "~/"):
			return nil, fmt.Errorf("%s: ~ is not expanded here; write the whole path", name)
		}
	}
	return parsed, nil
}
