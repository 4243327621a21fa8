package dbtable

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/rota/rota/activities/internal/database"
)

// ZeroDate is what MySQL stores for a date that it lacks.
const ZeroDate = "0000-00-00"

const (
	forType      = "correct the value, or give the column a type that holds it"
	forNull      = "give the row a value there, or let the column be NULL"
	forRepeat    = "remove the repeated row or, to update the one that is there, use mode: upsert"
	forCollision = "correct one of the two rows"
	forReference = "load the row that it refers to first"
	forRule      = "correct the row, or the rule that it breaks"
	forZeroDate  = `to load such dates as NULL, set from.null_text: "` + ZeroDate + `"`
)

// A refusal is a database's error that is the fault of one row, so that others could still be loaded.
type refusal struct {
	err error
	// columns is empty if the database does not say.
	columns, remedy string
	// row counts from 1 in the statement. It is 0 if the database does not say.
	row int
}

func (r *refusal) Error() string {
	if r.columns == "" {
		return fmt.Sprintf("%v: %s", r.err, r.remedy)
	}
	return fmt.Sprintf("column %q: %v: %s", r.columns, r.err, r.remedy)
}

// refusal is nil for any other error, such as a lost connection, a lock or a missing privilege.
func (l *loader) refusal(err error) (r *refusal) {
	if err == nil || errors.Is(err, errNotUndone) {
		return nil
	}
	if fault, ok := errors.AsType[*pq.Error](err); ok {
		r = l.postgresRefusal(fault)
	} else if fault, ok := errors.AsType[*mysql.MySQLError](err); ok {
		r = l.mysqlRefusal(fault)
	} else if fault, ok := errors.AsType[*database.SQLiteError](err); ok {
		r = l.sqliteRefusal(fault)
	}
	switch {
	case r == nil:
	case r.remedy == forType && strings.Contains(r.err.Error(), ZeroDate):
		r.remedy = forZeroDate
	case r.remedy == forRepeat && l.Key != nil:
		r.remedy = forCollision
	}
	return r
}

// submatch returns a pattern's first group, or "".
func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// These match "COPY orders, line 7, column id: ..." and "Key (id)=(1) ...", in whatever language the server speaks.
var (
	copyLine    = regexp.MustCompile(`COPY .*?, \D+ (\d+)`)
	copyColumn  = regexp.MustCompile(`COPY .*?, \D+ \d+, \S+ (.+?) ?: `)
	postgresKey = regexp.MustCompile(`\((.+?)\)=\(`)

	postgresRemedies = map[string]string{
		"22": forType, "23": forRule, "44": forRule, "P0": forRule, "54000": forRule,
		"23502": forNull, "23503": forReference, "23505": forRepeat, "23P01": forCollision,
	}
	// Those of the connection, the transaction and the server's resources.
	postgresOutages = []string{"08", "25", "40", "53", "55", "57", "58"}
)

func (l *loader) postgresRefusal(fault *pq.Error) *refusal {
	class := string(fault.Code.Class())
	r := &refusal{err: database.Explain(fault), columns: submatch(copyColumn, fault.Where)}
	r.remedy = cmp.Or(postgresRemedies[string(fault.Code)], postgresRemedies[class])
	if r.remedy == "" && r.columns != "" && !slices.Contains(postgresOutages, class) { // A type's reader may raise any code.
		r.remedy = forType
	}
	if r.remedy == "" {
		return nil
	}
	r.columns = cmp.Or(r.columns, fault.Column, l.keyColumns[fault.Constraint], submatch(postgresKey, fault.Detail))
	r.row, _ = strconv.Atoi(submatch(copyLine, fault.Where))
	return r
}

var (
	mysqlRow       = regexp.MustCompile(`at row (\d+)$`)
	mysqlColumn    = regexp.MustCompile("[Cc]olumn (?:`.*`\\.)?['`](.+?)['`]")
	mysqlIndex     = regexp.MustCompile(`for key '(?:.*\.)?(.+)'$`)
	mysqlReference = regexp.MustCompile("FOREIGN KEY \\(`(.+?)`\\)")
	// MariaDB names a column's own check after it.
	mysqlCheck = regexp.MustCompile("^CONSTRAINT `[^`]*\\.([^`]+)`")

	mysqlStates = map[string]string{"22": forType, "23": forRule, "44": forRule, "45": forRule}
	// The numbers say more than the states, which for some are only HY000.
	mysqlRemedies = map[uint16]string{
		1048: forNull, 1062: forRepeat, 1452: forReference, subqueryHasRows: forCollision,
		1265: forType, 1366: forType, 1369: forRule, 1526: forRule, 1644: forRule, 3819: forRule,
	}
)

func (l *loader) mysqlRefusal(fault *mysql.MySQLError) *refusal {
	r := &refusal{err: fault, remedy: cmp.Or(mysqlRemedies[fault.Number], mysqlStates[string(fault.SQLState[:2])])}
	if r.remedy == "" {
		return nil
	}
	if fault.Number == subqueryHasRows {
		r.err = errors.New("a row with another key has the same value in a unique index")
	}
	text := fault.Message
	reference := strings.ReplaceAll(submatch(mysqlReference, text), "`", "")
	r.columns = cmp.Or(l.keyColumns[submatch(mysqlIndex, text)], reference, submatch(mysqlColumn, text), submatch(mysqlCheck, text))
	r.row, _ = strconv.Atoi(submatch(mysqlRow, text))
	return r
}

var sqliteRemedies = map[int]string{
	sqlite3.SQLITE_CONSTRAINT: forRule, sqlite3.SQLITE_MISMATCH: forType, sqlite3.SQLITE_CONSTRAINT_DATATYPE: forType,
	sqlite3.SQLITE_CONSTRAINT_NOTNULL: forNull, sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY: forReference,
	sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY: forRepeat, sqlite3.SQLITE_CONSTRAINT_UNIQUE: forRepeat,
}

var sqliteWords = regexp.MustCompile(`[\pL\d_]+`)

func (l *loader) sqliteRefusal(fault *database.SQLiteError) *refusal {
	const primaryCode = 0xff
	r := &refusal{err: fault, remedy: cmp.Or(sqliteRemedies[fault.Code()], sqliteRemedies[fault.Code()&primaryCode])}
	if r.remedy == "" {
		return nil
	}
	if r.remedy == forReference {
		r.columns = l.keyColumns[anyForeignKey]
		return r
	}
	// The message ends in the columns, each after the table's name, or in the text of a check.
	_, subject, _ := strings.Cut(fault.Message, ": ")
	words := sqliteWords.FindAllString(strings.ReplaceAll(subject, l.name+".", ""), -1)
	r.columns = strings.Join(slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return !slices.Contains(words, name) }), ", ")
	return r
}
