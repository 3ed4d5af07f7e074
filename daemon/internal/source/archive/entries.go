package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

const maxNameLength = 1024

var (
	errEscapes   = errors.New("it would escape its folder")
	errDuplicate = errors.New("it is in the archive twice")
)

// entry is a member of a tar stream, whose content is next to be read.
type entry struct {
	io.Reader
	*tar.Header
	// path is the entry's name, cleaned. It stays within the folder.
	path string
}

// walk visits the entries of a tar stream, and names the entry in any error.
func walk(r io.Reader, visit func(entry) error) error {
	stream := tar.NewReader(r)
	for where := "at its start"; ; {
		header, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot be read as a tar file %s: %w", where, err)
		}
		name, err := localPath(header.Name)
		if err == nil && name != "." && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit(entry{stream, header, name})
		}
		if err != nil {
			return entryError(header.Name, err)
		}
		where = fmt.Sprintf("after entry %.200q", header.Name)
	}
}

func localPath(name string) (string, error) {
	if len(name) > maxNameLength {
		return "", fmt.Errorf("its name is over the limit of %d bytes", maxNameLength)
	}
	if !filepath.IsLocal(name) || strings.Contains("/"+name+"/", "/../") {
		return "", errEscapes
	}
	return path.Clean(name), nil
}

func (e entry) isDir() bool { return e.Typeflag == tar.TypeDir }

func (e entry) isSymlink() bool { return e.Typeflag == tar.TypeSymlink }

// checkType returns an error unless the entry is a file or a folder.
func (e entry) checkType() error {
	switch e.Typeflag {
	case tar.TypeReg, tar.TypeDir:
		return nil
	case tar.TypeSymlink:
		return errors.New("it is a link, which only a component's own files may be")
	case tar.TypeLink:
		return errors.New("it is a link of the hard kind; replace it by a copy, or by a symbolic link")
	default:
		return errors.New("it is a special file; a package may hold only files, folders and symbolic links")
	}
}

// mode returns permissions for the owner only, keeping the executable bit.
func (e entry) mode() fs.FileMode { return 0o600 | fs.FileMode(e.Mode&0o100) }
