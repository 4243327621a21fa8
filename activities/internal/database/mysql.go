package database

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

func mysqlConfig(address Address) (*mysql.Config, error) {
	u := address.url
	options := u.Query()
	socket := options.Get("socket")
	options.Del("socket")
	options.Set("tls", cmp.Or(options.Get("tls"), "preferred"))
	server := "tcp(" + net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306")) + ")"
	config, err := mysql.ParseDSN(server + "/?" + options.Encode())
	if err != nil {
		return nil, err
	}
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.ParseTime, config.MultiStatements, config.InterpolateParams = false, false, false
	config.ClientFoundRows = true // An UPDATE counts the rows that it matched, as on the others.
	config.Logger = &mysql.NopLogger{}
	return config, nil
}

func (s *Session) openMySQL(ctx context.Context, address Address) error {
	config, err := mysqlConfig(address)
	if err != nil {
		return err
	}
	if s.purpose.isCopy() { // The server could then ask for any file of the worker's.
		config.AllowAllFiles = false
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	if err := s.connect(ctx, sql.OpenDB(connector)); err != nil {
		return err
	}
	s.armMySQLKill(ctx)
	for _, statement := range mysqlSetUp(s.purpose) {
		_, err := s.Exec(ctx, statement)
		if statement == beginReadOnly && errors.Is(err, &mysql.MySQLError{Number: notSupported}) {
			_, err = s.Exec(ctx, "START TRANSACTION") // TiDB has no other kind. It is never committed.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const beginReadOnly, notSupported = "START TRANSACTION READ ONLY", 1235

func mysqlSetUp(purpose Purpose) []string {
	const (
		addMode = "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), '%s')"
		// Unlike BEGIN, this holds for the statements after one that commits by itself.
		begin = "SET autocommit = 0"
	)
	strict := fmt.Sprintf(addMode, "STRICT_ALL_TABLES")
	switch purpose {
	case Autocommit:
		return []string{strict}
	case Extract: // The server must outwait a slow target.
		return []string{"SET net_write_timeout = 86400", beginReadOnly}
	case Load:
		return []string{strict, fmt.Sprintf(addMode, "NO_AUTO_VALUE_ON_ZERO"), begin}
	}
	return []string{strict, begin}
}

// LoadData runs LOAD DATA LOCAL, whose text goes on with into, on lines that are in memory.
// The driver gives the server nothing else: no file, and no other session's lines, whose names are random.
func (s *Session) LoadData(ctx context.Context, into string, lines []byte) (added, warnings int64, err error) {
	name := rand.Text()
	mysql.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(lines) })
	defer mysql.DeregisterReaderHandler(name)
	if added, err = s.Exec(ctx, "LOAD DATA LOCAL INFILE 'Reader::"+name+"' "+into); err == nil {
		err = s.conn.QueryRowContext(ctx, "SHOW COUNT(*) WARNINGS").Scan(&warnings)
	}
	return added, warnings, err
}

var mysqlKinds = map[string]table.Kind{
	"TINYINT": table.Int, "SMALLINT": table.Int, "MEDIUMINT": table.Int, "INT": table.Int, "BIGINT": table.Int, "YEAR": table.Int,
	"DECIMAL": table.Decimal, "FLOAT": table.Float, "DOUBLE": table.Float, "JSON": table.JSON,
	"DATE": table.Date, "TIME": table.Clock, "DATETIME": table.Timestamp, "TIMESTAMP": table.Instant,
	"BINARY": table.Binary, "VARBINARY": table.Binary, "GEOMETRY": table.Binary, "VECTOR": table.Binary,
	"TINYBLOB": table.Binary, "BLOB": table.Binary, "MEDIUMBLOB": table.Binary, "LONGBLOB": table.Binary,
	"POINT": table.Binary, "LINESTRING": table.Binary, "POLYGON": table.Binary, "GEOMETRYCOLLECTION": table.Binary,
	"MULTIPOINT": table.Binary, "MULTILINESTRING": table.Binary, "MULTIPOLYGON": table.Binary, "GEOMCOLLECTION": table.Binary,
}

// MySQLType is the type for an upper-case name such as INT or UNSIGNED INT.
func MySQLType(name string) table.Type {
	if name == "UNSIGNED BIGINT" || name == "BIT" {
		return table.Type{Kind: table.Decimal, Precision: 20}
	}
	name = strings.TrimPrefix(name, "UNSIGNED ")
	return table.Type{Kind: cmp.Or(mysqlKinds[name], table.Text), Single: name == "FLOAT" || name == "TIMESTAMP"}
}

func mysqlColumn(c *sql.ColumnType) table.Column {
	name := c.DatabaseTypeName()
	column := table.Column{Name: c.Name(), Type: MySQLType(name), Open: name == "BIT"}
	if precision, scale, _ := c.DecimalSize(); name == "DECIMAL" {
		column.Precision, column.Scale = int(precision), int(scale)
	} else if column.Kind == table.Timestamp || column.Kind == table.Instant {
		column.Scale = 6
	}
	// The driver gives no length, so only the types that need none are known exactly.
	switch base, unsigned := strings.CutPrefix(name, "UNSIGNED "); {
	case unsigned:
		column.Native = Native(script.MySQL, base+" UNSIGNED")
	case column.Kind == table.Int, column.Kind == table.Float, name == "GEOMETRY":
		column.Native = Native(script.MySQL, name)
	case column.Kind == table.Clock, column.Kind == table.Timestamp:
		column.Native = Native(script.MySQL, strings.ToLower(name)+"(6)")
	}
	return column
}
