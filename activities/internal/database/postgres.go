package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/lib/pq"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

const (
	// At 0, which some hosts set, the server rounds floats to 15 digits. Poolers drop the setting from a URL.
	exactFloats = "SET LOCAL extra_float_digits = 2"
	// In that style alone, -1 2:00:00 means something else to a server that has another.
	plainIntervals = "SELECT set_config('intervalstyle', 'postgres', true) WHERE current_setting('intervalstyle') = 'sql_standard'"
	beginExtract   = "BEGIN READ ONLY; " + exactFloats + "; " + plainIntervals
)

func (s *Session) openPostgres(ctx context.Context, address Address) error {
	u := *address.url
	options := u.Query()
	// lib/pq's default is to require TLS, unlike psql's.
	options.Set("sslmode", cmp.Or(options.Get("sslmode"), os.Getenv("PGSSLMODE"), "prefer"))
	options.Set("connect_timeout", cmp.Or(options.Get("connect_timeout"), fmt.Sprint(connectTimeout.Seconds())))
	options.Set("fallback_application_name", "rota")
	options.Set("binary_parameters", "yes") // A statement and its arguments go as one, so a pooler cannot part them.
	u.Scheme, u.RawQuery = "postgres", options.Encode()
	connector, err := pq.NewConnector(u.String())
	if err != nil {
		return err
	}
	logNotice := func(notice *pq.Error) { s.log.Info(notice.Message, "severity", notice.Severity) }
	if err := s.connect(ctx, sql.OpenDB(pq.ConnectorWithNoticeHandler(connector, logNotice))); err != nil {
		return err
	}
	switch s.purpose {
	case Autocommit: // Behind a pooler the setting would stay for other clients, so it is changed only if it must be.
		_, err = s.Exec(ctx, "SELECT set_config('extra_float_digits', '2', false) WHERE current_setting('extra_float_digits')::int < 1")
	case Extract:
		s.extractURL = pgconnURL(u)
		_, err = s.Exec(ctx, beginExtract)
	default:
		_, err = s.Exec(ctx, "BEGIN; "+exactFloats)
	}
	return err
}

// CopyIn runs a COPY ... FROM STDIN. next gives whole lines, and then io.EOF.
type CopyIn func(next func() ([]byte, error)) error

// CopyIn readies PostgreSQL's COPY to be run any number of times in this transaction.
func (s *Session) CopyIn(ctx context.Context, query string) (CopyIn, error) {
	cancel, err := s.postgresCanceller(ctx)
	return func(next func() ([]byte, error)) error {
		// The driver does not watch the context while it waits for a COPY to end.
		defer onCancel(ctx, cancel)()
		return s.conn.Raw(func(conn any) error { return copyIn(ctx, conn.(driver.ConnPrepareContext), query, next) })
	}, err
}

func copyIn(ctx context.Context, conn driver.ConnPrepareContext, query string, next func() ([]byte, error)) error {
	statement, err := conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	stream := statement.(interface {
		CopyData(context.Context, string) (driver.Result, error)
	})
	for err == nil {
		var lines []byte
		if lines, err = next(); err == nil { // The driver adds the last newline.
			_, err = stream.CopyData(context.WithoutCancel(ctx), string(lines[:len(lines)-1]))
		}
	}
	// The server's error comes first, as it is about an earlier row.
	if refusal := statement.Close(); refusal != nil || errors.Is(err, io.EOF) {
		return refusal
	}
	return err
}

var postgresKinds = map[string]table.Kind{
	"BOOL": table.Bool, "INT2": table.Int, "INT4": table.Int, "INT8": table.Int,
	"NUMERIC": table.Decimal, "FLOAT4": table.Float, "FLOAT8": table.Float,
	"DATE": table.Date, "TIME": table.Clock, "TIMETZ": table.Clock, "TIMESTAMP": table.Timestamp, "TIMESTAMPTZ": table.Instant,
	"BYTEA": table.Binary, "JSON": table.JSON, "JSONB": table.JSON,
}

// PostgresType is the type for an upper-case name of pg_type. One with no counterpart travels as its text.
func PostgresType(name string) table.Type {
	t := table.Type{Kind: cmp.Or(postgresKinds[name], table.Text), Single: name == "FLOAT4"}
	if t.Kind == table.Timestamp || t.Kind == table.Instant {
		t.Scale = 6
	}
	return t
}

// postgresColumn describes a result's column. size is the length of a text, or the precision of a number.
func postgresColumn(name, typeName string, size, scale int64) table.Column {
	const maxPrecision = 1000 // With no limit, it reads as 65535.
	column := table.Column{Name: name, Type: PostgresType(typeName)}
	if typeName != "" { // Only a built-in type has one. In quotes, bit and char have no default length.
		column.Native = Native(script.Postgres, `"`+strings.ToLower(typeName)+`"`)
	}
	switch {
	case (typeName == "VARCHAR" || typeName == "BPCHAR") && size > 0:
		column.Native += fmt.Sprintf("(%d)", size)
	case column.Kind != table.Decimal:
	case size <= maxPrecision && scale <= size:
		column.Precision, column.Scale = int(size), int(scale)
		column.Native += fmt.Sprintf("(%d,%d)", size, scale)
	default:
		column.Open = true
	}
	return column
}

func pqColumn(c *sql.ColumnType) table.Column {
	length, _ := c.Length()
	precision, scale, _ := c.DecimalSize()
	return postgresColumn(c.Name(), c.DatabaseTypeName(), cmp.Or(precision, length), scale)
}
