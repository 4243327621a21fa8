// Package source names where a folder of definitions comes from, so that two applies of it are known as one's.
package source

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Of names a folder by its git remote and its path in the repository, or else by this host and its absolute path.
// The name ends in a slash, and starts with that of any folder above it in the same repository.
func Of(ctx context.Context, folder string) (string, error) {
	folder, err := filepath.Abs(folder) // Links stay, so that a link to the current release is one source.
	if err != nil {
		return "", err
	}
	if remote, within, ok := inRepository(ctx, folder); ok {
		return Below(remote+":/", within), nil
	}
	host, err := os.Hostname()
	return Below(host+":/", folder), err
}

// Below names the folder at a relative path within another.
func Below(source, relative string) string {
	if relative = path.Join("/", filepath.ToSlash(relative)); relative == "/" {
		return source
	}
	return source + relative[1:] + "/"
}

// Named returns the source that a user has named. A URL is taken as a remote, since it may hold credentials.
func Named(name string) (source string, ok bool) {
	if strings.Contains(name, "://") {
		return Remote(name)
	}
	return name, true
}

func inRepository(ctx context.Context, folder string) (remote, within string, ok bool) {
	names := strings.Fields(git(ctx, folder, "remote"))
	if len(names) == 0 {
		return "", "", false
	}
	name := names[max(slices.Index(names, "origin"), 0)]
	remote, ok = Remote(git(ctx, folder, "remote", "get-url", "--", name))
	inside, within, _ := strings.Cut(git(ctx, folder, "rev-parse", "--is-inside-work-tree", "--show-prefix"), "\n")
	return remote, within, ok && inside == "true"
}

// git returns nothing if there is no git, or no repository that it will read.
func git(ctx context.Context, folder string, args ...string) string {
	command := exec.CommandContext(ctx, "git", append([]string{"-C", folder}, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { // A git hook sets these, for its own repository.
		return strings.HasPrefix(variable, "GIT_DIR=") || strings.HasPrefix(variable, "GIT_WORK_TREE=")
	})
	output, _ := command.Output()
	return strings.TrimSuffix(string(output), "\n")
}

var (
	scpLike = regexp.MustCompile(`^(?:.*@)?(\[[^]]+\]|[^/:@]+):(.*)$`)
	// What Bitbucket Server and Azure DevOps have in only one of a repository's addresses.
	onlyInOneForm = regexp.MustCompile(`^/(scm|v3)(/.+/)|/_git(/)`)
)

// Remote gives all the addresses of a git repository one name: its host and path, with no scheme, credentials or port.
// It reports false for an address in which those cannot be told apart.
func Remote(address string) (string, bool) {
	var host, repository string
	if match := scpLike.FindStringSubmatch(address); strings.Contains(address, "://") {
		parsed, err := url.Parse(address)
		if err != nil {
			return "", false
		}
		host, repository = parsed.Hostname(), parsed.Path
		if strings.Contains(parsed.RawQuery+parsed.Fragment, "@") { // A password may have held the ? or #.
			return "", false
		}
	} else if filepath.IsAbs(address) {
		repository = address
	} else if match != nil {
		host, repository = strings.Trim(match[1], "[]"), match[2]
	}
	if repository == "" || strings.ContainsAny(repository, "@:") && host != "" {
		return "", false
	}
	repository = strings.TrimSuffix(strings.TrimSuffix(path.Join("/", repository), ".git"), "/")
	if host == "" {
		return repository, true
	}
	return strings.TrimPrefix(strings.ToLower(host+onlyInOneForm.ReplaceAllString(repository, "$2$3")), "ssh."), true
}
