// Package oci pulls the files of a package that Zarf has published to an OCI
// registry. It checks each file that it stores against its digest.
package oci

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/stall"
)

const (
	handshakeTimeout = 2 * time.Minute
	maxManifest      = 4 << 20
)

// Options say how to reach a registry. Credentials come from Docker's
// configuration, where zarf tools registry login keeps them too.
type Options struct {
	// PlainHTTP allows HTTP to a registry that does not speak HTTPS.
	PlainHTTP             bool
	InsecureSkipTLSVerify bool
	// BlobDir is the folder in which files are stored by their digests. Several
	// processes may share it.
	BlobDir string
}

// Package is a published package. It is safe for concurrent use.
type Package struct {
	repo      *remote.Repository
	transport *http.Transport
	blobDir   string
	manifest  archive.Manifest
}

// Open reads the list of files of the package at an oci:// URL. The caller calls Close.
func Open(ctx context.Context, url, architecture string, opts Options) (*Package, error) {
	repo, err := remote.NewRepository(strings.TrimPrefix(url, "oci://"))
	if err != nil || repo.Reference.Reference == "" {
		// The error would quote any credentials.
		return nil, errors.New("the URL needs a host, a name and a tag or digest, and may have no credentials")
	}
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("read Docker's credentials: %w", err)
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: opts.InsecureSkipTLSVerify},
		TLSHandshakeTimeout: handshakeTimeout,
		MaxIdleConnsPerHost: 16,
	}
	repo.Client = &auth.Client{
		Client: &http.Client{Transport: retry.NewTransport(stall.Guard(transport))}, Cache: auth.NewCache(), Credential: credentialsIn(store),
	}

	p := &Package{repo: repo, transport: transport, blobDir: opts.BlobDir}
	p.manifest, err = p.fetchManifest(ctx, architecture)
	if opts.PlainHTTP && LacksHTTPS(err) {
		repo.PlainHTTP = true
		p.manifest, err = p.fetchManifest(ctx, architecture)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close closes the connections to the registry.
func (p *Package) Close() { p.transport.CloseIdleConnections() }

// LacksHTTPS reports whether a request failed in a way that plain HTTP may not.
func LacksHTTPS(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && opErr.Op == "dial" || errors.Is(err, http.ErrSchemeMismatch)
}

// fetchManifest returns the manifest that the reference names or, if it names
// an index, the index's manifest for an architecture.
func (p *Package) fetchManifest(ctx context.Context, architecture string) (archive.Manifest, error) {
	root, text, err := oras.FetchBytes(ctx, p.repo, p.repo.Reference.Reference, oras.FetchBytesOptions{MaxBytes: maxManifest})
	if err == nil && root.MediaType == ocispec.MediaTypeImageIndex {
		text, err = p.fetchFromIndex(ctx, text, architecture)
	}
	if err != nil {
		return archive.Manifest{}, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return archive.Manifest{}, fmt.Errorf("read the manifest: %w", err)
	}
	return archive.Manifest{Digest: digest.FromBytes(text), Layers: manifest.Layers}, nil
}

func (p *Package) fetchFromIndex(ctx context.Context, text []byte, architecture string) ([]byte, error) {
	var index ocispec.Index
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	i := slices.IndexFunc(index.Manifests, func(m ocispec.Descriptor) bool {
		return m.Platform != nil && m.Platform.Architecture == architecture
	})
	if i < 0 {
		return nil, fmt.Errorf("%w %s", ErrNoArchitecture, architecture)
	}
	if err := checkDescriptor(index.Manifests[i], maxManifest); err != nil {
		return nil, fmt.Errorf("the manifest: %w", err)
	}
	return content.FetchAll(ctx, p.repo, index.Manifests[i])
}

// ErrNoArchitecture is wrapped by the error for a package that has only other architectures.
var ErrNoArchitecture = errors.New("it is not published for the architecture")

func checkDescriptor(d ocispec.Descriptor, limit int64) error {
	if d.Size > limit {
		return fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return d.Digest.Validate()
}
