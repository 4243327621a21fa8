package database

import "context"

// pinServerConnection sends the statements until release to one PostgreSQL backend, for those that change nothing but rely on each other.
// A pooler in transaction mode does that only within a transaction, so it begins one unless the step or its script has.
func (s *Session) pinServerConnection(ctx context.Context) (release func(), err error) {
	inTransaction := s.purpose != Autocommit
	if !inTransaction { // The two times are the same only in a transaction's first statement.
		err = s.conn.QueryRowContext(ctx, "SELECT transaction_timestamp() <> statement_timestamp()").Scan(&inTransaction)
	}
	if inTransaction || err != nil {
		return func() {}, Explain(err)
	}
	_, err = s.Exec(ctx, "BEGIN")
	return s.Rollback, err
}
