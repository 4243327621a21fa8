package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// request is a Command with nothing left that depends on the caller's folder or environment.
type request struct {
	Path    string
	Argv    []string
	Env     []string
	Dir     string
	Scratch string
	Grace   time.Duration
	Mark    uint64 // random, so that no process outside this tree has it
}

func newRequest(c Command) (request, error) {
	req := request{
		Path:  c.Path,
		Argv:  append([]string{c.Path}, c.Args...),
		Grace: c.Grace,
		Mark:  uint64(rand.Uint()>>2 | 1<<30),
	}
	hasNUL := func(s string) bool { return strings.ContainsRune(s, 0) }
	if slices.ContainsFunc(req.Argv, hasNUL) || slices.ContainsFunc(c.Env, hasNUL) {
		return req, errors.New("an argument or environment variable contains a NUL byte")
	}
	if len(c.Env) > 0 {
		req.Env = (&exec.Cmd{Env: c.Env}).Environ() // drops repeated names
	}
	var err error
	if !strings.Contains(c.Path, "/") {
		if req.Path, err = exec.LookPath(c.Path); err != nil {
			return req, err
		}
	}
	if c.Scratch != "" {
		if req.Scratch, err = filepath.Abs(c.Scratch); err != nil {
			return req, err
		}
	}
	req.Dir, err = filepath.Abs(c.Dir)
	return req, err
}

// startError puts a failure to start in plain words. The kernel gives the same error number
// for a missing folder, program and interpreter, so it takes a look at the files.
func startError(c Command, err error) error {
	program := c.Path
	if !filepath.IsAbs(program) {
		program = filepath.Join(c.Dir, program)
	}
	switch {
	case c.Dir != "" && isMissingFolder(c.Dir):
		err = fmt.Errorf("no such folder: %s", c.Dir)
	case errors.Is(err, syscall.ENOENT) && exists(program):
		err = errors.New("its interpreter is missing (check the #! line and its line ending)")
	case errors.Is(err, syscall.ENOENT), errors.Is(err, exec.ErrNotFound):
		err = errors.New("no such program")
	case errors.Is(err, syscall.E2BIG):
		err = errors.New("the environment or the arguments are too large")
	case errors.Is(err, syscall.ENOEXEC):
		err = errors.New("not a program for this machine (a script needs a #! line)")
	}
	return fmt.Errorf("cannot start %s: %w", c.Path, err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isMissingFolder(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrPermission)
	}
	return !info.IsDir()
}
