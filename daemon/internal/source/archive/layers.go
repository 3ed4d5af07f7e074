package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/decklog/decklog/daemon/spec"
)

// layers is a package whose files are blobs in a registry or a bundle.
type layers struct {
	*unpacker
	blobs spec.Blobs
}

// OpenLayers verifies a published package, given its manifest, and unpacks its definition to a new folder.
// It fetches only the small files, since the manifest has the digests of the others.
// A package in a bundle may lack components, which only [Package.Fetch] then refuses.
func OpenLayers(ctx context.Context, blobs spec.Blobs, manifest Manifest, dir string, inBundle bool) (*Package, error) {
	u, err := newUnpacker(dir)
	if err != nil {
		return nil, err
	}
	defer u.root.Close()
	u.partial = inBundle
	for _, layer := range manifest.Layers {
		title := layer.Annotations[ocispec.AnnotationTitle]
		name, err := localPath(title)
		if err == nil && u.has(name) {
			err = errDuplicate
		}
		if err := errors.Join(err, layer.Digest.Validate()); err != nil {
			return nil, fmt.Errorf("it is not a Zarf package: layer %.200q: %w", title, err)
		}
		u.files[name] = layer
	}
	l := &layers{u, blobs}
	if err := l.fetch(ctx, slices.DeleteFunc(slices.Sorted(maps.Keys(textFiles)), func(name string) bool { return name == ImageIndex })); err != nil {
		return nil, err
	}
	// A bundle may leave out the index if it has none of the package's images.
	if err := l.fetch(ctx, []string{ImageIndex}); err != nil && !errors.Is(err, errdef.ErrNotFound) {
		return nil, err
	}
	p, err := u.verify()
	if err != nil {
		return nil, err
	}
	p.Dir = dir
	p.Digest = manifest.Digest.String()
	p.Blobs = blobs
	p.layers = l
	p.links = u.links
	return p, nil
}

// fetchComponents unpacks the files of some components into the package's folder.
func (l *layers) fetchComponents(ctx context.Context, dir string, components []string) (err error) {
	if l.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer l.root.Close()
	var names []string
	for _, component := range components {
		name := "components/" + component + ".tar"
		// A bundle leaves a file out of the package's manifest, or only out of its own blobs.
		_, stored := l.blobs.Locate(l.files[name])
		if l.omitted[name] || l.partial && l.has(name) && !stored {
			return fmt.Errorf("the bundle was built without the component %s; add it to the package's optionalComponents, and build the bundle again", component)
		}
		names = append(names, name)
	}
	return l.fetch(ctx, names)
}

// fetch unpacks those of some files that the package has.
func (l *layers) fetch(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return !l.has(name) })
	slices.SortStableFunc(names, func(a, b string) int { return spec.CompareBlobs(l.blobs, l.files[a], l.files[b]) })
	for _, name := range names {
		if err := l.fetchOne(ctx, name); err != nil {
			return entryError(name, err)
		}
	}
	return nil
}

func (l *layers) fetchOne(ctx context.Context, name string) error {
	layer := l.files[name]
	body, err := l.blobs.Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	verified := content.NewVerifyReader(contextReader{ctx, body}, layer)
	if err := l.store(entry{verified, &tar.Header{Typeflag: tar.TypeReg, Size: layer.Size}, name}); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, verified); err != nil {
		return err
	}
	if err := verified.Verify(); err != nil {
		return damaged(err)
	}
	return nil
}
