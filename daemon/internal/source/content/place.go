package content

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/symlink"
	"github.com/decklog/decklog/daemon/scope"
)

// placement is one of a component's files, or a folder of them, ready to be written.
type placement struct {
	zarfyaml.HostFile
	// from is where the content is.
	from string
}

func (p placement) place(s *scope.Scope) error {
	target, err := filepath.Abs(p.Target)
	if err != nil {
		return err
	}
	err = walkEntries(p.from, func(e hostEntry) error {
		if err := removeLinksAbove(target, e.name); err != nil {
			return err
		}
		if e.link != "" {
			return replaceLink(target+e.name, e.link)
		}
		content, err := p.content(s, e.file, e.info.Size())
		if err != nil {
			return err
		}
		// Files are private, since tokens may have put secrets in them. Those in a folder stay executable.
		mode := fs.FileMode(0o600)
		if p.Executable || e.name != "" && e.info.Mode()&0o100 != 0 {
			mode = 0o700
		}
		return replaceFile(target+e.name, content, mode)
	})
	for _, link := range p.Symlinks {
		if err == nil {
			err = replaceLink(link, target)
		}
	}
	return err
}

// removeLinksAbove removes a link that an earlier version has put where an entry now has a folder. The entry would be written through it.
func removeLinksAbove(folder, name string) error {
	above := "."
	for part := range strings.SplitSeq(strings.Trim(filepath.Dir(name), "/"), "/") {
		above = filepath.Join(above, part)
		if _, ok := symlink.Inside(folder, above); ok {
			return os.Remove(filepath.Join(folder, above))
		}
	}
	return nil
}

// content replaces tokens and runs templates in text, and leaves anything else as it is.
func (p placement) content(s *scope.Scope, file *os.File, size int64) (io.Reader, error) {
	if size > localfile.MaxSize {
		if p.Template {
			return nil, errors.New("it is too large to be a template")
		}
		return file, nil
	}
	data, err := io.ReadAll(file)
	if err == nil && isText(data) {
		data, err = Text{Name: file.Name(), Data: data, Template: p.Template}.render(s)
	}
	return bytes.NewReader(data), err
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// replaceFile leaves either the old file or the whole new one.
func replaceFile(path string, content io.Reader, mode fs.FileMode) error {
	if err := makeRoom(path); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func replaceLink(link, target string) error {
	if err := makeRoom(link); err != nil {
		return err
	}
	return renameio.Symlink(target, link)
}

// makeRoom makes the folders above a file or a link. It refuses a folder in its place, which may hold somebody's files.
func makeRoom(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder, and the package has none there; move it away", path)
	}
	return os.MkdirAll(filepath.Dir(path), 0o700)
}
