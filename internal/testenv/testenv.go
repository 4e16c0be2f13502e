// Package testenv gives tests the real servers and tools that a machine has.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Strict reports whether everything that a test can use must be present, as
// it must in CI.
func Strict() bool { return os.Getenv("TEST_REQUIRE_ALL") != "" }

// Missing skips the test for want of something, or fails it if Strict.
func Missing(t testing.TB, what string) {
	t.Helper()
	if Strict() {
		t.Fatalf("missing: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Program returns the path of a program on PATH, or calls Missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Variable returns an environment variable's value, or calls Missing.
func Variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "$"+name)
	}
	return value
}
