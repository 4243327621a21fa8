package dbtable

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

const (
	sizes = "character_maximum_length, numeric_precision, numeric_scale, datetime_precision"

	postgresColumns = `SELECT column_name::text, upper(udt_name), ` + sizes + `, format_type(atttypid, atttypmod),
			(SELECT array_position(i.indkey[:i.indnkeyatts - 1], attnum) FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary),
			column_default NOT LIKE 'NULL::%' OR EXISTS (SELECT FROM pg_type d WHERE d.oid = atttypid AND d.typdefault IS NOT NULL),
			is_generated::text, identity_generation::text, COALESCE(generation_expression, column_default)::text
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN information_schema.columns ON table_schema = n.nspname AND table_name = c.relname
		JOIN pg_attribute ON attrelid = c.oid AND attnum = ordinal_position
		WHERE c.oid = to_regclass($1) ORDER BY ordinal_position`

	mysqlTable   = "table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"
	mysqlColumns = `SELECT column_name, UPPER(CONCAT(IF(column_type LIKE '% unsigned%' AND data_type LIKE '%int', 'unsigned ', ''), data_type)), ` + sizes + `, column_type,
			collation_name, NULLIF(column_default, 'NULL'), column_default <> 'NULL', UPPER(extra)
		FROM information_schema.columns WHERE ` + mysqlTable + ` ORDER BY ordinal_position`

	// A primary key that has no index of its own is the rowid, which SQLite fills.
	sqliteColumns = `SELECT name, type, pk,
			upper(dflt_value) <> 'NULL' OR hidden OR pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2) WHERE origin = 'pk'),
			hidden IN (2, 3), (SELECT strict FROM pragma_table_list(?1) WHERE schema = ?2)
		FROM pragma_table_xinfo(?1, ?2)`
)

func (t *Table) describe(ctx context.Context) error {
	t.Columns, t.traits = nil, map[string]traits{}
	switch t.session.Dialect {
	case script.Postgres:
		return t.describePostgres(ctx)
	case script.MySQL:
		return t.describeMySQL(ctx)
	}
	return t.describeSQLite(ctx)
}

func (t *Table) add(column table.Column, its traits) {
	column.Native = database.Native(t.session.Dialect, its.declared)
	its.defaulted = its.defaulted || its.generated || its.identity
	t.Columns, t.traits[column.Name] = append(t.Columns, column), its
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
		column.KeyPosition, _ = strconv.Atoi(row[7])
		t.add(column, traits{declared: row[6], defaulted: row[8] == "true", generated: row[9] == "ALWAYS", identity: row[10] != "", fixed: row[10] == "ALWAYS", expression: row[11]})
	}
	return err
}

func (t *Table) describeMySQL(ctx context.Context) error {
	rows, err := t.session.Texts(ctx, "SELECT index_name, column_name FROM information_schema.statistics WHERE non_unique = 0 AND "+mysqlTable+" ORDER BY seq_in_index", t.schema, t.name)
	if err != nil {
		return err
	}
	t.uniqueKeys = map[string][]string{}
	for _, row := range rows {
		t.uniqueKeys[row[0]] = append(t.uniqueKeys[row[0]], row[1])
	}
	rows, err = t.session.Texts(ctx, mysqlColumns, t.schema, t.name)
	for _, row := range rows {
		has := func(word string) bool { return strings.Contains(row[10], word) }
		its := traits{declared: row[6], expression: row[8], defaulted: row[9] == "1" || has("AUTO_INCREMENT"), generated: has("VIRTUAL") || has("STORED") || has("PERSISTENT")}
		if row[7] != "" {
			its.declared += " COLLATE " + row[7]
		}
		t.add(table.Column{Name: row[0], Type: sized(database.MySQLType(row[1]), row[2:]), KeyPosition: slices.Index(t.uniqueKeys["PRIMARY"], row[0]) + 1}, its)
	}
	return err
}

func (t *Table) describeSQLite(ctx context.Context) error {
	rows, err := t.session.Texts(ctx, sqliteColumns, t.name, cmp.Or(t.schema, "main"))
	for _, row := range rows {
		column, declared := table.Column{Name: row[0], Type: database.SQLiteType(row[1])}, strings.ToUpper(row[1])
		column.AnyForm = column.Kind == table.Timestamp
		column.KeyPosition, _ = strconv.Atoi(row[2])
		keepsAll := declared == "" || declared == "ANY" && row[5] == "1"
		t.add(column, traits{
			declared: row[1], defaulted: row[3] == "1", generated: row[4] == "1",
			coercing: !keepsAll && column.Kind != table.Text && column.Kind != table.Binary,
			floating: column.Kind == table.Decimal && strings.Contains(declared, "REAL"),
		})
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
		if t.Scale > 1000 { // PostgreSQL gives a negative one as its 11 bits.
			t.Scale -= 1 << 11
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
