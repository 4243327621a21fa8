package steps_test

import (
	"io"
	"net"
	"net/url"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

// balance returns the URL of a proxy that sends its first connection to home, the next three elsewhere, and so on.
func balance(t *testing.T, home, elsewhere string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	first, err := url.Parse(home)
	require.NoError(t, err)
	second, err := url.Parse(elsewhere)
	require.NoError(t, err)
	hosts := []string{first.Host, second.Host, second.Host, second.Host}
	go func() {
		for i := 0; ; i++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, hosts[i%len(hosts)])
		}
	}()
	first.Host = listener.Addr().String()
	return first.String()
}

func relay(client net.Conn, host string) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func TestACancelOnMySQLSparesTheSameIDOnAnotherServer(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	home, other := open(t, "mysql", rotatest.StartMariaDB(t).Address), open(t, "mysql", rotatest.StartMariaDB(t).Address)
	for range 10 { // The step's ID is to be one that the other server has not given out yet.
		conn, err := home.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
	}
	balanced := home
	balanced.url = balance(t, home.url, other.url)
	step := u.Background(balanced.run(u, `steps: {slow: {uses: sql, with: {db: DB, query: "SELECT BENCHMARK(1e12, SLEEP(0.01))"}}}`)...)
	const stepID = "SELECT COALESCE(MAX(id), 0) FROM information_schema.processlist WHERE info LIKE 'SELECT BENCHMARK%'"
	rotatest.Eventually(t, "the statement runs", func() bool { return home.value(stepID) != "0" })
	id, err := strconv.Atoi(home.value(stepID))
	require.NoError(t, err)

	for {
		bystander, err := other.Conn(t.Context())
		require.NoError(t, err)
		defer bystander.Close()
		var own int
		require.NoError(t, bystander.QueryRowContext(t.Context(), "SELECT CONNECTION_ID()").Scan(&own))
		if own >= id {
			require.Equal(t, id, own)
			step.Signal(syscall.SIGINT)
			step.Wait()
			require.NoError(t, bystander.PingContext(t.Context()))
			break
		}
	}
	rotatest.Eventually(t, "the statement has stopped", func() bool { return home.value(stepID) == "0" })
}

// Two servers on one machine never share a process ID, so the other's log has to show that it was not asked.
func TestACancelOfCopyReachesOnlyItsOwnPostgres(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	otherServer := rotatest.StartPostgres(t)
	home, other := open(t, "postgres", rotatest.StartPostgres(t).Address), open(t, "postgres", otherServer.Address)
	homeURL, err := url.Parse(home.url)
	require.NoError(t, err)
	password, _ := homeURL.User.Password()
	other.do("ALTER ROLE rota SET log_statement = 'all'", "ALTER ROLE rota PASSWORD '"+password+"'")
	home.do("CREATE TABLE t (id int PRIMARY KEY)")
	blocker, err := home.Begin()
	require.NoError(t, err)
	defer func() { _ = blocker.Rollback() }()
	_, err = blocker.Exec("INSERT INTO t VALUES (1)")
	require.NoError(t, err)

	balanced := home
	balanced.url = balance(t, home.url, other.url)
	u.Write("in.csv", "id\n1\n")
	step := u.Background(balanced.run(u, `steps: {load: {uses: copy, with: {from: {file: in.csv}, to: {db: DB, table: t}}}}`)...)
	const waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'COPY %'"
	rotatest.Eventually(t, "the copy waits", func() bool { return home.value(waiting) == "1" })
	step.Signal(syscall.SIGINT)
	rotatest.Eventually(t, "the copy has stopped", func() bool { return home.value(waiting) == "0" })
	step.Wait()
	require.Contains(t, otherServer.Output(), "statement: SELECT")
	require.NotContains(t, otherServer.Output(), "pg_cancel_backend")
}
