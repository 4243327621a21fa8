package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/searchattribute/sadefs"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/temporal"
)

// keywordColumns is how many custom keywords the visibility table holds.
const keywordColumns = 10

// registerNamespace writes the namespace and its keywords before the server starts.
// Through the API, each would take seconds to reach the server's caches.
func registerNamespace(cfg *config.SQL, keywords []string) error {
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, model.Namespace, false, nil)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(temporal.Retention)
	if err := sqliteschema.CreateNamespaces(cfg, ns); err != nil {
		return err
	}
	if err := registerKeywords(cfg, keywords); err != nil {
		return fmt.Errorf("register search attributes: %w", err)
	}
	return nil
}

func registerKeywords(cfg *config.SQL, keywords []string) error {
	db, err := sql.NewSQLDB(sqlplugin.DbKindMain, cfg, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()

	ctx := context.Background()
	rows, err := db.SelectFromNamespace(ctx, sqlplugin.NamespaceFilter{Name: new(model.Namespace)})
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return errors.New("the namespace is missing")
	}
	row, codec := rows[0], serialization.NewSerializer()
	detail, err := codec.NamespaceDetailFromBlob(persistence.NewDataBlob(row.Data, row.DataEncoding))
	if err != nil {
		return err
	}
	old := detail.Config.CustomSearchAttributeAliases
	columns, err := assignColumns(old, keywords)
	if err != nil || maps.Equal(old, columns) {
		return err
	}
	detail.Config.CustomSearchAttributeAliases = columns
	blob, err := codec.NamespaceDetailToBlob(detail)
	if err != nil {
		return err
	}
	row.Data, row.DataEncoding = blob.Data, blob.EncodingType.String()
	_, err = db.UpdateNamespace(ctx, &row)
	return err
}

// assignColumns returns a map from column to keyword in which each new keyword
// has the next column. Old ones keep theirs, since stored rows depend on it.
func assignColumns(old map[string]string, keywords []string) (map[string]string, error) {
	columns := map[string]string{}
	maps.Copy(columns, old)
	for _, keyword := range keywords {
		switch {
		case slices.Contains(slices.Collect(maps.Values(columns)), keyword):
			continue
		case keyword == "" || sadefs.IsReserved(keyword):
			return nil, fmt.Errorf("the name %q is empty or reserved by Temporal", keyword)
		case len(columns) == keywordColumns:
			return nil, fmt.Errorf("no room for %q: Temporal holds %d keywords", keyword, keywordColumns)
		}
		columns[fmt.Sprintf("Keyword%02d", len(columns)+1)] = keyword
	}
	return columns, nil
}
