package store

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store/testdb"
)

// filled returns a value of a type with nothing zero in it, so that every optional condition of a query is used.
func filled(t reflect.Type) reflect.Value {
	value := reflect.New(t).Elem()
	switch {
	case t == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(noon))
	case t.Kind() == reflect.String:
		value.SetString("x:")
	case t.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	case t.Kind() == reflect.Pointer:
		value.Set(filled(t.Elem()).Addr())
	case t.Kind() == reflect.Slice:
		value.Set(reflect.Append(value, filled(t.Elem())))
	case t.Kind() == reflect.Func: // A visitor, which returns an error.
		value.Set(reflect.MakeFunc(t, func([]reflect.Value) []reflect.Value { return []reflect.Value{reflect.Zero(t.Out(0))} }))
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			if t.Field(i).IsExported() {
				value.Field(i).Set(filled(t.Field(i).Type))
			}
		}
	}
	return value
}

// callAll calls each method of a transaction whose name is wanted, and undoes or keeps what it did.
func callAll(t *testing.T, s *Store, keep bool, wanted func(name string) bool) {
	for method := range reflect.TypeFor[*Tx]().Methods() {
		if method.Name == "AfterCommit" || method.Type.NumOut() == 0 || !wanted(method.Name) {
			continue
		}
		err := s.Update(t.Context(), func(tx *Tx) error {
			args := []reflect.Value{reflect.ValueOf(tx)}
			for i := 1; i < method.Type.NumIn(); i++ {
				args = append(args, filled(method.Type.In(i)))
			}
			results := method.Func.Call(args)
			if err, failed := results[len(results)-1].Interface().(error); failed || keep {
				return err
			}
			return cmp.Or(tx.settle(), tx.send(), errRefused)
		})
		if err != nil && !errors.Is(err, errRefused) && !model.Refused(err) {
			require.Regexp(t, "(?i)unique constraint", err.Error(), method.Name) // The same values come up again and again.
		}
	}
}

func adds(name string) bool { return strings.HasPrefix(name, "Add") }

func fill(t *testing.T, s *Store) {
	callAll(t, s, true, adds)
	callAll(t, s, true, func(name string) bool { return strings.HasPrefix(name, "Save") })
}

func TestEveryQueryRuns(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		callAll(t, s, false, func(string) bool { return true })
		fill(t, s)
		callAll(t, s, false, func(name string) bool { return !adds(name) })
	})
}

func TestTextThatPostgreSQLRefusesIsStoredAnyway(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		written, _ := addRun(t, s, model.Run{DAG: "job", Reason: "a\x00b\xff", Params: model.Params{"p": "\x00"}, ScheduledAt: model.At(noon)})
		read, err := s.Read(t.Context()).Run(written.ID)
		require.NoError(t, err)
		require.Equal(t, "a\ufffdb\ufffd", read.Reason)
		require.Equal(t, written.Params, read.Params)
	})
}

func increment(tx *Tx) error {
	text, err := tx.Setting("n")
	n, _ := strconv.Atoi(text)
	return errors.Join(err, tx.SaveSetting("n", strconv.Itoa(n+1)), tx.Audit("", "", "", ""))
}

func TestServersThatStartTogetherMigrateOnceAndWriteInTurn(t *testing.T) {
	url := testdb.Postgres(t)
	var servers sync.WaitGroup
	for range 4 {
		servers.Go(func() {
			s, err := Open(t.Context(), Config{URL: url})
			for i := 0; i < 50 && err == nil; i++ {
				err = s.Update(t.Context(), increment)
			}
			if err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	servers.Wait()
	n, err := openPostgres(t, Config{URL: url}).Read(t.Context()).Setting("n")
	require.NoError(t, err)
	require.Equal(t, "200", n)
}

func TestAFrozenWriterIsCutOffAndThenCarriesOn(t *testing.T) {
	url := testdb.Postgres(t)
	frozen, other := openPostgres(t, Config{URL: url}), openPostgres(t, Config{URL: url})
	require.Error(t, frozen.Update(t.Context(), func(tx *Tx) error {
		require.NoError(t, increment(tx))
		require.NoError(t, other.Update(t.Context(), increment))
		return nil
	}))
	require.NoError(t, frozen.Update(t.Context(), increment))
	n, err := other.Read(t.Context()).Setting("n")
	require.NoError(t, err)
	require.Equal(t, "2", n)
}

func TestDecisionsGoByTheDatabasesClock(t *testing.T) {
	s := openPostgres(t, Config{URL: testdb.Postgres(t) + "&search_path=public,pg_catalog"})
	require.NoError(t, s.Update(t.Context(), func(tx *Tx) error {
		return tx.exec(`CREATE FUNCTION clock_timestamp() RETURNS timestamptz AS 'SELECT timestamptz ''2099-01-02 12:00Z''' LANGUAGE sql`)
	}))
	skewed := openPostgres(t, Config{URL: s.backend.(*postgres).url.String()})
	require.Equal(t, 2099, skewed.Now().Year())
}

func TestAStoreIsCopiedWholeAndOnlyIntoAnEmptyOne(t *testing.T) {
	from, to := setup(t), openPostgres(t, Config{URL: testdb.Postgres(t)})
	fill(t, from)
	rows, err := from.CopyTo(t.Context(), to)
	require.NoError(t, err)
	require.Greater(t, rows, 15)
	for _, read := range []func(*Reader) (any, error){
		func(r *Reader) (any, error) { return r.SearchRuns(RunSearch{Limit: 10}) },
		func(r *Reader) (any, error) { return r.Secrets() },
		func(r *Reader) (any, error) { return r.AttemptsOfRun("x:", 10) },
	} {
		want, err := read(from.Read(t.Context()))
		require.NoError(t, err)
		require.NotEmpty(t, want)
		got, err := read(to.Read(t.Context()))
		require.NoError(t, err)
		require.ElementsMatch(t, want, got)
	}
	_, err = from.CopyTo(t.Context(), to)
	require.ErrorContains(t, err, "already used")
}
