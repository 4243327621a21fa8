package database

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lib/pq"
	"github.com/lib/pq/oid"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// A copy reads PostgreSQL's rows through pgconn, as the text that the server sends.
// lib/pq has no COPY TO, and takes twice as long as the server to parse and allocate each value.

// pqOnly are the options of lib/pq that pgconn lacks, and would connect otherwise without.
var pqOnly = []string{"hostaddr", "load_balance_hosts", "service", "sslinline", "ssl_min_protocol_version", "ssl_max_protocol_version", "tz"}

// pgconnURL is the same as lib/pq's URL, or empty if there is none that is.
func pgconnURL(u url.URL) string {
	options := u.Query()
	isSet := func(option string) bool {
		return options.Has(option) || os.Getenv("PG"+strings.ToUpper(strings.ReplaceAll(option, "_", ""))) != ""
	}
	if u.Host == "" || slices.ContainsFunc(pqOnly, isSet) { // Each has a default host of its own.
		return ""
	}
	for _, option := range []string{"fallback_application_name", "binary_parameters", "disable_prepared_binary_result"} {
		options.Del(option)
	}
	options.Set("client_encoding", "UTF8")
	options.Set("datestyle", "ISO, MDY")
	u.RawQuery = options.Encode()
	return u.String()
}

type pgconnCursor struct {
	conn    *pgconn.PgConn
	result  *pgconn.ResultReader
	columns []table.Column
	arena   table.Arena
}

// extractPostgres ends the session's own connection first, so that a copy takes one place in a pooler.
func (s *Session) extractPostgres(ctx context.Context, statement script.Statement) (_ *Rows, err error) {
	s.Rollback()
	s.conn.Close()
	config, err := pgconn.ParseConfig(s.extractURL)
	if err != nil {
		return nil, s.connectFailure(err)
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "rota")
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { s.log.Info(notice.Message, "severity", notice.Severity) }
	c := &pgconnCursor{}
	if c.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, s.connectFailure(err)
	}
	return s.newRows(ctx, func(ctx context.Context) (cursor, []table.Column, error) {
		if err := c.start(ctx, statement); err != nil {
			c.close()
			return nil, nil, err
		}
		return c, c.columns, nil
	})
}

func (c *pgconnCursor) start(ctx context.Context, statement script.Statement) error {
	if err := c.conn.Exec(ctx, beginExtract+"; SET LOCAL bytea_output = hex").Close(); err != nil {
		return err
	}
	args := make([][]byte, len(statement.Args))
	for i, arg := range statement.Args {
		args[i] = fmt.Append([]byte{}, arg)
	}
	c.result = c.conn.ExecParams(ctx, statement.SQL, args, nil, nil, nil)
	for _, field := range c.result.FieldDescriptions() {
		const header = 4
		typeName, modifier := oid.TypeName[oid.Oid(field.DataTypeOID)], int64(field.TypeModifier)-header
		if typeName == "NUMERIC" {
			c.columns = append(c.columns, postgresColumn(field.Name, typeName, modifier>>16&0xffff, modifier&0xffff))
		} else {
			c.columns = append(c.columns, postgresColumn(field.Name, typeName, modifier, 0))
		}
	}
	if c.columns != nil {
		return nil
	}
	_, err := c.result.Close()
	return err
}

func (c *pgconnCursor) read(row []table.Value) (ok bool, err error) {
	if !c.result.NextRow() {
		if _, err = c.result.Close(); err == nil { // A pooler drops a server whose client leaves in a transaction.
			ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
			defer cancel()
			_ = c.conn.Exec(ctx, "ROLLBACK").Close() // The end of the connection does the same.
		}
		return false, err
	}
	for i, data := range c.result.Values() {
		if data == nil {
			row[i] = table.Value{}
		} else if row[i], err = c.value(data, c.columns[i].Kind); err != nil {
			return false, fmt.Errorf("column %q: %w", c.columns[i].Name, err)
		}
	}
	return true, nil
}

// value gives what lib/pq's value would be written as.
func (c *pgconnCursor) value(data []byte, kind table.Kind) (table.Value, error) {
	switch kind {
	case table.Bool:
		return boolValue(data[0] == 't'), nil
	case table.Float:
		f, err := strconv.ParseFloat(string(data), 64)
		return c.arena.Float(f, 64), err
	case table.Binary:
		data = data[len(`\x`):]
		count, err := hex.Decode(data, data)
		return table.Value{Kind: kind, Text: c.arena.Text(data[:count])}, err
	}
	v := table.Value{Kind: kind, Text: c.arena.Text(data)}
	switch {
	case kind == table.Text && !utf8.Valid(data):
		v.Kind = table.Binary
	case kind == table.Instant && !strings.HasSuffix(v.Text, "infinity"):
		at, err := pq.ParseTimestamp(nil, v.Text)
		return c.arena.Time(at, kind), err
	case kind == table.Clock && strings.LastIndexAny(v.Text, "+-") == len(v.Text)-len("+05"):
		v.Text += ":00"
	}
	return v, nil
}

// close comes after the context has ended, if rows are left. pgconn then cancels the query in the background.
func (c *pgconnCursor) close() {
	if c.result != nil {
		_, _ = c.result.Close() // read has reported it.
	}
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	c.conn.Close(ctx)
	select {
	case <-c.conn.CleanupDone():
	case <-ctx.Done():
	}
}
