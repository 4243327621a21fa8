package dbtable

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

const (
	sizes = "character_maximum_length, numeric_precision, numeric_scale, datetime_precision"

	postgresColumns = `SELECT column_name::text, upper(udt_name), ` + sizes + `,
			EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND ordinal_position = ANY (i.indkey[:i.indnkeyatts - 1])),
			column_default NOT LIKE 'NULL::%' OR is_identity = 'YES' OR is_generated = 'ALWAYS' OR EXISTS (
				SELECT FROM pg_attribute a JOIN pg_type d ON d.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum = ordinal_position AND d.typdefault IS NOT NULL)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN information_schema.columns ON table_schema = n.nspname AND table_name = c.relname
		WHERE c.oid = to_regclass($1) ORDER BY ordinal_position`

	mysqlTable   = "table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"
	mysqlColumns = `SELECT column_name, UPPER(CONCAT(IF(column_type LIKE '% unsigned%' AND data_type LIKE '%int', 'unsigned ', ''), data_type)), ` + sizes + `, column_type,
			column_default <> 'NULL' OR extra LIKE '%auto_increment%' OR extra LIKE '%generated%'
		FROM information_schema.columns WHERE ` + mysqlTable + ` ORDER BY ordinal_position`

	// A primary key that has no index of its own is the rowid, which SQLite fills.
	sqliteColumns = `SELECT name, type, pk,
			upper(dflt_value) <> 'NULL' OR hidden OR pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2) WHERE origin = 'pk')
		FROM pragma_table_xinfo(?1, ?2)`
)

func (t *Table) describe(ctx context.Context) error {
	switch t.session.Dialect {
	case script.Postgres:
		return t.describePostgres(ctx)
	case script.MySQL:
		return t.describeMySQL(ctx)
	}
	return t.describeSQLite(ctx)
}

func (t *Table) describePostgres(ctx context.Context) error {
	rows, err := t.session.Texts(ctx, postgresColumns, t.SQLName())
	for _, row := range rows {
		column := table.Column{Name: row[0], Type: sized(database.PostgresType(row[1]), row[2:])}
		if column.Money = row[1] == "MONEY"; column.Money {
			places, err := t.session.Texts(ctx, "SELECT scale(0::money::numeric)") // It depends on the locale.
			if err != nil {
				return err
			}
			column.Scale, _ = strconv.Atoi(places[0][0])
		}
		t.Columns = append(t.Columns, column)
		if row[6] == "true" {
			t.PrimaryKey = append(t.PrimaryKey, row[0])
		}
		if row[7] == "true" {
			t.defaulted = append(t.defaulted, row[0])
		}
	}
	return err
}

func (t *Table) describeMySQL(ctx context.Context) error {
	rows, err := t.session.Texts(ctx, mysqlColumns, t.schema, t.name)
	if err != nil {
		return err
	}
	t.enums = map[string]string{}
	for _, row := range rows {
		t.Columns = append(t.Columns, table.Column{Name: row[0], Type: sized(database.MySQLType(row[1]), row[2:])})
		if row[1] == "ENUM" || row[1] == "SET" {
			t.enums[row[0]] = row[6]
		}
		if row[7] == "1" {
			t.defaulted = append(t.defaulted, row[0])
		}
	}
	rows, err = t.session.Texts(ctx, "SELECT index_name, column_name, seq_in_index FROM information_schema.statistics WHERE non_unique = 0 AND "+mysqlTable+" ORDER BY 1, 3", t.schema, t.name)
	for _, row := range rows {
		if row[0] == "PRIMARY" {
			t.PrimaryKey = append(t.PrimaryKey, row[1])
		}
		if row[2] == "1" {
			t.uniqueKeys = append(t.uniqueKeys, nil)
		}
		last := &t.uniqueKeys[len(t.uniqueKeys)-1]
		*last = append(*last, row[1])
	}
	return err
}

func (t *Table) describeSQLite(ctx context.Context) error {
	rows, err := t.session.Texts(ctx, sqliteColumns, t.name, cmp.Or(t.schema, "main"))
	for _, row := range rows {
		column := table.Column{Name: row[0], Type: database.SQLiteType(row[1])}
		if row[1] != "" && column.Kind != table.Text && column.Kind != table.Binary {
			t.coercing = append(t.coercing, column.Name)
		}
		if column.Kind == table.Decimal && strings.Contains(strings.ToUpper(row[1]), "REAL") {
			t.floating = append(t.floating, column.Name)
		}
		column.AnyForm = column.Kind == table.Timestamp
		if row[2] != "0" {
			t.PrimaryKey = append(t.PrimaryKey, column.Name)
		}
		if row[3] == "1" {
			t.defaulted = append(t.defaulted, column.Name)
		}
		t.Columns = append(t.Columns, column)
	}
	return err
}

// sized adds the limits that information_schema gives, in the order of sizes.
func sized(t table.Type, texts []string) table.Type {
	size := func(i int) int {
		n, _ := strconv.Atoi(texts[i]) // NULL is no limit.
		return n
	}
	switch t.Kind {
	case table.Text:
		t.Precision = size(0)
	case table.Decimal, table.Float:
		if texts[2] != "" {
			t.Precision, t.Scale = size(1), size(2)
		}
	case table.Clock, table.Timestamp, table.Instant:
		t.Scale = size(3)
	}
	return t
}

// cascadesTo lists the other tables whose rows a DELETE would reach.
func (t *Table) cascadesTo(ctx context.Context) ([][]string, error) {
	switch t.session.Dialect {
	case script.Postgres:
		return t.session.Texts(ctx, `SELECT conrelid::regclass::text FROM pg_constraint
			WHERE confrelid = to_regclass($1) AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')`, t.SQLName())
	case script.MySQL:
		return t.session.Texts(ctx, `SELECT table_name FROM information_schema.referential_constraints
			WHERE unique_constraint_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND referenced_table_name = ?
			AND table_name <> referenced_table_name AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')`, t.schema, t.name)
	}
	return t.session.Texts(ctx, `SELECT m.name FROM sqlite_schema m, pragma_foreign_key_list(m.name) f, pragma_foreign_keys p
		WHERE p.foreign_keys AND f."table" = ?1 COLLATE NOCASE AND m.name <> ?1 COLLATE NOCASE AND f.on_delete NOT IN ('RESTRICT', 'NO ACTION')`, t.name)
}

// CheckRollsBack refuses a MySQL table whose engine would keep half of a failed copy.
func (t *Table) CheckRollsBack(ctx context.Context) error {
	if t.session.Dialect != script.MySQL {
		return nil
	}
	engines, err := t.session.Texts(ctx, "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE transactions <> 'YES' AND "+mysqlTable, t.schema, t.name)
	if len(engines) > 0 {
		return fmt.Errorf("its engine, %s, cannot undo a failed copy: convert the table to InnoDB", strings.Join(engines[0], ""))
	}
	return err
}
