package spec

import (
	"cmp"
	"context"
	"io"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/events"
)

// Built is what a package that Zarf has built has beyond its source.
type Built struct {
	// Source names the archive or the URL, for messages.
	Source string
	// Digest is that of the package's manifest in a registry, by which Zarf's record names it.
	Digest       string
	Architecture string
	// Base is the version that a differential package builds on.
	Base string
	// Blobs holds the content of its images.
	Blobs Blobs
	Push  PushOptions
}

// PushOptions say how the cluster's registry and git server are reached.
type PushOptions struct {
	// PlainHTTP reaches an external registry over HTTP, unless it speaks only HTTPS.
	PlainHTTP             bool `json:"plainHTTP,omitempty"`
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
	// Concurrency is how many blobs are uploaded at once. Zero means the default.
	Concurrency int `json:"concurrency,omitempty"`
}

// Blobs holds content by its digest. It is safe for concurrent use.
type Blobs interface {
	// Verified reports whether every blob has been read once, and has its digest.
	Verified() bool
	// Fetch may wait until other readers have been closed.
	Fetch(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error)
	// Locate reports whether a blob is there. Blobs are cheapest to fetch in the order of their positions.
	Locate(blob ocispec.Descriptor) (position int64, found bool)
}

// CompareBlobs sorts blobs by their positions.
func CompareBlobs(blobs Blobs, a, b ocispec.Descriptor) int {
	first, _ := blobs.Locate(a)
	second, _ := blobs.Locate(b)
	return cmp.Compare(first, second)
}

// Image is an image in a package's [Blobs].
type Image struct {
	// Name is the image's own, in full.
	Name string
	// Root is its manifest or its index.
	Root ocispec.Descriptor
}

// IsIndex reports whether the image is one for several platforms.
func (i Image) IsIndex() bool {
	return i.Root.MediaType == ocispec.MediaTypeImageIndex || i.Root.MediaType == "application/vnd.docker.distribution.manifest.list.v2+json"
}

// OnRecord returns what events say of the image.
func (i Image) OnRecord() events.Image {
	return events.Image{Name: i.Name, Digest: i.Root.Digest.String()}
}

// Repository is a git repository in a package.
type Repository struct {
	events.Repository
	// Path is its name on the cluster's git server, below the push user's.
	Path string
	// GitDir is the folder of its objects and refs.
	GitDir string
}

// Injection is a file or a folder to copy into the pods that a component makes.
type Injection struct {
	events.Injection
	Source   string
	Compress bool
}
