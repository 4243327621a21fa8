package dbtable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rota/rota/activities/internal/table"
)

// The bounds of one INSERT. The protocol allows 65,535 placeholders, and a packet is often limited to 4 MiB.
const batchValues, batchBytes = 5000, 1 << 20

// MySQL's error numbers.
const lockWaitTimeout, subqueryHasRows = 1205, 1242

// A mysqlLoader sends chunks by LOAD DATA where it can. That turns errors into warnings,
// so a chunk that gives any is taken back and sent by INSERT, which has the last word.
type mysqlLoader struct {
	*loader
	forms []mysqlForm
	// loadsData is cleared once LOAD DATA has proved to be of no use.
	loadsData bool
	// suffix ends each INSERT. prepared is the last one, for preparedRows rows.
	suffix       string
	prepared     *sql.Stmt
	preparedRows int
}

func (l *loader) fillMySQL(ctx context.Context) (err error) {
	m := &mysqlLoader{loader: l}
	if m.suffix, err = l.onDuplicateKey(); err != nil {
		return err
	}
	zone, err := l.session.FixOffset(ctx)
	if err != nil {
		return err
	}
	// TiDB alone runs this comment. Before version 7.6, its LOAD DATA commits.
	isTiDB, err := l.session.Texts(ctx, "SELECT 0 /*T! + 1 */")
	if err != nil {
		return err
	}
	m.loadsData = l.Key == nil && isTiDB[0][0] == "0"
	l.keyColumns = map[string]string{}
	for index, columns := range l.uniqueKeys {
		l.keyColumns[index] = strings.Join(columns, ", ")
	}
	for _, column := range l.Load.Columns {
		m.forms = append(m.forms, newMySQLForm(column, l.traits[column.Name].declared, zone))
	}
	defer m.unprepare()
	defer l.start(m.encode)()
	if err := l.eachChunk(func(c *chunk) error { return m.send(ctx, c) }); err != nil {
		return err
	}
	return l.session.RestoreZone(ctx)
}

func (m *mysqlLoader) encode(line []byte, v table.Value, column int) ([]byte, error) {
	line, err := m.forms[column].append(line, v)
	return m.endField(line, column), err
}

var errDoubted = errors.New("LOAD DATA changed or left out a row")

func (m *mysqlLoader) send(ctx context.Context, c *chunk) error {
	batchRows := max(batchValues/len(m.names), 1)
	tried := m.loadsData && c.count() > batchRows
	if tried {
		err := m.undoable(ctx, func() error { return m.loadData(ctx, c) })
		fault, isServers := errors.AsType[*mysql.MySQLError](err)
		if recoverable := errors.Is(err, errDoubted) || isServers && fault.Number != lockWaitTimeout; !recoverable || errors.Is(err, errNotUndone) {
			return err
		}
	}
	expected := m.loaded
	for from, to := 0, 0; from < c.count(); from = to {
		for to < c.count() && to-from < batchRows && c.starts[to]-c.starts[from] < batchBytes {
			to++
		}
		if err := m.sift(c, from, to, func(from, to int) error { return m.insert(ctx, c.slice(from, to), to-from) }); err != nil {
			return err
		}
	}
	if tried && m.loaded == expected { // No row was at fault: the server has it switched off, or warns of something harmless.
		m.loadsData = false
	}
	return nil
}

func (m *mysqlLoader) loadData(ctx context.Context, c *chunk) error {
	var fields, decoded []string
	for i, name := range m.names {
		field := m.session.Quote(name)
		if decoder := m.forms[i].decoder(); decoder != "" {
			variable := fmt.Sprint("@rota_", i)
			field, decoded = variable, append(decoded, field+" = "+fmt.Sprintf(decoder, variable))
		}
		fields = append(fields, field)
	}
	// In hexadecimal, these mean the same in every sql_mode.
	into := "INTO TABLE " + m.SQLName() + " CHARACTER SET utf8mb4 FIELDS TERMINATED BY X'09' ESCAPED BY X'5C' LINES TERMINATED BY X'0A' (" + strings.Join(fields, ", ") + ")"
	if decoded != nil {
		into += " SET " + strings.Join(decoded, ", ")
	}
	added, warnings, err := m.session.LoadData(ctx, into, c.data)
	if err == nil && (warnings > 0 || added != int64(c.count())) {
		return errDoubted
	}
	return err
}

func (m *mysqlLoader) insert(ctx context.Context, lines []byte, rows int) (err error) {
	if rows != m.preparedRows {
		m.unprepare()
		if m.prepared, err = m.session.Prepare(ctx, "INSERT INTO "+m.SQLName()+" ("+m.list(m.names)+") VALUES "+placeholders(rows, len(m.names))+m.suffix); err != nil {
			return err
		}
		m.preparedRows = rows
	}
	args := make([]any, 0, rows*len(m.names))
	for line := range strings.Lines(string(lines)) {
		for field := range strings.SplitSeq(line[:len(line)-1], "\t") {
			args = append(args, m.forms[len(args)%len(m.forms)].argument(field))
		}
	}
	_, err = m.prepared.ExecContext(ctx, args...)
	return err
}

func (m *mysqlLoader) unprepare() {
	if m.prepared != nil {
		m.prepared.Close()
	}
	m.prepared, m.preparedRows = nil, 0
}

func (l *loader) onDuplicateKey() (string, error) {
	if l.Key == nil {
		return "", nil
	}
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if !slices.ContainsFunc(slices.Collect(maps.Values(l.uniqueKeys)), func(unique []string) bool { return slices.Equal(sorted(unique), sorted(l.Key)) }) {
		return "", fmt.Errorf("the table has no primary key or unique index on %s", strings.Join(l.Key, ", "))
	}
	var sameKey []string
	for _, name := range l.Key {
		sameKey = append(sameKey, fmt.Sprintf("%s = VALUES(%[1]s)", l.session.Quote(name)))
	}
	// MySQL updates whichever row collides, on any unique index. The subquery is an error if that is another key's row.
	guarded := l.names[max(slices.IndexFunc(l.names, func(name string) bool { return slices.Contains(l.Key, name) }), 0)]
	updates := fmt.Sprintf("%s = IF(%s, %[1]s, (SELECT NULL UNION ALL SELECT NULL))", l.session.Quote(guarded), strings.Join(sameKey, " AND "))
	for _, name := range l.names {
		if !slices.Contains(l.Key, name) {
			updates += fmt.Sprintf(", %s = VALUES(%[1]s)", l.session.Quote(name))
		}
	}
	return " ON DUPLICATE KEY UPDATE " + updates, nil
}
