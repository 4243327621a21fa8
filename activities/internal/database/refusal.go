package database

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	sqlite3 "modernc.org/sqlite/lib"
)

// refusedClasses are those of SQLSTATE for a fault in the statement, its values, the user or the database's name.
var refusedClasses = []string{"0A", "21", "22", "25", "28", "3D", "3F", "42"}

// A refusal is an error that Refused has judged before its cause was dropped.
type refusal struct{ error }

// Refused reports whether a database has said no in a way that asking again will not change, unlike a lost connection or a deadlock.
func Refused(err error) bool {
	if fault, ok := errors.AsType[*pq.Error](err); ok {
		return slices.Contains(refusedClasses, string(fault.Code.Class()))
	}
	if fault, ok := errors.AsType[*mysql.MySQLError](err); ok {
		const tooManyOfUser, userLimit = 1203, 1226
		return slices.Contains(refusedClasses, string(fault.SQLState[:2])) && fault.Number != tooManyOfUser && fault.Number != userLimit
	}
	if fault, ok := errors.AsType[sqliteFault](err); ok {
		return fault.Code() == sqlite3.SQLITE_ERROR || fault.Code() == sqlite3.SQLITE_READONLY
	}
	return errors.As(err, new(refusal))
}

// asJudged gives shown, which has no cause, the verdict that Refused gives its original.
func asJudged(shown, original error) error {
	if Refused(original) {
		return refusal{shown}
	}
	return shown
}

// IsRelative reports whether a URL names a SQLite file by a relative path.
func IsRelative(url string) bool {
	file := FileOf(url)
	return file != "" && !filepath.IsAbs(file)
}
