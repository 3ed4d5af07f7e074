package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
)

// A compressed file can only be read from its start, so its small blobs, such as
// manifests, are copied to disk: up to a share of its size, or a minimum.
// Manifests are read in any order, so the tiny blobs have as much room again, which layers cannot take.
const (
	maxCopiedBlob = 1 << 20
	maxTinyBlob   = 32 << 10
	copiedShare   = 20
	minCopied     = 8 << 20
)

// File is a tar file that has been read once. It serves its blobs by their digests.
type File struct {
	parts *parts
	// decoders is nil unless the file is compressed.
	decoders *decoders
	blobs    map[digest.Digest]extent

	copies *os.File
	copied int64
}

// extent is where a blob is in the tar stream or, if it has been copied, among the copies.
type extent struct {
	offset, size int64
	copied       bool
}

// visitor is shown the entries of a file as it is scanned.
type visitor interface {
	// visit may read the entry, or a part of it.
	visit(entry) error
	// hashed follows, for a file.
	hashed(path string, content ocispec.Descriptor) error
}

// scan opens a tar file, and hashes each file in it.
func scan(ctx context.Context, path string, opts Options, v visitor) (*File, error) {
	p, err := openParts(ctx, path, opts.SHA256)
	if err != nil {
		return nil, err
	}
	f := &File{parts: p, blobs: map[digest.Digest]extent{}}
	if err := f.scan(ctx, opts.Dir, v); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) scan(ctx context.Context, dir string, v visitor) error {
	stream, compressed, err := decompress(f.parts.reader())
	if err != nil {
		return err
	}
	defer stream.Close()
	if compressed {
		f.decoders = newDecoders(f.parts)
		if f.copies, err = os.Create(filepath.Join(dir, "blobs")); err != nil {
			return err
		}
	}

	counted, buffers := &countingReader{r: contextReader{ctx, stream}}, newBuffers()
	err = walk(counted, func(e entry) error {
		hash, at := sha256.New(), f.place(e, counted.n)
		if at.copied {
			e.Reader = io.TeeReader(e.Reader, f.copies)
		}
		content := e.Reader
		e.Reader = io.TeeReader(content, hash)
		if err := v.visit(e); err != nil || e.isDir() {
			return err
		}
		if err := buffers.hash(hash, content); err != nil {
			return damaged(err)
		}
		sum := digest.NewDigest(digest.SHA256, hash)
		f.blobs[sum] = at
		return v.hashed(e.path, ocispec.Descriptor{Digest: sum, Size: e.Size})
	})
	if err != nil {
		return err
	}
	// The compressed stream's own checksum comes last, and nothing else covers an unsigned zarf.yaml.
	if _, err := io.CopyN(io.Discard, counted, maxText); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("its end cannot be read: %w", damaged(err))
	}
	return nil
}

// place decides from where an entry at an offset of the tar stream will be read again.
func (f *File) place(e entry, offset int64) extent {
	room := max(f.parts.size()/copiedShare, minCopied)
	if e.Size <= maxTinyBlob {
		room *= 2
	}
	room -= f.copied
	if f.copies == nil || e.isDir() || !strings.Contains(e.path, "blobs/") || e.Size > min(room, maxCopiedBlob) {
		return extent{offset: offset, size: e.Size}
	}
	f.copied += e.Size
	return extent{offset: f.copied - e.Size, size: e.Size, copied: true}
}

// Locate implements [spec.Blobs].
func (f *File) Locate(blob ocispec.Descriptor) (position int64, found bool) {
	at, found := f.blobs[blob.Digest]
	if at.copied {
		return 0, found
	}
	return at.offset, found
}

// Verified implements [spec.Blobs].
func (*File) Verified() bool { return true }

// Fetch implements [spec.Blobs].
func (f *File) Fetch(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	switch at, found := f.blobs[blob.Digest]; {
	case !found:
		return nil, fmt.Errorf("the blob %s is %w in the archive; %s", blob.Digest, errdef.ErrNotFound, damagedAdvice)
	case at.copied:
		return io.NopCloser(io.NewSectionReader(f.copies, at.offset, at.size)), nil
	case f.decoders == nil:
		return io.NopCloser(io.NewSectionReader(f.parts, at.offset, at.size)), nil
	default:
		return f.decoders.open(ctx, at)
	}
}

// Close closes the file.
func (f *File) Close() {
	f.parts.close()
	if f.copies != nil {
		_ = f.copies.Close()
	}
}
