package testenv

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// PgBouncer is like Postgres, behind a pgbouncer in transaction mode. All clients
// share one server connection, which is reset after each transaction.
func PgBouncer(t testing.TB) string {
	t.Helper()
	program := Program(t, "pgbouncer")
	server, err := url.Parse(Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	port, target := FreePort(t), "user="+server.User.Username()
	if password, ok := server.User.Password(); ok {
		target += " password=" + password
	}
	config := fmt.Sprintf(`[databases]
test = host=%s port=%s dbname=%s %s connect_query='SET search_path = %s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
server_reset_query = DEALLOCATE ALL; SELECT pg_advisory_unlock_all()
server_reset_query_always = 1
`, server.Hostname(), server.Port(), server.Path[1:], target, server.Query().Get("search_path"), port)
	if os.Geteuid() == 0 {
		config += "user = nobody\n" // it refuses to run as root
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, listens := startServer(t, exec.Command(program, file), port); !listens {
		t.Fatal("pgbouncer did not start")
	}
	return "postgres://anyone@127.0.0.1:" + port + "/test?sslmode=disable"
}
