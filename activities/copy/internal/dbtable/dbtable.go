// Package dbtable finds, creates and fills the table that a copy writes to.
package dbtable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Table is a table that may not exist yet. Nothing done to it shows before Commit.
type Table struct {
	// Columns is empty if the table does not exist.
	Columns []table.Column

	session *database.Session
	// schema is empty for the session's own.
	schema, name string
	// publishAs is the name that a new MySQL table takes at Commit.
	publishAs string
	traits    map[string]traits
	// uniqueKeys are the columns of each unique index. They are known on MySQL only, which cannot be told the key of an upsert.
	uniqueKeys map[string][]string
}

// traits is what the catalog says of a column, beyond its type.
type traits struct {
	// declared is the type in the database's words.
	declared string
	// defaulted is set if it gets a value when a row gives none, and generated if a row cannot give one.
	defaulted, generated bool
	// expression is the SQL of that value.
	expression string
	// identity marks PostgreSQL's identity columns, and fixed those that no UPDATE may set.
	identity, fixed bool
	// coercing marks the SQLite columns that turn text into a number if they can, and floating those that store every number as a float.
	coercing, floating bool
}

// IsGenerated reports whether the database computes a column.
func (t *Table) IsGenerated(name string) bool { return t.traits[name].generated }

// Find looks up a name, or schema.name. On PostgreSQL it is folded to lower case unless it exists as written.
func Find(ctx context.Context, session *database.Session, name string) (*Table, error) {
	t := &Table{session: session, name: name}
	if schema, rest, ok := strings.Cut(name, "."); ok {
		t.schema, t.name = schema, rest
	}
	err := t.describe(ctx)
	if folded := strings.ToLower(name); err == nil && t.Columns == nil && session.Dialect == script.Postgres && folded != name {
		return Find(ctx, session, folded)
	}
	return t, err
}

// SQLName is the table's name, quoted.
func (t *Table) SQLName() string { return t.qualify(t.name) }

func (t *Table) qualify(name string) string {
	if t.schema == "" {
		return t.session.Quote(name)
	}
	return t.session.Quote(t.schema, name)
}

func (t *Table) list(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = t.session.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// FilledColumnOutside returns a column other than those named that holds a value and has no default, or "".
func (t *Table) FilledColumnOutside(ctx context.Context, names []string) (string, error) {
	for _, column := range t.Columns {
		if slices.Contains(names, column.Name) || t.traits[column.Name].defaulted {
			continue
		}
		// In PostgreSQL, IS NOT NULL is false for a composite value with one NULL field.
		rows, err := t.session.Texts(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE NOT (%s IS NULL) LIMIT 1", t.SQLName(), t.session.Quote(column.Name)))
		if len(rows) > 0 {
			return column.Name, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// onConflict is the clause of an upsert on PostgreSQL and SQLite.
func (t *Table) onConflict(names, key []string) string {
	if key == nil {
		return ""
	}
	var updates []string
	for _, name := range names {
		if !slices.Contains(key, name) && !t.traits[name].fixed {
			updates = append(updates, fmt.Sprintf("%s = excluded.%[1]s", t.session.Quote(name)))
		}
	}
	if updates == nil {
		return " ON CONFLICT (" + t.list(key) + ") DO NOTHING"
	}
	return " ON CONFLICT (" + t.list(key) + ") DO UPDATE SET " + strings.Join(updates, ", ")
}

func placeholders(rows, width int) string {
	row := "(?" + strings.Repeat(",?", width-1) + ")"
	return row + strings.Repeat(","+row, rows-1)
}

// Commit makes the changes visible.
func (t *Table) Commit(ctx context.Context) error {
	if err := t.session.Commit(ctx); err != nil || t.publishAs == "" {
		return err
	}
	_, err := t.session.Exec(context.WithoutCancel(ctx), "RENAME TABLE "+t.SQLName()+" TO "+t.qualify(t.publishAs))
	return err
}

// Abandon undoes the changes.
func (t *Table) Abandon() error {
	t.session.Rollback()
	if t.publishAs == "" {
		return nil
	}
	if err := t.session.ExecAside("DROP TABLE IF EXISTS " + t.SQLName()); err != nil {
		return fmt.Errorf("the draft table %s is left behind: %w", t.name, err)
	}
	return nil
}
