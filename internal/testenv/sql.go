package testenv

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
)

// MySQL returns the URL of a new database on the server that $MYSQL_TEST_URL
// names, or calls Missing. The database is dropped after the test.
func MySQL(t testing.TB) string {
	t.Helper()
	server := serverURL(t, "MYSQL_TEST_URL")
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "tcp", server.Host, server.User.Username()
	config.Passwd, _ = server.User.Password()
	server.Path = "/" + createTemporary(t, "mysql", config.FormatDSN(), "DATABASE", "")
	return server.String()
}

// Postgres is like MySQL, for $POSTGRES_TEST_URL. It makes a schema, which is
// much quicker there than a database.
func Postgres(t testing.TB) string {
	t.Helper()
	server := serverURL(t, "POSTGRES_TEST_URL")
	query := server.Query()
	query.Set("search_path", createTemporary(t, "pgx", server.String(), "SCHEMA", " CASCADE"))
	server.RawQuery = query.Encode()
	return server.String()
}

func serverURL(t testing.TB, variable string) *url.URL {
	t.Helper()
	server, err := url.Parse(Variable(t, variable))
	if err != nil {
		t.Fatalf("$%s is not a URL", variable)
	}
	return server
}

func createTemporary(t testing.TB, driver, source, kind, dropOption string) string {
	t.Helper()
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	name := "reprise_test_" + strings.ToLower(rand.Text())
	if _, err := db.Exec("CREATE " + kind + " " + name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := db.Exec("DROP " + kind + " " + name + dropOption); err != nil {
			t.Error(err)
		}
	})
	return name
}
