package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/store"
)

// locationSetting says where the store's contents are, as Storage.location does.
const locationSetting = "storage"

// Config says where a server keeps files.
type Config struct {
	// URL is that of S3. With none, they are in Dir, unless the server is one of a cluster.
	URL, Dir string
	Cluster  bool
	// Adopt accepts storage that lacks files which the store knows of.
	Adopt bool
	// Ephemeral gives up durability, and Room, which may be nil, refuses a file for which Dir has no room.
	Ephemeral bool
	Room      func(size int64) error
	Log       *slog.Logger
}

// Start returns a server's storage. If that is not where the files have been so far, it must work and have them all,
// and those in Dir are copied to it. Storage that was in use may be away for a while, which keeps no server from starting.
func Start(ctx context.Context, db *store.Store, config Config) (*Storage, error) {
	s, local := &Storage{store: db}, folder{config.Dir, config.Ephemeral, config.Room}
	if err := os.RemoveAll(filepath.Join(config.Dir, drafts)); err != nil {
		return nil, err
	}
	if config.URL != "" {
		remote, err := newBucket(ctx, config.URL)
		if err != nil {
			return nil, err
		}
		s.backend, s.location = remote, remote.String()
	} else if !config.Cluster {
		s.backend = local
	}
	before, err := db.Read(ctx).Setting(locationSetting)
	switch {
	case err != nil:
		return nil, err
	case s.backend == nil:
		return s, s.doWithout(ctx, before)
	case before != s.location:
		return s, s.takeOver(ctx, before, local, config)
	}
	if err := s.probe(ctx, 5*time.Second); err != nil {
		config.Log.Warn("steps that need files will wait for the storage", "error", err)
	}
	return s, nil
}

func describe(location string) string { return cmp.Or(location, "the data folder") }

func (s *Storage) doWithout(ctx context.Context, before string) error {
	some, err := s.store.Read(ctx).StoredContents("", 1)
	switch {
	case err != nil:
		return err
	case len(some) > 0 && before == "":
		return errors.New("this data has projects' files, and a cluster keeps those in S3: add --storage s3://BUCKET/PREFIX, " +
			"and start the server that has the old data folder first, which copies them there")
	case len(some) > 0:
		return fmt.Errorf("the cluster's files are in %s: add --storage %[1]s", before)
	}
	return nil
}

// probe does to S3 all that storage will.
func (s *Storage) probe(ctx context.Context, patience time.Duration) error {
	if s.location == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	object, text := "probe-"+rand.Text(), []byte("rota")
	file, _ := manifest.Describe(object, 0, bytes.NewReader(text)) // Memory is always read.
	err := s.backend.put(ctx, object, file.Size, bytes.NewReader(text))
	if err == nil {
		err = errors.Join(s.copy(ctx, io.Discard, file, object), s.backend.delete(ctx, object))
	}
	if err != nil {
		return fmt.Errorf("cannot write, read and delete in %s: %w", s.backend, err)
	}
	return nil
}

func (s *Storage) takeOver(ctx context.Context, before string, local folder, config Config) error {
	if err := s.probe(ctx, 30*time.Second); err != nil {
		return err
	}
	var missing []string
	for after, total := "", 0; ; {
		contents, err := s.store.Read(ctx).StoredContents(after, 1000)
		if err != nil {
			return err
		}
		if len(contents) == 0 {
			break
		}
		config.Log.Info("checking the files in the new storage, and copying any from the data folder", "storage", s.backend, "done", total)
		lacking, err := s.bringIn(ctx, contents, local)
		if err != nil {
			return fmt.Errorf("move files to %s: %w", s.backend, err)
		}
		if missing = append(missing, lacking...); len(missing) > 0 && !config.Adopt {
			return fmt.Errorf("this server's files are in %s, and %s lacks some, such as %s: give --storage as before, or copy them all over first; "+
				"if they are gone for good, add --adopt-storage, and apply each project again", describe(before), describe(s.location), missing[0])
		}
		after, total = contents[len(contents)-1].Object, total+len(contents)
	}
	return s.store.Update(ctx, func(tx *store.Tx) error {
		if err := tx.MarkMissing(missing); err != nil {
			return err
		}
		return tx.SaveSetting(locationSetting, s.location)
	})
}

// bringIn copies what storage lacks from the data folder, and returns the objects that neither has.
func (s *Storage) bringIn(ctx context.Context, contents []store.Content, local folder) (missing []string, err error) {
	var mu sync.Mutex
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(8)
	for _, c := range contents {
		copying.Go(func() error {
			err := s.bringInOne(ctx, c, local)
			if !isLoss(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			missing = append(missing, c.Object)
			return nil
		})
	}
	err = copying.Wait()
	return missing, err
}

func (s *Storage) bringInOne(ctx context.Context, c store.Content, local folder) error {
	if there, err := s.backend.open(ctx, c.Object); err == nil {
		return there.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := local.open(ctx, c.Object)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return s.write(ctx, []manifest.File{{Path: c.Object, Hash: c.Hash, Size: c.Size}}, []store.Content{c}, content)
}
