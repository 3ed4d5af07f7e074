package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/decklog/decklog/daemon/internal/symlink"
)

// link is a symbolic link that is yet to be made, by its path below some folder.
type link struct{ name, target string }

// makeLinks makes some links in a folder, and fails if any leads out of it. It runs once
// all files have been written, so that none is written through a link.
func makeLinks(folder string, links []link) error {
	if len(links) == 0 {
		return nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, l := range links {
		if err = root.MkdirAll(path.Dir(l.name), 0o700); err == nil {
			err = root.Symlink(l.target, l.name)
		}
		if errors.Is(err, fs.ErrExist) {
			return entryError(l.name, errDuplicate)
		} else if err != nil {
			return entryError(l.name, withoutPath(err))
		}
	}
	// A later link may change where an earlier one leads.
	for _, l := range links {
		if _, ok := symlink.Inside(folder, l.name); !ok {
			return entryError(l.name, fmt.Errorf("it is a link to %.200q, which leads out of its folder or in a circle; replace it by what it stands for", l.target))
		}
	}
	return nil
}
