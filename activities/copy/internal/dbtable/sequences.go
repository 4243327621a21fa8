package dbtable

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

var (
	nextValue       = regexp.MustCompile(`^nextval\(([^()]+)\)$`)
	postgresLiteral = regexp.MustCompile(`^'(.+)'::regclass$`)
)

// AdvanceSequences moves the sequence of each loaded column past its keys, and never back.
// It returns the columns for which the user lacks the privileges. AUTO_INCREMENT and SQLite's rowid need nothing.
func (t *Table) AdvanceSequences(ctx context.Context, loaded []table.Column) (denied []string, err error) {
	for _, column := range loaded {
		traits, done := t.traits[column.Name], true
		sequence := submatch(nextValue, traits.expression)
		switch {
		case !slices.Contains([]table.Kind{table.Int, table.Decimal}, column.Kind):
		case t.session.Dialect == script.Postgres && (traits.identity || sequence != ""):
			done, err = t.advancePostgres(ctx, column.Name, strings.ReplaceAll(submatch(postgresLiteral, sequence), "''", "'"))
		case t.session.Dialect == script.MySQL && sequence != "":
			err = t.advanceMariaDB(ctx, column.Name, sequence)
		}
		if err != nil {
			return nil, fmt.Errorf("move the sequence of column %q: %w", column.Name, err)
		}
		if !done {
			denied = append(denied, column.Name)
		}
	}
	return denied, nil
}

// advancePostgres takes no sequence for an identity column.
func (t *Table) advancePostgres(ctx context.Context, column, sequence string) (done bool, err error) {
	found, err := t.session.Texts(ctx, `SELECT seqrelid::regclass::text, seqincrement, seqmin, seqmax FROM pg_sequence
		WHERE seqrelid = to_regclass(COALESCE(NULLIF($3, ''), pg_get_serial_sequence($1, $2))) AND has_column_privilege($1, $2, 'SELECT')
		AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT')`, t.SQLName(), column, sequence)
	if len(found) == 0 {
		return false, err
	}
	sequence, furthest, beyond := found[0][0], "max", ">"
	if strings.HasPrefix(found[0][1], "-") {
		furthest, beyond = "min", "<"
	}
	// A key outside the sequence's range cannot collide with it. One that gives only odd numbers goes on doing so.
	_, err = t.session.Exec(ctx, fmt.Sprintf(`SELECT setval($1, (key - (key - last_value) %% $4::bigint)::bigint)
		FROM (SELECT %s(%s)::numeric AS key FROM %s WHERE %[2]s BETWEEN $2::bigint AND $3::bigint) AS loaded, %[4]s
		WHERE key %[5]s last_value OR key = last_value AND NOT is_called`, furthest, t.session.Quote(column), t.SQLName(), sequence, beyond), sequence, found[0][2], found[0][3], found[0][1])
	return true, err
}

// advanceMariaDB relies on SETVAL, which ignores a value that is behind, and takes only a literal.
func (t *Table) advanceMariaDB(ctx context.Context, column, sequence string) error {
	found, err := t.session.Texts(ctx, fmt.Sprintf("SELECT CAST(IF((SELECT increment FROM %s) < 0, MIN(%s), MAX(%[2]s)) AS SIGNED) FROM %s", sequence, t.session.Quote(column), t.SQLName()))
	if err == nil && found[0][0] != "" {
		_, err = t.session.Exec(ctx, "DO SETVAL("+sequence+", "+found[0][0]+")")
	}
	return err
}
