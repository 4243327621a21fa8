package dbtable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/rota/rota/activities/internal/table"
)

// The bounds of one INSERT. The protocol allows 65,535 placeholders, and a packet is often limited to 4 MiB.
const batchValues, batchBytes = 5000, 1 << 20

// MySQL's error numbers.
const lockWaitTimeout, deadlock, subqueryHasRows = 1205, 1213, 1242

// A batch gathers rows for one INSERT.
type batch struct {
	table          *Table
	prefix, suffix string
	width          int
	args           []any
	size           int
	// sent counts the rows before these.
	sent int64
}

func (t *Table) loadMySQL(ctx context.Context, rows table.Reader, key []string) error {
	names := table.Names(rows.Columns())
	suffix, err := t.onDuplicateKey(names, key)
	if err != nil {
		return err
	}
	zone, err := t.session.FixOffset(ctx)
	if err != nil {
		return err
	}
	b := batch{table: t, prefix: "INSERT INTO " + t.SQLName() + " (" + t.list(names) + ") VALUES ", suffix: suffix, width: len(names)}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			if err := b.flush(ctx); err != nil {
				return err
			}
			return t.session.RestoreZone(ctx)
		} else if err != nil {
			return err
		}
		for i, v := range row {
			if definition, ok := t.enums[names[i]]; ok && isPosition(v.Text, definition) {
				return fmt.Errorf("%s: column %q: %s is not in %s", rows.Place(), names[i], v, definition)
			}
			b.args, b.size = append(b.args, mysqlArgument(v, zone)), b.size+len(v.Text)
		}
		if len(b.args) >= batchValues || b.size >= batchBytes {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
	}
}

// isPosition reports whether MySQL would store the member at that position in place of the text.
func isPosition(text, enum string) bool {
	_, err := strconv.Atoi(strings.TrimSpace(text))
	return err == nil && !strings.Contains(enum, "'"+text+"'")
}

func (t *Table) onDuplicateKey(names, key []string) (string, error) {
	if key == nil {
		return "", nil
	}
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if !slices.ContainsFunc(t.uniqueKeys, func(unique []string) bool { return slices.Equal(sorted(unique), sorted(key)) }) {
		return "", fmt.Errorf("the table has no primary key or unique index on %s", strings.Join(key, ", "))
	}
	var sameKey, updates []string
	for _, name := range names {
		if quoted := t.session.Quote(name); slices.Contains(key, name) {
			sameKey = append(sameKey, fmt.Sprintf("%s = VALUES(%[1]s)", quoted))
		} else {
			updates = append(updates, fmt.Sprintf(", %s = VALUES(%[1]s)", quoted))
		}
	}
	// MySQL updates whichever row collides, on any unique index. The subquery is an error if that is another key's row.
	guard := fmt.Sprintf("%s = IF(%s, %[1]s, (SELECT NULL UNION ALL SELECT NULL))", t.session.Quote(key[0]), strings.Join(sameKey, " AND "))
	return " ON DUPLICATE KEY UPDATE " + guard + strings.Join(updates, ""), nil
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.args) == 0 {
		return nil
	}
	if err := b.insert(ctx, b.args); err != nil {
		return b.blame(ctx, err)
	}
	b.sent, b.args, b.size = b.sent+int64(len(b.args)/b.width), b.args[:0], 0
	return nil
}

func (b *batch) insert(ctx context.Context, args []any) error {
	row := placeholders(b.width)
	_, err := b.table.session.Exec(ctx, b.prefix+row+strings.Repeat(","+row, len(args)/b.width-1)+b.suffix, args...)
	return err
}

// blame sends a refused batch again row by row, to find the one at fault. All of it is rolled back afterwards.
func (b *batch) blame(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || refusal.Number == lockWaitTimeout || refusal.Number == deadlock {
		return err
	}
	position := b.sent
	for row := range slices.Chunk(b.args, b.width) {
		position++
		if err := b.insert(ctx, row); errors.Is(err, &mysql.MySQLError{Number: subqueryHasRows}) {
			return RowError{position, errors.New("a row with another key has the same value in a unique index")}
		} else if err != nil {
			return RowError{position, err}
		}
	}
	return err
}

func mysqlArgument(v table.Value, zone *time.Location) any {
	switch v.Kind {
	case table.Null:
		return nil
	case table.Bool:
		return v.Text == "true"
	case table.Binary:
		return []byte(v.Text)
	case table.Instant:
		if at, kind := table.ParseTime(v.Text); kind != table.Null {
			return table.TimeValue(at.In(zone), table.Timestamp).Text
		}
	case table.Decimal: // BIT would take the bytes of the digits.
		if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
			return n
		}
	}
	return v.Text
}
