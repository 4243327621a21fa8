package rotatest

import (
	"crypto/rand"
	"database/sql"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/lib/pq" // The "postgres" driver.
	"github.com/stretchr/testify/require"
)

// A postgresFolder is where PostgreSQL's programs run for one server.
type postgresFolder struct {
	t             testing.TB
	programs, dir string
	under         []string
	owner         *syscall.SysProcAttr
}

func newPostgresFolder(t testing.TB, under []string) *postgresFolder {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		initdb, err = debian[0], nil
	}
	Need(t, err == nil, "PostgreSQL's initdb")
	initdb, err = filepath.EvalSymlinks(initdb) // The other programs are beside it.
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "rota-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &postgresFolder{t, filepath.Dir(initdb), dir, under, unprivileged(t, dir)}
}

func (f *postgresFolder) command(program string, args ...string) *exec.Cmd {
	command := commandUnder(f.under, filepath.Join(f.programs, program), args...)
	command.Dir, command.SysProcAttr = f.dir, f.owner
	return command
}

func (f *postgresFolder) run(program string, args ...string) {
	f.t.Helper()
	output, err := f.command(program, args...).CombinedOutput()
	require.NoError(f.t, err, "%s", output)
}

func (f *postgresFolder) serve(password string) *Service {
	f.t.Helper()
	address := FreeAddress(f.t)
	_, port, _ := net.SplitHostPort(address)
	s := &Service{t: f.t, postgres: f, Address: "postgres://rota:" + password + "@" + address + "/postgres?sslmode=disable"}
	s.command = func() *exec.Cmd {
		return f.command("postgres", "-D", "data", "-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=")
	}
	s.ready = func(p *Process) bool { return strings.Contains(p.Output(), "is ready to accept") }
	s.Start()
	return s
}

// StartPostgres starts a PostgreSQL server with one empty database.
func StartPostgres(t testing.TB, under ...string) *Service {
	t.Helper()
	f, password := newPostgresFolder(t, under), rand.Text()
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "password"), []byte(password), 0o644))
	f.run("initdb", "-D", "data", "-U", "rota", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync")
	return f.serve(password)
}

// StartStandby starts a streaming standby of a PostgreSQL server, whose commits from then on wait for it.
func (s *Service) StartStandby() *Service {
	s.t.Helper()
	f := newPostgresFolder(s.t, s.postgres.under)
	f.run("pg_basebackup", "-d", s.Address, "-D", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	password, _ := s.url().User.Password()
	standby := f.serve(password)
	s.Set("synchronous_standby_names", "*")
	Eventually(s.t, "the standby has caught up", func() bool {
		return s.Query(`SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming' AND flush_lsn >= pg_current_wal_flush_lsn()`) == "1"
	})
	return standby
}

// Promote makes a standby take writes.
func (s *Service) Promote() {
	s.t.Helper()
	require.Equal(s.t, "true", s.Query(`SELECT pg_promote()`))
}

// Set changes a setting of a PostgreSQL server, for the sessions that it has too.
func (s *Service) Set(name, value string) {
	s.t.Helper()
	s.Query(`ALTER SYSTEM SET ` + name + ` = '` + value + `'`)
	s.Query(`SELECT pg_reload_conf()`)
}

// Query runs a statement on a PostgreSQL server, and returns its one value, if any.
func (s *Service) Query(statement string) (value string) {
	s.t.Helper()
	db, err := sql.Open("postgres", s.Address)
	require.NoError(s.t, err)
	defer db.Close()
	if err := db.QueryRow(statement).Scan(&value); err != nil {
		require.ErrorIs(s.t, err, sql.ErrNoRows)
	}
	return value
}

// Host is the host and port of a service whose address is a URL.
func (s *Service) Host() string { return s.url().Host }

func (s *Service) url() *url.URL {
	u, err := url.Parse(s.Address)
	require.NoError(s.t, err)
	return u
}
