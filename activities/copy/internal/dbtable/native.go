package dbtable

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

var (
	// SQLite takes any text in quotes for a type's name.
	sqliteTypeName = regexp.MustCompile(`^[\w ]*(\( *\d+ *(, *\d+ *)?\))?$`)
	mysqlCollation = regexp.MustCompile(` COLLATE (\w+)$`)
	mariadbType    = regexp.MustCompile(`^(uuid|inet[46])`)
)

// KeepNative clears the Native of each column whose type this database does not have.
// The others keep their types, so their values need no survey.
func (t *Table) KeepNative(ctx context.Context, columns []table.Column) error {
	var names []string
	for _, column := range columns {
		if name, ok := database.NativeName(t.session.Dialect, column.Type); ok {
			names = append(names, name)
		}
	}
	known, err := t.knownTypes(ctx, names)
	for i, column := range columns {
		if name, ok := database.NativeName(t.session.Dialect, column.Type); ok && slices.Contains(known, name) {
			columns[i].Open = false
		} else {
			columns[i].Native = ""
		}
	}
	return err
}

func (t *Table) knownTypes(ctx context.Context, names []string) ([]string, error) {
	if names == nil || t.session.Dialect == script.SQLite {
		return slices.DeleteFunc(names, func(name string) bool { return !sqliteTypeName.MatchString(name) }), nil
	}
	if t.session.Dialect == script.Postgres {
		list, _ := json.Marshal(names) // Text always encodes.
		rows, err := t.session.Texts(ctx, `SELECT name FROM json_array_elements_text($1::json) AS name JOIN pg_type t ON t.oid = to_regtype(name)
			WHERE NOT EXISTS (SELECT FROM pg_type WHERE oid IN (t.oid, t.typelem) AND typtype = 'p')`, string(list))
		return slices.Concat(rows...), err
	}
	rows, err := t.session.Texts(ctx, "SELECT collation_name FROM information_schema.collations UNION ALL SELECT 'MariaDB' FROM DUAL WHERE VERSION() LIKE '%MariaDB%'")
	has := slices.Concat(rows...)
	return slices.DeleteFunc(names, func(name string) bool {
		collation := submatch(mysqlCollation, name)
		return collation != "" && !slices.Contains(has, collation) || mariadbType.MatchString(name) && !slices.Contains(has, "MariaDB")
	}), err
}

// nativeType is how a new column is declared to have the type that it had in the source.
func nativeType(dialect script.Dialect, t table.Type, inKey bool) (name string, ok bool) {
	name, ok = database.NativeName(dialect, t)
	switch {
	case !ok:
	case dialect == script.SQLite && strings.EqualFold(name, "ANY"): // Outside a STRICT table, it would make numbers of text.
		name = ""
	case dialect == script.MySQL && inKey && mysqlLongType.MatchString(name):
		ok = false
	case dialect == script.MySQL && t.Kind == table.Instant && inKey: // With no default, it could get ON UPDATE.
		name += " NOT NULL DEFAULT current_" + name
	case dialect == script.MySQL && t.Kind == table.Instant:
		name += " NULL"
	}
	return name, ok
}

// mysqlLongType matches those that are too long for a key.
var mysqlLongType = regexp.MustCompile(`^(\w*text|\w*blob|var\w+\((\d{4,}|[89]\d\d|7[7-9]\d)\))`)
