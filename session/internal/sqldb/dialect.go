package sqldb

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// Memory is the address of a database that ends with the process.
const Memory = "memory"

const (
	connectTimeout = 3 * time.Second
	maxConnections = 16
)

// dialect is a kind of database, and the name of its folder of migrations.
type dialect string

const (
	sqliteDialect   dialect = "sqlite"
	mysqlDialect    dialect = "mysql"
	postgresDialect dialect = "postgres"
)

// bind rewrites a query's ? placeholders for the database.
func (d dialect) bind(query string) string {
	if d != postgresDialect {
		return query
	}
	pieces := strings.Split(query, "?")
	for i := range len(pieces) - 1 {
		pieces[i] += "$" + strconv.Itoa(i+1)
	}
	return strings.Join(pieces, "")
}

// OrUpdate ends an INSERT so that it sets one column of a row that exists.
func (db *DB) OrUpdate(key, column string) string {
	if db.dialect == mysqlDialect {
		return fmt.Sprintf(" ON DUPLICATE KEY UPDATE %s = VALUES(%[1]s)", column)
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s = excluded.%[2]s", key, column)
}

// OrIgnore ends an INSERT so that it leaves a row with the same id alone.
func (db *DB) OrIgnore() string {
	if db.dialect == mysqlDialect {
		return " ON DUPLICATE KEY UPDATE id = id"
	}
	return " ON CONFLICT DO NOTHING"
}

// The drivers' own errors would quote the password.
var errAddress = errors.New("must be memory, sqlite:PATH, mysql://USER:PASSWORD@HOST/DATABASE or postgres://USER:PASSWORD@HOST/DATABASE")

// openPool makes the pool, which connects when it is first used.
func (db *DB) openPool() (err error) {
	switch scheme, rest, _ := strings.Cut(db.URL, ":"); scheme {
	case Memory:
		return db.openMemory()
	case "sqlite":
		return db.openFile(strings.TrimPrefix(rest, "//"))
	case "mysql", "mariadb":
		db.dialect = mysqlDialect
		db.pool, err = openMySQL(db.URL)
	case "postgres", "postgresql":
		db.dialect = postgresDialect
		db.pool, err = openPostgres(db.URL)
	default:
		err = errAddress
	}
	if err != nil {
		return errAddress
	}
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetConnMaxIdleTime(3 * time.Minute)
	return nil
}

func openMySQL(address string) (*sql.DB, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || len(u.Path) < 2 {
		return nil, errAddress
	}
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")" + u.EscapedPath() + "?" + u.RawQuery)
	if err != nil {
		return nil, err
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	// The driver's COMMIT heeds no context.
	config.ReadTimeout = cmp.Or(config.ReadTimeout, migrationTimeout)
	config.InterpolateParams, config.ClientFoundRows = true, true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func openPostgres(address string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// The default mode leaves prepared statements on the server's connection,
	// which PgBouncer hands to another client after each transaction.
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return stdlib.OpenDB(*config), nil
}
