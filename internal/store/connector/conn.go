package connector

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
)

// pqConn is what database/sql uses of lib/pq's connection.
type pqConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.Validator
}

// A conn leaves the pool once its socket is retired.
type conn struct {
	pqConn
	socket    *socket
	connector *Connector
}

func (c *conn) IsValid() bool { return !c.socket.retired.Load() && c.pqConn.IsValid() }

func (c *conn) ResetSession(context.Context) error {
	if !c.IsValid() {
		return driver.ErrBadConn
	}
	return nil
}

func (c *conn) Close() error {
	defer c.connector.forget(c.socket)
	if err := c.pqConn.Close(); !c.socket.retired.Load() {
		return err
	}
	return nil
}

// texts runs a query of one column.
func (c *conn) texts(query string) (texts []string, err error) {
	rows, err := c.QueryContext(context.Background(), query, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for row := make([]driver.Value, 1); ; texts = append(texts, fmt.Sprintf("%s", row[0])) {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, err
		}
	}
}
