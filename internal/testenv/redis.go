package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise-proxy/reprise/internal/launch"
)

// Redis starts an empty redis-server for the test, and returns its URL.
func Redis(t testing.TB) string {
	t.Helper()
	port := FreePort(t)
	StartRedis(t, port, "")
	return "redis://127.0.0.1:" + port
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	address, err := launch.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(address) // a listener's address has one
	return port
}

// StartRedis runs redis-server on a loopback port, with further lines of
// configuration and arguments, until stop is called or the test ends.
func StartRedis(t testing.TB, port, config string, args ...string) (stop func()) {
	t.Helper()
	program, dir := Program(t, "redis-server"), t.TempDir()
	config = strings.Join([]string{"bind 127.0.0.1", "port " + port, `save ""`, "logfile redis.log", config}, "\n")
	if err := os.WriteFile(filepath.Join(dir, "redis.conf"), []byte(config+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.Command(program, append([]string{"redis.conf"}, args...)...)
	server.Dir = dir
	stop, listens := startServer(t, server, port)
	if !listens {
		log, _ := os.ReadFile(filepath.Join(dir, "redis.log"))
		t.Fatalf("redis-server did not start:\n%s", log)
	}
	return stop
}

// startServer runs a program until stop is called or the test ends, and waits
// for it to listen on a loopback port.
func startServer(t testing.TB, server *exec.Cmd, port string) (stop func(), listens bool) {
	t.Helper()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	t.Cleanup(stop)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			conn.Close()
			return stop, true
		}
	}
	return stop, false
}
