// Package symlink tells the symbolic links that stay inside a folder from those that lead out of it.
package symlink

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Inside returns the target of a link, given by its path below a folder, if the link and every link that it leads
// through stay inside that folder. Such a link means the same in a copy of the folder. It need not lead to anything.
func Inside(folder, name string) (target string, ok bool) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", false
	}
	defer root.Close()
	if target, err = root.Readlink(name); err != nil || filepath.IsAbs(target) {
		return "", false
	}
	if _, err = root.Stat(name); errors.Is(err, fs.ErrNotExist) {
		// Where a ".." leads after a name that is missing depends on what is put there later.
		climbsLater := slices.Contains(strings.Split(strings.TrimLeft(target, "./"), "/"), "..")
		return target, !climbsLater && filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
	}
	return target, err == nil
}
