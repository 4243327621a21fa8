package rotatest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartMariaDB starts a MariaDB server that takes any user, with one empty database. Each variable is NAME=value; TZ sets its zone.
func StartMariaDB(t testing.TB, variables ...string) *Service {
	t.Helper()
	program := Program(t, "mariadbd")
	dir, err := os.MkdirTemp("", "rota-mariadb-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Mkdir(filepath.Join(dir, "test"), 0o777))
	owner := unprivileged(t, dir)
	unprivileged(t, filepath.Join(dir, "test"))

	address := FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	s := &Service{t: t, Address: "mysql://rota@" + address + "/test"}
	s.command = func() *exec.Cmd {
		command := exec.Command(program, "--no-defaults", "--datadir="+dir, "--socket=socket", "--bind-address=127.0.0.1", "--port="+port,
			"--skip-grant-tables", "--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M")
		command.Dir, command.SysProcAttr, command.Env = dir, owner, slices.Concat(os.Environ(), variables)
		return command
	}
	s.ready = func(p *Process) bool { return strings.Contains(p.Output(), "ready for connections") }
	s.Start()
	return s
}
