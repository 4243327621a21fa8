package dbtable

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/table"
)

const (
	packetBytes = 64 << 10
	stage       = "pg_temp.rota_stage"
)

// postgresRules lists constraints with their columns. "whole" marks what needs all rows in one statement:
// a foreign key to the table itself, and a trigger for each statement.
const postgresRules = `SELECT conname::text, (SELECT string_agg(attname, ', ') FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)),
		CASE WHEN confrelid = conrelid THEN 'whole' WHEN contype = 'f' THEN 'refers' END FROM pg_constraint WHERE conrelid = to_regclass($1)
	UNION ALL SELECT NULL, NULL, 'whole' FROM pg_trigger WHERE tgrelid = to_regclass($1) AND tgtype & 1 = 0`

func (l *loader) fillPostgres(ctx context.Context) error {
	rules, err := l.session.Texts(ctx, postgresRules, l.SQLName())
	if err != nil {
		return err
	}
	has := map[string]bool{}
	l.keyColumns = map[string]string{}
	for _, rule := range rules {
		l.keyColumns[rule[0]], has[rule[2]] = rule[1], true
	}
	into := l.SQLName()
	if l.Key != nil {
		if _, err := l.session.Exec(ctx, l.createStage()); err != nil {
			return err
		}
		into = stage
	}
	copyIn, err := l.session.CopyIn(ctx, "COPY "+into+" ("+l.list(l.names)+") FROM STDIN")
	if err != nil {
		return err
	}
	defer l.start(l.encodePostgres)()
	// Foreign keys are checked when a COPY ends, with no line number, so only a chunk can tell the row.
	if l.Reject != nil || l.Key == nil && has["refers"] && !has["whole"] {
		return l.copyChunks(ctx, copyIn)
	}
	var sent chunk
	if err := l.copyStream(copyIn, &sent); err != nil || l.Key == nil {
		return err
	}
	if has["whole"] {
		_, err := l.session.Exec(ctx, l.merge(""))
		return err
	}
	return l.sift(&sent, 0, int(l.loaded), func(from, to int) error {
		return l.undoable(ctx, func() error {
			_, err := l.session.Exec(ctx, l.merge(fmt.Sprintf("WHERE rota_position > %d AND rota_position <= %d", from, to)))
			return err
		})
	})
}

// copyStream sends all the rows in one COPY, and keeps only their places.
func (l *loader) copyStream(copyIn database.CopyIn, sent *chunk) error {
	var packet []byte
	var readErr error
	err := copyIn(func() ([]byte, error) {
		for packet = packet[:0]; readErr == nil && len(packet) < packetBytes; {
			var row []table.Value
			if row, readErr = l.rows.Read(); readErr == nil {
				packet = append(packet, row[0].Text...)
				sent.places.add(l.rows.Place())
			}
		}
		if len(packet) == 0 {
			return nil, readErr
		}
		return packet, nil
	})
	l.loaded = int64(sent.places.count)
	if errors.Is(err, readErr) { // It may be another PostgreSQL's.
		return err
	}
	switch refused := l.refusal(err); {
	case refused == nil:
		return database.Explain(err)
	case refused.row == 0:
		return refused
	default:
		return l.reject(sent, refused.row-1, refused)
	}
}

func (l *loader) copyChunks(ctx context.Context, copyIn database.CopyIn) error {
	return l.eachChunk(func(c *chunk) error {
		return l.sift(c, 0, c.count(), func(from, to int) error {
			return l.undoable(ctx, func() error {
				err := copyIn(func() ([]byte, error) {
					start := from
					for from < to && c.starts[from]-c.starts[start] < packetBytes {
						from++
					}
					if start == to {
						return nil, io.EOF
					}
					return c.slice(start, from), nil
				})
				if err == nil && l.Key != nil {
					_, err = l.session.Exec(ctx, l.merge("")+"; TRUNCATE "+stage)
				}
				return err
			})
		})
	})
}

// createStage makes the table through which an upsert goes, since COPY cannot update.
func (l *loader) createStage() string {
	added := "ADD rota_position bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)"
	for _, column := range l.Table.Columns {
		if traits := l.traits[column.Name]; traits.generated && slices.Contains(l.Key, column.Name) {
			added += fmt.Sprintf(", ADD %s %s GENERATED ALWAYS AS (%s) STORED", l.session.Quote(column.Name), traits.declared, traits.expression)
		}
	}
	return fmt.Sprintf("CREATE TEMP TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA; ALTER TABLE %[1]s %[4]s", stage, l.list(l.names), l.SQLName(), added)
}

func (l *loader) merge(where string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT DISTINCT ON (%[3]s) %[2]s FROM %[4]s %[5]s ORDER BY %[3]s, rota_position DESC%[6]s",
		l.SQLName(), l.list(l.names), l.list(l.Key), stage, where, l.onConflict(l.names, l.Key))
}

func (l *loader) encodePostgres(line []byte, v table.Value, column int) ([]byte, error) {
	switch {
	case v.Kind == table.Binary:
		line = hex.AppendEncode(append(line, `\\x`...), []byte(v.Text))
	case v.Kind == table.Text && strings.IndexByte(v.Text, 0) >= 0:
		return nil, errors.New("holds a zero byte, which PostgreSQL's text cannot: remove it, or make the column bytea")
	default:
		line = appendField(line, v)
	}
	return l.endField(line, column), nil
}
