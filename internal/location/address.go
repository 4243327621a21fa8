package location

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rota/rota/internal/text/localpath"
)

// A root is a file system: a bucket, a user on an SFTP server, or the zero root for this machine's.
type root struct {
	scheme, user, host string
}

// An address is a parsed name. A path on S3 is a key, and one on SFTP is absolute or starts at ~.
type address struct {
	root
	path string
}

var (
	remoteName = regexp.MustCompile(`(?is)^\s*(s3|sftp)://([^/]*)(/.*)?$`)
	bucketName = regexp.MustCompile(`^[\w.-]+$`)
)

// IsRemote reports whether a name is on S3 or SFTP.
func IsRemote(name string) bool { return remoteName.MatchString(name) }

// LocalPath gives a name that is a path, and "" for one that is remote.
func LocalPath(name string) string {
	if IsRemote(name) {
		return ""
	}
	return name
}

// parse quotes nothing of the name in its errors, since that may hold a password. The path is taken as it is
// written, with no percent-decoding, so that a name which a listing gave can be used again.
func parse(name string) (address, error) {
	match := remoteName.FindStringSubmatch(name)
	if match == nil {
		if localpath.Check(name) != nil {
			return address{}, errors.New("must be a path, or start with s3:// or sftp://: for a folder whose name ends in a colon, start with ./")
		}
		return address{path: name}, nil
	}
	scheme, authority, rest := strings.ToLower(match[1]), match[2], match[3]
	if scheme == "s3" {
		if !bucketName.MatchString(authority) {
			return address{}, errors.New("must be written s3://bucket/key, with any endpoint and keys under connection")
		}
		return address{root{scheme: scheme, host: authority}, strings.TrimPrefix(rest, "/")}, nil
	}
	at := strings.LastIndex(authority, "@")
	user, host := authority[:max(at, 0)], authority[at+1:]
	if strings.Contains(user, ":") {
		return address{}, errors.New("cannot hold a password, which outputs would show: set connection.password")
	}
	if u, err := url.Parse("//" + host); user == "" || err != nil || u.Host != host || u.Hostname() == "" {
		return address{}, errors.New("must be written sftp://user@host/path or sftp://user@host:port/path")
	}
	if rest == "/~" || strings.HasPrefix(rest, "/~/") {
		rest = rest[1:]
	}
	return address{root{scheme, user, host}, cmp.Or(rest, "/")}, nil
}

func (a address) String() string {
	switch a.scheme {
	case "s3":
		return "s3://" + a.host + "/" + a.path
	case "sftp":
		return "sftp://" + a.user + "@" + a.host + "/" + strings.TrimPrefix(a.path, "/")
	}
	return a.path
}

func (r root) at(path string) address { return address{r, path} }

func (r root) hostPort() string {
	u := url.URL{Host: r.host}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))
}

// Server names the bucket or the SFTP server of a name, and for a path its first folder, which may be a share.
func Server(name string) string {
	a, _ := parse(name)
	first, _, _ := strings.Cut(strings.TrimPrefix(a.path, "/"), "/")
	return cmp.Or(a.host, first)
}

// Join gives the name of something in a folder. Unlike path.Join, it leaves a URL's slashes alone.
func Join(folder, name string) string {
	if folder == "" {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// Resolve starts a relative local name in dir.
func Resolve(dir, name string) string {
	if IsRemote(name) || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func folderOf(name string) string {
	folder, _ := path.Split(name)
	return folder
}
