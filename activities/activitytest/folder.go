package activitytest

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/worker"
	"github.com/rota/rota/internal/worker/workdir"
)

// inFolder runs a handler as a project's step, and returns what it produced.
func inFolder(ctx context.Context, handler worker.Handler, attempt worker.Attempt, a Attempt) (model.Outputs, map[string][]byte, error) {
	attempt.Files = &model.JobFiles{}
	for _, entry := range a.Produces {
		product, err := new(dag.Step).Product(dag.Template(entry), dag.Scope{})
		if err != nil {
			return nil, nil, err
		}
		attempt.Files.Produces = append(attempt.Files.Produces, product)
	}
	written, err := worker.WrittenInFolder(handler, attempt.Job)
	if err != nil {
		return nil, nil, worker.Final(err)
	}
	pool := workdir.NewPool(os.TempDir(), 0)
	defer pool.Close()
	folder, err := layOut(ctx, pool, a.Files)
	if err != nil {
		return nil, nil, err
	}
	if attempt.Folder = folder.Path; !filepath.IsAbs(attempt.Dir) {
		attempt.Dir = filepath.Join(folder.Path, attempt.Dir)
	}
	outputs, err := handler.Run(ctx, attempt)
	if err != nil {
		return nil, nil, err
	}
	produced, err := folder.Collect(ctx, attempt.Files.Produces, model.Whole, written)
	if err != nil {
		return nil, nil, worker.Final(err)
	}
	files := map[string][]byte{}
	for _, file := range produced.Files {
		if file.Regular() && err == nil {
			files[file.Path], err = os.ReadFile(filepath.Join(folder.Path, file.Path))
		}
	}
	return outputs, files, err
}

func layOut(ctx context.Context, pool *workdir.Pool, given fs.FS) (*workdir.Folder, error) {
	var files manifest.Manifest
	if given == nil {
		return pool.Take(ctx, workdir.Plan{}, nil)
	}
	err := fs.WalkDir(given, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return read(given, path, func(content io.Reader, info fs.FileInfo) error {
			file, err := manifest.Describe(path, info.Mode()|0o600, content)
			files = append(files, file)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	files.Sort()
	return pool.Take(ctx, workdir.Plan{Files: files}, func(_ context.Context, files []manifest.File, take func(manifest.File, io.Reader) error) (err error) {
		for i := 0; i < len(files) && err == nil; i++ {
			err = read(given, files[i].Path, func(content io.Reader, _ fs.FileInfo) error { return take(files[i], content) })
		}
		return err
	})
}

func read(files fs.FS, path string, use func(io.Reader, fs.FileInfo) error) error {
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info)
}
