package site

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/projector"
)

// savedAccessExt ends the names of the kubeconfigs that [Home.SaveAccess] writes.
const savedAccessExt = ".access"

func (h *Home) runDir() (string, error) { return filepath.Abs(filepath.Join(h.Dir, "run")) }

// SaveAccess makes an access with overrides fit for recovery, which otherwise refuses
// to go on without them. It writes them to a private kubeconfig in the home, and
// returns an access whose targets name that file. The caller calls release once it
// has done with the cluster, and then [Home.DeleteUnusedAccess].
func (h *Home) SaveAccess(ctx context.Context, access cluster.Access) (saved cluster.Access, release func(), err error) {
	c, err := cluster.Locate(access)
	if err != nil {
		return access, nil, badinput.Mark(err)
	}
	dir, err := h.runDir()
	if err != nil {
		return access, nil, err
	}
	path := filepath.Join(dir, rand.Text()+savedAccessExt)
	lock, err := filelock.Acquire(ctx, path, filelock.Exclusive)
	if err != nil {
		return access, nil, err
	}
	saved, err = c.Save(path)
	if err := errors.Join(err, lock.File().Sync()); err != nil {
		lock.Release()
		return access, nil, err
	}
	return saved, lock.Release, nil
}

// DeleteUnusedAccess deletes the files of [Home.SaveAccess] that no process holds,
// and that no unfinished operation needs.
func (h *Home) DeleteUnusedAccess(ctx context.Context) error {
	dir, err := h.runDir()
	if err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(dir), "*"+savedAccessExt)
	for _, name := range names {
		err = errors.Join(err, h.deleteIfUnused(ctx, filepath.Join(dir, name)))
	}
	return err
}

// deleteIfUnused reads the ledger with the file's lock held, when no new operation can come to need it.
func (h *Home) deleteIfUnused(ctx context.Context, path string) error {
	lock, err := filelock.Try(path, filelock.Exclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Release()
	packages, err := h.Packages(ctx, projector.Filter{})
	needed := slices.ContainsFunc(packages, func(p *projector.Package) bool {
		return p.Unfinished() && strings.Contains(p.Target.Kubeconfig, filepath.Base(path))
	})
	if err != nil || needed {
		return err
	}
	return os.Remove(path)
}
