package tempdir

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Lazy is a [Dir] that is made when it is first needed.
type Lazy struct {
	// Parent is the --tmpdir flag. As in Zarf, that folder is created if need be. The default is the system's temporary one.
	Parent string
	dir    *Dir
}

// Path returns the absolute path of the folder.
func (l *Lazy) Path() (string, error) {
	if l.dir != nil {
		return l.dir.Path, nil
	}
	parent, err := filepath.Abs(cmp.Or(l.Parent, os.TempDir()))
	if err == nil && l.Parent != "" {
		err = os.MkdirAll(parent, 0o700)
	}
	if err == nil {
		l.dir, err = New(parent)
	}
	return l.Existing(), withAdvice(err)
}

// Existing returns the path of the folder, or "" if it has not been needed.
func (l *Lazy) Existing() string {
	if l.dir == nil {
		return ""
	}
	return l.dir.Path
}

// NewFolder makes a folder inside, whose name starts with prefix.
func (l *Lazy) NewFolder(prefix string) (string, error) {
	parent, err := l.Path()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, prefix)
	return dir, withAdvice(err)
}

// Remove deletes the folder if it exists. It may be called again.
func (l *Lazy) Remove() {
	if l.dir != nil {
		l.dir.Remove()
	}
}

func withAdvice(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot make a temporary folder: %w; check --tmpdir or TMPDIR", err)
}
