package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/atomicfile"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
)

func filesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "files RUN [PATH]",
		Short: "List the files that a run's steps produced, or download them",
		Long: "With the path of a file, it prints the file. With that of a folder, it lists what is in it.\n" +
			"--output saves a file, or a folder's files, or with no path all of them.",
		Args: cobra.RangeArgs(1, 2),
	}
	step := command.Flags().String("step", "", "only those of this step, or of one of its items or shards, as in split[3]")
	output := command.Flags().StringP("output", "o", "", "the file or the folder to save to")
	asJSON := jsonFlag(command)
	command.MarkFlagsMutuallyExclusive("output", "json")
	return withServer(command, runIDs, func(ctx context.Context, api *client.Client, args []string) error {
		run, wanted := runFiles{api, args[0], stepQuery(*step)}, ""
		if len(args) > 1 {
			wanted = path.Clean(args[1])
		}
		files, err := run.list(ctx, wanted)
		switch isFile := len(files) > 0 && files[0].Path == wanted; {
		case err != nil:
			return err
		case len(files) == 0 && (wanted != "" || *output != ""):
			return fmt.Errorf("run %s has no such files; `rota files %[1]s` lists those that it has", run.id)
		case isFile && *output != "":
			if info, err := os.Stat(*output); err == nil && info.IsDir() || os.IsPathSeparator((*output)[len(*output)-1]) {
				*output = filepath.Join(*output, path.Base(wanted))
			}
			return run.save(ctx, files[0], *output)
		case *output != "":
			return run.saveAll(ctx, files, *output)
		case isFile && !*asJSON:
			return run.download(ctx, wanted, os.Stdout)
		}
		return present(*asJSON, files, func() {
			rows := newTable("PATH", "SIZE", "STEP", "SHA-256")
			for _, file := range files {
				rows.add(printable(file.Path), humanize.IBytes(uint64(file.Size)), file.Label(), fmt.Sprintf("%.12s", file.Hash))
			}
			rows.printOr("No files. A step of a project leaves those that it lists under produces, once it has succeeded.")
		})
	})
}

// mentionFiles tells a person, such as an approver, that a run has some.
func mentionFiles(ctx context.Context, api *client.Client, run string) {
	if files, _ := client.Get[[]model.RunFile](ctx, api, client.Path("runs", run, "files"), query("limit", "1")); len(files) > 0 {
		fmt.Printf("\nIts steps have produced files: `rota files %s` lists them.\n", run)
	}
}

var partLabel = regexp.MustCompile(`^(.+)\[(\d+)\]$`)

func stepQuery(label string) []string {
	if match := partLabel.FindStringSubmatch(label); match != nil {
		return []string{"step", match[1], "part", match[2]}
	}
	return []string{"step", label}
}

type runFiles struct {
	api  *client.Client
	id   string
	step []string
}

func (r runFiles) query(pairs ...string) url.Values { return query(append(pairs, r.step...)...) }

func (r runFiles) list(ctx context.Context, within string) ([]model.RunFile, error) {
	const pageSize = 10_000
	for files := []model.RunFile{}; ; {
		page, err := client.Get[[]model.RunFile](ctx, r.api, client.Path("runs", r.id, "files"),
			r.query("path", within, "offset", strconv.Itoa(len(files)), "limit", strconv.Itoa(pageSize)))
		if files = append(files, page...); err != nil || len(page) < pageSize {
			return files, err
		}
	}
}

func (r runFiles) download(ctx context.Context, path string, to io.Writer) error {
	response, err := r.api.Send(ctx, http.MethodGet, client.Path("runs", r.id, "file")+"?"+r.query("path", path).Encode(), nil)
	if errors.Is(err, model.ErrConflict) {
		return fmt.Errorf("%w, with --step", err)
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err = io.Copy(to, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the download of %s broke off; try it again", path)
	}
	return err
}

func (r runFiles) save(ctx context.Context, file model.RunFile, to string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return atomicfile.Write(to, func(w io.Writer) error { return r.download(ctx, file.Path, w) })
}

func (r runFiles) saveAll(ctx context.Context, files []model.RunFile, dir string) error {
	saved := 0
	for i, file := range files {
		if i > 0 && files[i-1].Path == file.Path {
			continue
		}
		if !filepath.IsLocal(file.Path) {
			return fmt.Errorf("the server lists a file outside the run's folder: %q", file.Path)
		}
		if err := r.save(ctx, file, filepath.Join(dir, file.Path)); err != nil {
			return err
		}
		saved++
	}
	say("Saved %d file(s) in %s.", saved, dir)
	return nil
}
