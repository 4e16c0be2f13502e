package session

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
)

// Memory is the address of a database that ends with the process.
const Memory = "memory"

const (
	connectTimeout = 3 * time.Second
	maxConnections = 16
)

// dialect is all that differs between the databases, beside their migrations.
type dialect struct {
	goose  goose.Dialect
	folder string
	// lock and unlock keep replicas from migrating at the same time.
	lock, unlock string
	isolation    sql.IsolationLevel
}

var (
	sqliteDialect = &dialect{goose: goose.DialectSQLite3, folder: "sqlite"}
	mysqlDialect  = &dialect{
		goose: goose.DialectMySQL, folder: "mysql", isolation: sql.LevelReadCommitted,
		lock: "SELECT GET_LOCK('reprise_migrations', 60)", unlock: "SELECT RELEASE_LOCK('reprise_migrations')",
	}
	postgresDialect = &dialect{
		goose: goose.DialectPostgres, folder: "postgres", isolation: sql.LevelReadCommitted,
		lock: "SELECT pg_advisory_lock(7377473)", unlock: "SELECT pg_advisory_unlock(7377473)",
	}
)

// bind rewrites a query's ? placeholders for the database.
func (d *dialect) bind(query string) string {
	if d != postgresDialect {
		return query
	}
	pieces := strings.Split(query, "?")
	for i := range len(pieces) - 1 {
		pieces[i] += "$" + strconv.Itoa(i+1)
	}
	return strings.Join(pieces, "")
}

// orUpdate ends an INSERT so that it sets one column of a row that exists.
func (d *dialect) orUpdate(key, column string) string {
	if d == mysqlDialect {
		return fmt.Sprintf(" ON DUPLICATE KEY UPDATE %s = VALUES(%[1]s)", column)
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s = excluded.%[2]s", key, column)
}

// orIgnore ends an INSERT so that it leaves a row with the same id alone.
func (d *dialect) orIgnore() string {
	if d == mysqlDialect {
		return " ON DUPLICATE KEY UPDATE id = id"
	}
	return " ON CONFLICT DO NOTHING"
}

// database is a pool that has not connected yet.
type database struct {
	*sql.DB
	dialect *dialect
	file    string // of SQLite, unless it is in memory
}

// The drivers' own errors would quote the password.
var errAddress = errors.New("must be memory, sqlite:PATH, mysql://USER:PASSWORD@HOST/DATABASE or postgres://USER:PASSWORD@HOST/DATABASE")

// CheckURL reports whether Open would accept address.
func CheckURL(address string) error {
	db, err := openDatabase(address)
	if err != nil {
		return err
	}
	return db.Close()
}

func openDatabase(address string) (db database, err error) {
	switch scheme, rest, _ := strings.Cut(address, ":"); scheme {
	case Memory:
		db, err = openSQLite("/"+uuid.New().String(), "vfs=memdb")
	case "sqlite":
		file := strings.TrimPrefix(rest, "//")
		if file == "" {
			return db, errAddress
		}
		// Writes wait while a checkpoint syncs, so those are made rarer.
		db, err = openSQLite(filepath.ToSlash(file), "_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=wal_autocheckpoint(4000)")
		db.file = file
	case "mysql", "mariadb":
		db, err = openMySQL(address)
	case "postgres", "postgresql":
		db, err = openPostgres(address)
	default:
		err = errAddress
	}
	if err != nil {
		return db, errAddress
	}
	if db.dialect != sqliteDialect {
		db.SetMaxOpenConns(maxConnections)
		db.SetMaxIdleConns(maxConnections)
		db.SetConnMaxIdleTime(3 * time.Minute)
	}
	return db, nil
}

func openSQLite(path, options string) (database, error) {
	connector, err := sqlite.NewConnector("file:" + (&url.URL{Path: path}).EscapedPath() +
		"?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)&" + options)
	if err != nil {
		return database{}, err
	}
	db := sql.OpenDB(keepStatements{connector})
	// SQLite has one writer; waiting in the pool is fairer than its polling.
	db.SetMaxOpenConns(1)
	return database{DB: db, dialect: sqliteDialect}, nil
}

func openMySQL(address string) (database, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || len(u.Path) < 2 {
		return database{}, errAddress
	}
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")" + u.EscapedPath() + "?" + u.RawQuery)
	if err != nil {
		return database{}, err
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
		return database{}, err
	}
	return database{DB: sql.OpenDB(connector), dialect: mysqlDialect}, nil
}

func openPostgres(address string) (database, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return database{}, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return database{DB: stdlib.OpenDB(*config), dialect: postgresDialect}, nil
}
