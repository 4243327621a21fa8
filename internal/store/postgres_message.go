package store

import (
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lib/pq"
)

// messages is PostgreSQL's runner. It sends statements as one simple query, which is the only way in which lib/pq
// sends several in one round trip. That has no parameters, so their values are quoted.
type messages struct {
	on interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (m messages) run(ctx context.Context, statements ...statement) (err error) {
	var text []byte
	for _, s := range statements {
		if text, err = appendStatement(text, s.query, s.args); err != nil {
			return err
		}
	}
	rows, err := m.on.QueryContext(ctx, string(text))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	isFirst := true
	for _, s := range statements {
		if s.scan == nil {
			continue
		}
		if !isFirst && !rows.NextResultSet() {
			return errors.Join(rows.Err(), fmt.Errorf("no result came for %s", s.query))
		}
		left, err := s.scanRows(rows)
		for isFirst = false; left && err == nil; {
			left, err = rows.Next(), rows.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func appendStatement(text []byte, query string, args []any) (_ []byte, err error) {
	for _, arg := range args {
		before, rest, found := strings.Cut(query, "?")
		if !found {
			return nil, fmt.Errorf("too many arguments for a query that ends with %q", query)
		}
		if text, err = appendLiteral(append(text, before...), arg); err != nil {
			return nil, err
		}
		query = rest
	}
	return append(append(text, query...), ';'), nil
}

// appendLiteral takes a value that has been through encode.
func appendLiteral(text []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return append(text, "NULL"...), nil
	case bool:
		return strconv.AppendBool(text, value), nil
	case int64: // The space keeps two minus signs from starting a comment.
		return strconv.AppendInt(append(text, ' '), value, 10), nil
	case string:
		return append(text, pq.QuoteLiteral(value)...), nil
	case []byte:
		if value == nil {
			return append(text, "NULL"...), nil
		}
		return append(base64.StdEncoding.AppendEncode(append(text, "decode('"...), value), "', 'base64')"...), nil
	}
	return nil, fmt.Errorf("the store has no column for a %T", value)
}
