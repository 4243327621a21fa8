package dbtable

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// maxPostgresName is the length at which PostgreSQL cuts a name short without an error.
const maxPostgresName = 63

var typeNames = map[script.Dialect]map[table.Kind]string{
	script.Postgres: {
		table.Text: "text", table.Bool: "boolean", table.Int: "bigint", table.Float: "double precision", table.Date: "date",
		table.Clock: "text", table.Timestamp: "timestamp", table.Instant: "timestamptz", table.Binary: "bytea", table.JSON: "json",
	},
	script.MySQL: {
		table.Text: "LONGTEXT", table.Bool: "BOOLEAN", table.Int: "BIGINT", table.Float: "DOUBLE", table.Date: "DATE",
		table.Clock: "TEXT", table.Timestamp: "DATETIME(6)", table.Instant: "DATETIME(6)", table.Binary: "LONGBLOB", table.JSON: "JSON",
	},
	script.SQLite: {
		table.Text: "TEXT", table.Bool: "BOOLEAN", table.Int: "INTEGER", table.Float: "REAL", table.Date: "DATE",
		table.Clock: "TEXT", table.Timestamp: "TIMESTAMP", table.Instant: "TIMESTAMP", table.Binary: "BLOB", table.JSON: "TEXT",
	},
}

// AwaitOtherCreators looks for a missing table again, once no other copy is creating it.
// Parallel items of one step often append to the same new table.
func (t *Table) AwaitOtherCreators(ctx context.Context) (err error) {
	lock := crc32.ChecksumIEEE([]byte(t.name))
	switch t.session.Dialect {
	case script.Postgres: // Only a new transaction forgets that the name was unknown.
		_, err = t.session.Exec(ctx, fmt.Sprintf("ROLLBACK; BEGIN; SELECT pg_advisory_xact_lock(hashtext('rota'), %d)", int32(lock)))
	case script.MySQL: // Since 8.0, its catalog is read in the transaction too.
		t.session.Rollback()
		err = t.takeTurn(ctx)
	}
	if err != nil {
		return err
	}
	return t.describe(ctx)
}

// takeTurn waits for a MySQL lock that is named after the table, and holds it until the session ends.
func (t *Table) takeTurn(ctx context.Context) error {
	_, err := t.session.Exec(ctx, "DO GET_LOCK(CONCAT('rota-', CRC32(CONCAT_WS('.', COALESCE(NULLIF(?, ''), DATABASE()), ?))), 86400)", t.schema, t.name)
	return err
}

// NeedsMeasuring reports whether the type that Create gives a column depends on its values.
func (t *Table) NeedsMeasuring(column table.Column) bool {
	return t.session.Dialect == script.SQLite && column.Kind == table.Decimal && column.Precision > table.FloatDigits
}

// KeepsSpelling reports whether Create makes text of a column of numbers, because their final zeros may matter.
func (t *Table) KeepsSpelling(column table.Column) bool {
	return column.Places == table.Spelled && t.session.Dialect != script.Postgres
}

// Create makes the table, with an optional primary key.
func (t *Table) Create(ctx context.Context, columns []table.Column, key []string) error {
	if len(columns) == 0 {
		return errors.New("the source has no columns to create it with")
	}
	dialect := t.session.Dialect
	for _, name := range append(table.Names(columns), t.name) {
		if dialect == script.Postgres && len(name) > maxPostgresName {
			return fmt.Errorf("the name %q is longer than PostgreSQL's %d bytes", name, maxPostgresName)
		}
	}
	var parts []string
	var comments string
	for _, column := range columns {
		name, typed := t.session.Quote(column.Name), typeName(dialect, column.Type, slices.Contains(key, column.Name))
		// The comment lets a later step compare an instant with a column that has no zone.
		switch {
		case column.Local:
		case typed == "DATETIME(6)":
			typed += " COMMENT '" + database.UTCComment + "'"
		case typed == "timestamp":
			comments += "; COMMENT ON COLUMN " + t.SQLName() + "." + name + " IS '" + database.UTCComment + "'"
		}
		parts = append(parts, name+" "+typed)
	}
	if key != nil {
		parts = append(parts, "PRIMARY KEY ("+t.list(key)+")")
	}
	var options string
	if dialect == script.MySQL {
		// The default collations take a, A and "a " for one key. MySQL and MariaDB each have one that does not.
		exact, err := t.session.Texts(ctx, "SELECT COALESCE(MAX(collation_name), 'utf8mb4_bin') FROM information_schema.collations WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')")
		if err != nil {
			return err
		}
		options = " ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE " + exact[0][0]
		// CREATE TABLE commits at once there, so the table is filled under another name.
		t.publishAs, t.name = t.name, "rota_draft_"+strings.ToLower(rand.Text())
	}
	if _, err := t.session.Exec(ctx, "CREATE TABLE "+t.SQLName()+" ("+strings.Join(parts, ", ")+")"+options+comments); err != nil {
		return err
	}
	return t.describe(ctx)
}

func typeName(dialect script.Dialect, t table.Type, inKey bool) string {
	name := typeNames[dialect][t.Kind]
	if t.Kind == table.Decimal {
		name = decimalName(dialect, t)
	}
	if dialect == script.MySQL && t.Kind == table.Instant && t.Single && !inKey { // In a key it could not be NULL, and would get ON UPDATE.
		return "TIMESTAMP(6) NULL"
	}
	if indexable, ok := map[string]string{"LONGTEXT": "VARCHAR(255)", "LONGBLOB": "VARBINARY(255)"}[name]; ok && inKey {
		return indexable
	}
	return name
}

// decimalName leaves a measured column room to grow, and falls back on text where digits would be lost.
func decimalName(dialect script.Dialect, t table.Type) string {
	const mysqlDigits, mysqlPlaces, int64Digits = 65, 30, 18
	decimal := func(precision int) string { return fmt.Sprintf("DECIMAL(%d,%d)", precision, t.Scale) }
	declared := t.Places == table.Declared && t.Precision > 0
	switch dialect {
	case script.Postgres:
		if declared {
			return decimal(t.Precision)
		}
		return "numeric"
	case script.MySQL:
		switch {
		case t.Precision == 0 || t.Precision > mysqlDigits || t.Scale > mysqlPlaces || t.Places == table.Spelled:
			return "LONGTEXT"
		case declared:
			return decimal(t.Precision)
		}
		return decimal(mysqlDigits)
	}
	// With REAL in its name, a column does not store 10.00 as an integer, whose quotients would be cut short.
	fractional := func(precision int) string { return fmt.Sprintf("DECIMAL_REAL(%d,%d)", precision, t.Scale) }
	switch {
	case declared && t.Scale > 0:
		return fractional(t.Precision)
	case declared:
		return decimal(t.Precision)
	case t.Places == table.Even && t.Scale == 0 && t.Precision <= int64Digits:
		return "INTEGER"
	case t.Places == table.Even && t.Precision <= table.FloatDigits:
		return fractional(table.FloatDigits)
	case t.Places == table.Uneven && t.Floatable, t.Precision == 0:
		return "DECIMAL_REAL"
	}
	return "TEXT"
}
