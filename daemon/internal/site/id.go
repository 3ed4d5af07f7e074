package site

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/projector"
)

// chooseID returns the id of a cluster in a home whose ledger knows some.
//
// Clusters that were cloned from one disk have the same UID, and a home must never take the packages of one for those of
// another. So a home gives the id that all addresses share to the first address only, and an id of its own to any other.
func chooseID(h *home.Home, known []*projector.Cluster, c *cluster.Cluster) string {
	if match := projector.Match(known, c.Target); match != nil {
		return match.ID
	}
	shared := c.ID()
	taken := slices.ContainsFunc(known, func(other *projector.Cluster) bool { return other.ID == shared })
	if taken || c.Target.UID == "" || !reserve(filepath.Join(h.Dir, "clusters"), shared, c.Target.Endpoint) {
		return c.IDAtAddress()
	}
	return shared
}

// reserve reports whether an id is for an endpoint, and makes it so if it is free. That decides between processes that have
// recorded nothing yet, as a link comes into being together with its text.
func reserve(dir, id, endpoint string) bool {
	link := filepath.Join(dir, id)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return false
	}
	if err := os.Symlink(endpoint, link); !errors.Is(err, fs.ErrExist) {
		return err == nil
	}
	holder, err := os.Readlink(link)
	return err == nil && holder == endpoint
}
