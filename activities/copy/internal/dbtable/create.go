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
	return t.session.Dialect == script.SQLite && column.Native == "" && column.Kind == table.Decimal && column.Precision > table.FloatDigits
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
	parts, comments, err := t.declare(columns, key)
	if err != nil {
		return err
	}
	if key != nil {
		parts = append(parts, "PRIMARY KEY ("+t.list(key)+")")
	}
	var options string
	if dialect == script.MySQL {
		collation, err := t.exactCollation(ctx)
		if err != nil {
			return err
		}
		options = " ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE " + collation
		// CREATE TABLE commits at once there, so the table is filled under another name.
		t.publishAs, t.name = t.name, "rota_draft_"+strings.ToLower(rand.Text())
	}
	if _, err := t.session.Exec(ctx, "CREATE TABLE "+t.SQLName()+" ("+strings.Join(parts, ", ")+")"+options+comments); err != nil {
		return err
	}
	return t.describe(ctx)
}

// exactCollation is the one of MySQL's or MariaDB's that, unlike their defaults, does not take a, A and "a " for one key.
func (t *Table) exactCollation(ctx context.Context) (string, error) {
	found, err := t.session.Texts(ctx, "SELECT COALESCE(MAX(collation_name), 'utf8mb4_bin') FROM information_schema.collations WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')")
	if err != nil {
		return "", err
	}
	return found[0][0], nil
}

// AwaitOtherChanges looks at the columns again, once no other copy is adding any.
func (t *Table) AwaitOtherChanges(ctx context.Context) (err error) {
	switch t.session.Dialect {
	case script.Postgres:
		_, err = t.session.Exec(ctx, "LOCK TABLE "+t.SQLName()+" IN SHARE ROW EXCLUSIVE MODE")
	case script.MySQL:
		t.session.Rollback()
		err = t.takeTurn(ctx)
	}
	if err != nil {
		return err
	}
	return t.describe(ctx)
}

// AddColumns must come before any other change, since MySQL commits it at once.
func (t *Table) AddColumns(ctx context.Context, columns []table.Column) error {
	parts, comments, err := t.declare(columns, nil)
	if err != nil {
		return err
	}
	alter, separator := "ALTER TABLE "+t.SQLName()+" ADD COLUMN ", ", ADD COLUMN "
	if t.session.Dialect == script.SQLite {
		separator = "; " + alter
	}
	for i, part := range parts {
		if t.session.Dialect == script.MySQL && strings.HasSuffix(part, " LONGTEXT") { // The table's own could be latin1.
			parts[i] += " CHARACTER SET utf8mb4"
		}
	}
	if _, err := t.session.Exec(ctx, alter+strings.Join(parts, separator)+comments); err != nil {
		return err
	}
	return t.describe(ctx)
}

// declare returns the definition of each column, and statements to follow them.
func (t *Table) declare(columns []table.Column, key []string) (parts []string, comments string, err error) {
	dialect := t.session.Dialect
	for _, name := range append(table.Names(columns), t.name) {
		if dialect == script.Postgres && len(name) > maxPostgresName {
			return nil, "", fmt.Errorf("the name %q is longer than PostgreSQL's %d bytes", name, maxPostgresName)
		}
	}
	for _, column := range columns {
		name, inKey := t.session.Quote(column.Name), slices.Contains(key, column.Name)
		typed, ok := nativeType(dialect, column.Type, inKey)
		if !ok {
			typed = typeName(dialect, column.Type, inKey)
		}
		if indexable, ok := mysqlKeyTypes[typed]; ok && inKey && dialect == script.MySQL {
			typed = fmt.Sprintf("%s(%d)", indexable, mysqlKeyLength(columns, key))
		}
		// The comment lets a later step compare an instant with a column that has no zone.
		switch {
		case column.Local:
		case dialect == script.MySQL && strings.HasPrefix(strings.ToUpper(typed), "DATETIME"):
			typed += " COMMENT '" + database.UTCComment + "'"
		case dialect == script.Postgres && column.Kind == table.Timestamp:
			comments += "; COMMENT ON COLUMN " + t.SQLName() + "." + name + " IS '" + database.UTCComment + "'"
		}
		parts = append(parts, name+" "+typed)
	}
	return parts, comments, nil
}

var mysqlKeyTypes = map[string]string{"LONGTEXT": "VARCHAR", "TEXT": "VARCHAR", "LONGBLOB": "VARBINARY"}

// mysqlKeyLength shares the 768 characters that an index holds among the key's texts.
func mysqlKeyLength(columns []table.Column, key []string) int {
	texts := 0
	for _, column := range columns {
		if slices.Contains(key, column.Name) && mysqlKeyTypes[typeName(script.MySQL, column.Type, true)] != "" {
			texts++
		}
	}
	const otherColumn = 8 // The most that a number or a time takes, in characters of 4 bytes.
	return min(255, (768-otherColumn*(len(key)-texts))/max(texts, 1))
}

func typeName(dialect script.Dialect, t table.Type, inKey bool) string {
	switch {
	case t.Kind == table.Decimal:
		return decimalName(dialect, t)
	case dialect == script.MySQL && t.Kind == table.Instant && t.Single && !inKey: // In a key it could not be NULL, and would get ON UPDATE.
		return "TIMESTAMP(6) NULL"
	}
	return typeNames[dialect][t.Kind]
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
