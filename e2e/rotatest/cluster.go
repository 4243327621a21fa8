package rotatest

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest/netproxy"
)

// Service is a server that a test has to itself, so that it can stop it.
type Service struct {
	*Process
	// Address is what Rota's flag takes.
	Address string

	t       testing.TB
	command func() *exec.Cmd
	ready   func(*Process) bool
	// postgres is set for that service.
	postgres *postgresFolder
}

// Start starts the service, and waits until it answers.
func (s *Service) Start() {
	s.t.Helper()
	s.Process = Background(s.t, s.command())
	Eventually(s.t, s.Address+" is ready", func() bool {
		if s.Exited() { // The processes of the last one may not have gone yet.
			s.Process = Background(s.t, s.command())
		}
		return s.ready(s.Process)
	})
}

func commandUnder(under []string, program string, args ...string) *exec.Cmd {
	line := slices.Concat(under, []string{program}, args)
	return exec.Command(line[0], line[1:]...)
}

// StartTemporal starts the development server of Temporal's CLI, on a file.
func StartTemporal(t testing.TB, under ...string) *Service {
	t.Helper()
	return StartTemporalOn(t, filepath.Join(t.TempDir(), "temporal.db"), under...)
}

// StartTemporalOn is StartTemporal on a given file, which may exist.
func StartTemporalOn(t testing.TB, file string, under ...string) *Service {
	t.Helper()
	program := Program(t, "temporal")
	s := &Service{t: t, Address: FreeAddress(t), ready: func(p *Process) bool { return strings.Contains(p.Output(), "Server:") }}
	_, port, _ := net.SplitHostPort(s.Address)
	s.command = func() *exec.Cmd {
		command := commandUnder(under, program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", file,
			"--sqlite-pragma", "journal_mode=WAL", "--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000")
		command.Env = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
		return command
	}
	s.Start()
	return s
}

// unprivileged gives a folder to a user whom PostgreSQL will run as, which root is not.
func unprivileged(t testing.TB, dir string) *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	require.NoError(t, os.Chown(dir, uid, gid))
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
}

// Cluster is servers on one PostgreSQL and one Temporal. Its user calls whichever server answers.
type Cluster struct {
	*User
	Postgres, Temporal *Service
	Servers            []*Server
	// Networks has each server's way to PostgreSQL, if the user has one that is far.
	Networks []*netproxy.Proxy
}

// StartCluster starts servers all at once, with further arguments. The first has the user's own data folder.
func (u *User) StartCluster(servers int, args ...string) *Cluster {
	u.T.Helper()
	return u.With("ROTA_SECRETS_KEY="+rand.Text()).StartClusterOn(StartPostgres(u.T, u.under...), StartTemporal(u.T, u.under...), servers, args...)
}

// StartClusterOn is StartCluster on given services, for a user who has the secrets key.
func (u *User) StartClusterOn(postgres, temporal *Service, servers int, args ...string) *Cluster {
	u.T.Helper()
	c := &Cluster{Postgres: postgres, Temporal: temporal}
	var urls []string
	for i := range servers {
		address := FreeAddress(u.T)
		s := &Server{User: u, URL: "http://" + address, args: slices.Concat([]string{"serve", "--listen", address}, c.Flags(), args)}
		if u.databaseDelay > 0 {
			network, database := Network(u.T, postgres.Address, u.databaseDelay)
			c.Networks, s.args = append(c.Networks, network), append(s.args, "--database", database)
		}
		if i > 0 {
			s.User = u.With("ROTA_DATA=" + u.Path("data"+strconv.Itoa(i)))
		}
		s.Process = s.Background(s.args...)
		c.Servers, urls = append(c.Servers, s), append(urls, s.URL)
	}
	for _, s := range c.Servers {
		s.awaitReady()
	}
	c.User = u.With("ROTA_SERVER="+strings.Join(urls, ","), "ROTA_TOKEN="+c.Servers[0].AdminToken())
	return c
}

// Flags are those that make a server one of the cluster.
func (c *Cluster) Flags() []string {
	return []string{"--database", c.Postgres.Address, "--temporal", c.Temporal.Address, "--temporal-namespace", "nightly"}
}

// WorkerCommand returns what starts a worker, and starts it again after it has been killed.
func (u *User) WorkerCommand(group, name string) func() *Process {
	u.T.Helper()
	holder := u.With("ROTA_TOKEN=" + u.Rota("token", "create", "worker-"+name, "--role", "worker", "--group", group))
	return func() *Process {
		return Background(u.T, holder.Command(context.Background(), u.Binary, "worker", "--group", group, "--name", name))
	}
}
