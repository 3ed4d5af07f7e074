package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/repo"
)

// cachedIndex returns the index that helm repo update stored for a configured repository, or nil.
func (c Client) cachedIndex(from *repo.Entry) ([]byte, error) {
	if c.RepositoryCache == "" || from.Name == "" {
		return nil, nil
	}
	text, err := os.ReadFile(filepath.Join(c.RepositoryCache, helmpath.CacheIndexFile(from.Name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// contentCache is a folder of packed charts and their provenance files, laid out
// as Helm 4 does it. The empty one holds and keeps nothing.
type contentCache string

func (dir contentCache) path(digest, extension string) string {
	return filepath.Join(string(dir), digest[:2], digest+extension)
}

// get returns the chart that has a digest, and false unless the cache holds it intact.
func (dir contentCache) get(digest string) (packedChart, bool) {
	digest = strings.TrimPrefix(digest, "sha256:")
	if dir == "" || len(digest) != 2*sha256.Size {
		return packedChart{}, false
	}
	data, ok := readRegular(dir.path(digest, ".chart"))
	if !ok || hexDigest(data) != digest {
		return packedChart{}, false
	}
	provenance, _ := readRegular(dir.path(digest, ".prov"))
	return packedChart{data: data, provenance: provenance}, true
}

func (dir contentCache) put(p packedChart) error {
	if dir == "" {
		return nil
	}
	digest := hexDigest(p.data)
	err := os.MkdirAll(filepath.Dir(dir.path(digest, "")), 0o700)
	if err == nil {
		err = renameio.WriteFile(dir.path(digest, ".chart"), p.data, 0o600)
	}
	if err == nil && p.provenance != nil {
		err = renameio.WriteFile(dir.path(digest, ".prov"), p.provenance, 0o600)
	}
	if err != nil {
		return fmt.Errorf("--content-cache: %w", err)
	}
	return nil
}

func hexDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
