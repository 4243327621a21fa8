package embedded

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	temporalserver "go.temporal.io/server/temporal"

	"github.com/rota/rota/internal/temporal"
	"github.com/rota/rota/internal/temporal/persistence"
)

const (
	// clusterName is stored in the data, so it can never change.
	clusterName = "rota"
	loopback    = "127.0.0.1"
	// portAttempts is how often ports are picked before giving up.
	portAttempts = 5
)

// ports holds the port of each Temporal service.
type ports struct{ frontend, history, matching int }

// freePorts returns ports that were free a moment ago. Temporal cannot be
// handed a listener, so another process may take one before it binds them.
func freePorts() (ports, error) {
	var p ports
	for _, port := range []*int{&p.frontend, &p.history, &p.matching} {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return ports{}, fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = l.Close() }() // Held until the end, so that the three differ.
		*port = l.Addr().(*net.TCPAddr).Port
	}
	return p, nil
}

func loopbackAddr(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

func (s *Server) startServices(files persistence.Folder, keys keys, pickPorts func() (ports, error)) error {
	for attempt := 1; ; attempt++ {
		p, err := pickPorts()
		if err != nil {
			return err
		}
		server, err := newServer(serverConfig(files, keys, p), p, s.Logger)
		if errors.Is(err, errListen) && attempt < portAttempts {
			continue
		}
		if err != nil {
			return err
		}
		if err := server.Start(); err != nil {
			return err
		}
		s.services, s.ports = server, p
		return nil
	}
}

// newServer builds the services and binds their ports.
func newServer(cfg *config.Config, p ports, logs *temporal.Logger) (_ temporalserver.Server, err error) {
	// Temporal reports a taken port only through its logger; see serverLogger.Fatal.
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if err, ok = r.(error); !ok || !errors.Is(err, errListen) {
				panic(r)
			}
		}
	}()
	return temporalserver.NewServer(
		temporalserver.WithConfig(cfg),
		temporalserver.ForServices([]string{
			string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService),
		}),
		// Static hosts spare a restart the wait for its old self to leave the ring.
		temporalserver.WithStaticHosts(map[primitives.ServiceName]static.Hosts{
			primitives.FrontendService: static.SingleLocalHost(loopbackAddr(p.frontend)),
			primitives.HistoryService:  static.SingleLocalHost(loopbackAddr(p.history)),
			primitives.MatchingService: static.SingleLocalHost(loopbackAddr(p.matching)),
			// It must be listed, though it is neither run nor called.
			primitives.WorkerService: static.SingleLocalHost(loopbackAddr(0)),
		}),
		temporalserver.WithDynamicConfigClient(settings()),
		temporalserver.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporalserver.WithLogger(serverLogger{logs}),
	)
}

func serverConfig(files persistence.Folder, keys keys, p ports) *config.Config {
	service := func(port int) config.Service {
		return config.Service{RPC: config.RPC{BindOnIP: loopback, GRPCPort: port}}
	}
	return &config.Config{
		Global: config.Global{
			Membership: config.Membership{BroadcastAddress: loopback},
			TLS:        config.RootTLS{Internode: keys.server, Frontend: keys.server},
		},
		Persistence: config.Persistence{
			DefaultStore:     "main",
			VisibilityStore:  "visibility",
			NumHistoryShards: 1, // SQLite has one writer, so more would only queue.
			DataStores: map[string]config.DataStore{
				"main":       {SQL: files.Config(persistence.MainFile)},
				"visibility": {SQL: files.Config(persistence.VisibilityFile)},
			},
		},
		ClusterMetadata: &cluster.Config{
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			FailoverVersionIncrement: 10,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: loopbackAddr(p.frontend)},
			},
		},
		Services: map[string]config.Service{
			string(primitives.FrontendService): service(p.frontend),
			string(primitives.HistoryService):  service(p.history),
			string(primitives.MatchingService): service(p.matching),
		},
		PublicClient: config.PublicClient{HostPort: loopbackAddr(p.frontend)},
	}
}
