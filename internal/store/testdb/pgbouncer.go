package testdb

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Each transaction gets another of the server connections than the last one had, so whatever relies on a session fails at once.
const pgBouncerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
server_round_robin = 1
`

// PgBouncer starts one in transaction mode in front of a database, and returns the URL by way of it.
func PgBouncer(t testing.TB, database string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		lack(t, "the program pgbouncer")
	}
	u, err := url.Parse(database)
	require.NoError(t, err)
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address := free.Addr().(*net.TCPAddr)

	dir := t.TempDir()
	config, users := filepath.Join(dir, "pgbouncer.ini"), filepath.Join(dir, "users")
	password, _ := u.User.Password()
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", u.User.Username(), password), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, pgBouncerConfig, u.Hostname(), u.Port(), address.Port, users), 0o600))
	command := exec.Command(program, "--quiet", config)
	if os.Geteuid() == 0 { // It refuses to stay root, and reads its files first.
		command.Args = append(command.Args, "--user", "nobody")
	}
	require.NoError(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })

	u.Host = address.String()
	openServerConnections(t, u.String())
	return u.String()
}

func openServerConnections(t testing.TB, address string) {
	db, err := sql.Open("postgres", address)
	require.NoError(t, err)
	defer db.Close()
	require.Eventually(t, func() bool { return db.Ping() == nil }, time.Minute, 20*time.Millisecond)
	for range 3 {
		tx, err := db.Begin()
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
	}
}
