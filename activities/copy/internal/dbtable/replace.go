package dbtable

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Condition picks the rows that a replace is of. The zero Condition picks all.
type Condition struct {
	SQL  string
	Args json.RawMessage
}

// Clause is the WHERE to put after a table's name.
func (c Condition) Clause() string {
	if c.SQL == "" {
		return ""
	}
	return " WHERE (" + c.SQL + "\n)"
}

func (t *Table) parse(text string, args json.RawMessage) (script.Statement, error) {
	statements, err := script.Parse(t.session.Dialect, text, args)
	if err != nil {
		return script.Statement{}, err
	}
	return statements[0], nil
}

// Delete deletes the rows that are being replaced. TRUNCATE would commit on MySQL, and shut out readers on PostgreSQL.
func (t *Table) Delete(ctx context.Context, where Condition) error {
	dependents, err := t.cascadesTo(ctx)
	if err != nil {
		return err
	}
	if len(dependents) > 0 {
		return fmt.Errorf("replace would also delete or change rows of %s, through its foreign key: use mode: upsert", dependents[0][0])
	}
	switch {
	case t.session.Dialect == script.Postgres: // Two replaces at once would each miss the other's rows.
		_, err = t.session.Exec(ctx, "LOCK TABLE "+t.SQLName()+" IN SHARE ROW EXCLUSIVE MODE")
	case t.session.Dialect == script.MySQL && where.SQL != "": // Two days at once would deadlock on the gap between them.
		err = t.takeTurn(ctx)
	}
	if err != nil {
		return err
	}
	statement, err := t.parse("DELETE FROM "+t.SQLName()+where.Clause(), where.Args)
	if err == nil {
		_, err = t.session.Change(ctx, statement)
	}
	if err != nil && where.SQL != "" {
		return fmt.Errorf("where: %w", err)
	}
	return err
}

// CheckWithin fails unless the condition picks all the rows that were loaded after Delete.
// A rerun would not delete the others, and so would double them.
func (t *Table) CheckWithin(ctx context.Context, where Condition, loaded int64) error {
	if where.SQL == "" {
		return nil
	}
	query := "SELECT count(*) FROM " + t.SQLName() + where.Clause()
	if t.session.Dialect == script.MySQL { // Its snapshot may be older than the lock.
		query += " FOR UPDATE"
	}
	statement, err := t.parse(query, where.Args)
	if err != nil {
		return err
	}
	rows, err := t.session.Run(ctx, statement)
	if err != nil {
		return fmt.Errorf("where: %w", err)
	}
	defer rows.Close()
	var within int64
	err = table.Each(rows, func(row []table.Value) (err error) {
		within, err = strconv.ParseInt(row[0].Text, 10, 64)
		return err
	})
	if err == nil && within < loaded {
		return fmt.Errorf("where leaves out %d of the source's %d rows, which a rerun would load again: correct where or its args, or give the copy only the rows that it picks", loaded-within, loaded)
	}
	return err
}
