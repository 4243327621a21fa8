package persistence

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"reflect"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	temporalsql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
)

// KeepStatements makes Temporal's connection to a file compile each statement once, where it would do so at every use.
// Temporal keeps one pool for each file as long as the process lives, and has no option for its driver,
// so the pool's handle is reached by reflection.
func KeepStatements(file *config.SQL) error {
	opened, err := temporalsql.NewSQLDB(sqlplugin.DbKindUnknown, file, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	field := reflect.ValueOf(opened).Elem().FieldByName("db")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*sqlx.DB]() {
		return errors.New("this version of Temporal holds its SQLite connection in another way")
	}
	pool := (*sqlx.DB)(field.UnsafePointer())
	options := url.Values{"mode": {file.ConnectAttributes["mode"]}, "_time_format": {"sqlite"}} // As Temporal opens it.
	for name, value := range file.ConnectAttributes {
		if name != "mode" {
			options.Add("_pragma", name+"="+value)
		}
	}
	plain := pool.DB
	pool.DB = sql.OpenDB(keepingConnector{plain.Driver(), "file:" + file.DatabaseName + "?" + options.Encode(), file.ConnectAttributes["synchronous"]})
	pool.SetMaxOpenConns(1)
	return plain.Close()
}

type keepingConnector struct {
	driver              driver.Driver
	source, synchronous string
}

func (c keepingConnector) Driver() driver.Driver { return c.driver }

func (c keepingConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open(c.source)
	if err != nil {
		return nil, err
	}
	kept, err := lru.NewWithEvict(256, func(_ string, statement driver.Stmt) { _ = statement.Close() })
	return &keepingConn{Conn: conn, kept: kept, synchronous: c.synchronous}, err
}

// A keepingConn lets no context interrupt a statement: they are short, and watching for it takes a goroutine each.
type keepingConn struct {
	driver.Conn
	kept        *lru.Cache[string, driver.Stmt]
	synchronous string // The file's setting.
	unsafe      bool   // That setting could not be put back.
}

// rewrites give the same rows as Temporal's own SQL, for less work.
var rewrites = strings.NewReplacer(
	// As Temporal writes these two conditions, SQLite finds no lower bound in them: each workflow task reads its history
	// from the start, and each look at the timers passes all that have fired. The first and last arguments are always equal.
	"((node_id = ? AND txn_id > ?) OR node_id > ?)",
	"node_id >= ? AND (txn_id > ? OR node_id > ?)",
	"((visibility_timestamp >= ? AND task_id >= ?) OR visibility_timestamp > ?)",
	"visibility_timestamp >= ? AND (task_id >= ? OR visibility_timestamp > ?)",
	// SQLite plans for the value of a bare limit, and so would compile the query again at every use.
	"LIMIT ?", "LIMIT CAST(? AS BIGINT)",
)

func (c *keepingConn) statement(query string) (statement driver.Stmt, err error) {
	statement, known := c.kept.Get(query)
	if !known {
		if statement, err = c.Prepare(rewrites.Replace(query)); err == nil {
			c.kept.Add(query, statement)
		}
	}
	return statement, err
}

// Temporal commits new events by themselves, and then the state that makes them count. Syncing the log
// for that second commit covers the first, so the first needs no sync of its own.
const appendEvents = "REPLACE INTO history_node "

func (c *keepingConn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	// Inside a transaction SQLite refuses the change, and the commit is synced as usual.
	if c.synchronous == syncCommits && strings.HasPrefix(query, appendEvents) && c.setSynchronous(syncCheckpoints) == nil {
		defer func() { c.unsafe = c.setSynchronous(syncCommits) != nil }()
	}
	return statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
}

func (c *keepingConn) setSynchronous(level string) error {
	_, err := c.Conn.(driver.ExecerContext).ExecContext(context.Background(), "PRAGMA synchronous="+level, nil)
	return err
}

func (c *keepingConn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
}

// With these two, database/sql keeps the connection after a transaction's context has ended.
func (c *keepingConn) IsValid() bool                      { return !c.unsafe }
func (c *keepingConn) ResetSession(context.Context) error { return nil }

func (c *keepingConn) Close() error {
	c.kept.Purge()
	return c.Conn.Close()
}
