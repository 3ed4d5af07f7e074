// Package archive reads a package that Zarf has built, from a tar file or from
// its layers in a registry or a bundle. It verifies all of it against its
// checksums, and unpacks only what a deploy needs. Images stay where they are.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/decklog/decklog/daemon/spec"
)

// Package is a package whose checksums are right.
type Package struct {
	// Dir has zarf.yaml, any values.yaml, values.schema.json and [ImageIndex], and
	// components/<name>/ for each component that stores files.
	Dir string
	// Digest is that of the package's manifest, as Zarf would publish it.
	Digest string
	// Init is set for a package of the kind that `zarf init` deploys.
	Init bool
	// Definition is the content of zarf.yaml, which is what a signature covers.
	Definition []byte
	// Signed is set if the package has, or claims, a signature. Bundle and Legacy are its two forms, and are not verified.
	Signed         bool
	Bundle, Legacy []byte
	// Blobs holds the content of the images.
	Blobs spec.Blobs

	// links are as in [unpacker].
	links map[string][]link
	// layers is set if components are still to be fetched.
	layers *layers
	file   *File
}

// Options are the options of [Open] and [OpenLayout].
type Options struct {
	// Dir is an empty folder to work in, which the caller deletes.
	Dir string
	// SHA256, if set, is the hex digest that the whole file must have.
	SHA256 string
}

// Open unpacks and verifies a .tar or .tar.zst file, or one that is split, given its first part.
// Errors leave it to the caller to name the file.
func Open(ctx context.Context, path string, opts Options) (*Package, error) {
	u, err := newUnpacker(filepath.Join(opts.Dir, "package"))
	if err != nil {
		return nil, err
	}
	defer u.root.Close()
	file, err := scan(ctx, path, opts, u)
	if err != nil {
		return nil, err
	}
	p, err := u.verify()
	if err == nil {
		p.Digest, err = u.manifestDigest()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	p.Dir = u.root.Name()
	p.Blobs, p.file = file, file
	p.links = u.links
	return p, nil
}

// Fetch completes the folders of some components. It may be called once.
func (p *Package) Fetch(ctx context.Context, components []string) error {
	if p.layers != nil {
		if err := p.layers.fetchComponents(ctx, p.Dir, components); err != nil {
			return err
		}
	}
	for _, name := range components {
		if err := makeLinks(filepath.Join(p.Dir, "components", name), p.links[name]); err != nil {
			return fmt.Errorf("component %s: %w", name, err)
		}
	}
	return nil
}

// Close closes the package's file, if it has one.
func (p *Package) Close() {
	if p.file != nil {
		p.file.Close()
	}
}

// openRegular checks the file's type first, since opening a pipe can block for ever.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return os.Open(path)
}

// withoutPath returns the cause of a file error, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func entryError(name string, err error) error { return fmt.Errorf("entry %.200q: %w", name, err) }
