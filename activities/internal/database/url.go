package database

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/internal/text/localpath"
)

// Address is a parsed database URL.
type Address struct {
	Dialect script.Dialect
	url     *url.URL
	// file is a SQLite database's path.
	file string
}

var schemes = map[string]script.Dialect{
	"postgres": script.Postgres, "postgresql": script.Postgres,
	"mysql": script.MySQL, "mariadb": script.MySQL,
	"sqlite": script.SQLite, "sqlite3": script.SQLite,
}

// ParseURL reads a database URL. Its errors quote nothing of it, as a password may be anywhere in a broken one.
func ParseURL(text string) (Address, error) {
	text = strings.TrimSpace(text)
	scheme, rest, _ := strings.Cut(text, ":")
	dialect := schemes[strings.ToLower(scheme)]
	if dialect == script.SQLite {
		file, query, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "?")
		if file == "" {
			return Address{}, errors.New("must name a file, as in sqlite:data.db")
		}
		if err := localpath.Check(file); err != nil {
			return Address{}, fmt.Errorf("SQLite's file %w", err)
		}
		return Address{Dialect: dialect, url: &url.URL{RawQuery: query}, file: file}, nil
	}
	if dialect == "" || !strings.HasPrefix(rest, "//") {
		return Address{}, errors.New("must be a URL that starts with sqlite:, postgres:// or mysql://")
	}
	u, err := url.Parse(text)
	// A later @ means that a / or ? in the password has been taken for the end of the host.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(text, "#") {
		return Address{}, errors.New("is not a valid URL: write user:password@host:port/database, with any / ? # @ % or space in them percent-encoded")
	}
	return Address{Dialect: dialect, url: u}, nil
}

// Dialects returns the dialect of a URL, or all three if it cannot be told, as when the URL is still a template.
func Dialects(text string) []script.Dialect {
	scheme, _, _ := strings.Cut(text, ":")
	if dialect, ok := schemes[strings.ToLower(strings.TrimSpace(scheme))]; ok {
		return []script.Dialect{dialect}
	}
	return []script.Dialect{script.Postgres, script.MySQL, script.SQLite}
}

// withoutPassword returns a new error, so that no cause can be unwrapped and printed.
func (a Address) withoutPassword(err error) error {
	message := err.Error()
	password, _ := a.url.User.Password()
	for _, secret := range []string{password, a.url.Query().Get("password")} {
		if secret != "" {
			escaped := strings.TrimPrefix(url.UserPassword("", secret).String(), ":")
			message = strings.NewReplacer(secret, "***", escaped, "***", url.QueryEscape(secret), "***").Replace(message)
		}
	}
	return errors.New(message)
}
