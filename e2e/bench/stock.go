package main

import (
	"fmt"
	"net"
	"path/filepath"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/schema/sqlite"
	server "go.temporal.io/server/temporal"
)

// startStock embeds Temporal as its development server does: all four services, one SQLite file,
// and no setting changed but the one that calls home. It returns the address of its frontend.
func startStock(dir string) (string, error) {
	file := &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: filepath.Join(dir, "temporal.db"), ConnectAttributes: map[string]string{"mode": "rwc"}}
	namespace, err := sqlite.NewNamespaceConfig("active", "default", false, nil)
	if err == nil {
		err = sqlite.SetupSchema(file)
	}
	if err == nil {
		err = sqlite.CreateNamespaces(file, namespace)
	}
	if err != nil {
		return "", err
	}
	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for _, name := range server.DefaultServices {
		port, err := freePort()
		if err != nil {
			return "", err
		}
		services[name] = config.Service{RPC: config.RPC{BindOnIP: "127.0.0.1", GRPCPort: port}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(fmt.Sprint("127.0.0.1:", port))
	}
	frontend := hosts[primitives.FrontendService].Self
	s, err := server.NewServer(
		server.WithConfig(&config.Config{
			Global: config.Global{Membership: config.Membership{BroadcastAddress: "127.0.0.1"}},
			Persistence: config.Persistence{
				DefaultStore: "file", VisibilityStore: "file", NumHistoryShards: 1, DataStores: map[string]config.DataStore{"file": {SQL: file}},
			},
			ClusterMetadata: &cluster.Config{
				MasterClusterName: "active", CurrentClusterName: "active", FailoverVersionIncrement: 10,
				ClusterInformation: map[string]cluster.ClusterInformation{"active": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend}},
			},
			Services: services, PublicClient: config.PublicClient{HostPort: frontend},
		}),
		server.ForServices(server.DefaultServices), server.WithStaticHosts(hosts),
		server.WithDynamicConfigClient(dynamicconfig.StaticClient{dynamicconfig.EnableServerVersionCheck.Key(): false}),
		server.WithCustomMetricsHandler(metrics.NoopMetricsHandler), server.WithLogger(log.NewNoopLogger()),
	)
	if err != nil {
		return "", err
	}
	return frontend, s.Start()
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
