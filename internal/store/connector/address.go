package connector

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/lib/pq"
)

const connectTimeout = 5 * time.Second

// urlParts finds what comes before the hosts, the hosts, and the rest.
var urlParts = regexp.MustCompile(`^(postgres(?:ql)?://(?:[^/?#]*@)?)([^/?#]*)(.*)$`)

var errNotURL = errors.New("the database must be a URL such as postgres://user:password@host/rota, with any special characters in the password escaped")

// parse gives the settings for each host of a URL, and a name for the database that has no password.
// lib/pq takes several hosts only as options, and libpq's URLs list them in the place of one.
func parse(address string) (hosts []pq.Config, name string, err error) {
	parts := urlParts.FindStringSubmatch(address)
	if parts == nil {
		return nil, "", errNotURL
	}
	for host := range strings.SplitSeq(parts[2], ",") {
		u, err := url.Parse(parts[1] + host + parts[3]) // Its error would quote the password.
		if err != nil {
			return nil, "", errNotURL
		}
		config, err := pq.NewConfig(u.String())
		if err != nil {
			return nil, "", err
		}
		if !u.Query().Has("connect_timeout") {
			config.ConnectTimeout = connectTimeout
		}
		// A statement and its arguments go as one, so a pooler cannot part them.
		config.BinaryParameters = true
		// The connector asks for itself whether a host takes writes: a pooler repeats what its first connection was told.
		config.TargetSessionAttrs = pq.TargetSessionAttrsAny
		hosts, name = append(hosts, eachHost(config)...), "postgres://"+parts[2]+u.Path
	}
	return hosts, name, nil
}

func eachHost(config pq.Config) []pq.Config {
	others := config.Multi
	config.Multi = nil
	hosts := []pq.Config{config}
	for _, other := range others {
		config.Host, config.Hostaddr, config.Port = other.Host, other.Hostaddr, other.Port
		hosts = append(hosts, config)
	}
	return hosts
}
