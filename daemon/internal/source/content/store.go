package content

import (
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/tempdir"
)

// Store says where a package's files are.
type Store struct {
	// Dir is a source's folder or, if Built is set, what has been unpacked of an archive.
	Dir   string
	Built bool
	// SkeletonDir holds the files of the components that are imported from registries.
	SkeletonDir string
	// Volatile is set if an onCreate action may change or delete a file after it has been read.
	Volatile bool
	// Temp takes downloads and copies.
	Temp *tempdir.Lazy
}

// Resolve turns a path in a source's definition into one that can be opened.
func (s Store) Resolve(path string) string {
	if filepath.IsAbs(path) || zarfyaml.IsURL(path) {
		return path
	}
	if rest, ok := strings.CutPrefix(path, zarfyaml.SkeletonPrefix); ok {
		return filepath.Join(s.SkeletonDir, rest)
	}
	return filepath.Join(s.Dir, path)
}

// locate returns where a component's file is. An archive keeps the author's
// paths in its definition, but stores each file under a name of its own.
func (s Store) locate(component, written, stored string) string {
	if s.Built {
		return filepath.Join(s.Dir, "components", component, filepath.FromSlash(stored))
	}
	return s.Resolve(written)
}
