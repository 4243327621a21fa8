package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/text/localpath"
)

// settleKey asks for the idempotency key of a job whose key depends on a file, and logs what there is to say of any job's.
func (w *Worker) settleKey(ctx context.Context, ticket model.Ticket, job *model.Job, log io.Writer) error {
	if job.BodyFile != nil {
		answer, err := w.askKey(ctx, ticket, *job)
		if err != nil {
			return err
		}
		job.IdempotencyKey, job.KeyNote = answer.Key, answer.Note
	}
	if job.KeyNote != "" {
		_, _ = fmt.Fprintln(log, "rota:", job.KeyNote) // The recorder takes every write.
	}
	return nil
}

func (w *Worker) askKey(ctx context.Context, ticket model.Ticket, job model.Job) (answer model.KeyAnswer, err error) {
	request, path := model.KeyRequest{Ticket: ticket, Request: job.BodyFile.Request}, job.BodyFile.Path
	if err := localpath.Check(path); err != nil {
		return answer, Final(fmt.Errorf("with.body_file: %w", err))
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(job.Dir, path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // The step refuses a pipe, which this would drain.
		return answer, err
	}
	if request.Exact, request.Masked, err = digests(ctx, path, mask.Of(job.Secrets...)); err != nil {
		return answer, err
	}
	err = retryCall(ctx, func(ctx context.Context) (err error) {
		answer, err = w.Link.Key(ctx, request)
		return err
	})
	return answer, err
}

// digests gives those of a file as it is, and with secrets masked.
func digests(ctx context.Context, path string, secrets mask.Mask) (exact, masked string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = file.Close() }()
	plain, hidden, stream, piece := sha256.New(), sha256.New(), mask.Stream{Mask: secrets}, make([]byte, 256<<10)
	for err == nil {
		var n int
		if n, err = file.Read(piece); err == nil {
			err = context.Cause(ctx)
		}
		plain.Write(piece[:n])
		hidden.Write(stream.Next(piece[:n]))
	}
	if hidden.Write(stream.Rest()); !errors.Is(err, io.EOF) {
		return "", "", err
	}
	return hex.EncodeToString(plain.Sum(nil)), hex.EncodeToString(hidden.Sum(nil)), nil
}
