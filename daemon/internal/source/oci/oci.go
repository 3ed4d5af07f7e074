// Package oci pulls the files of a package that Zarf has published to an OCI
// registry. It checks each file that it stores against its digest.
package oci

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/stall"
)

const handshakeTimeout = 2 * time.Minute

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
	repo      distribution.Repository
	transport *http.Transport
	blobDir   string
	manifest  archive.Manifest
}

// Open reads the list of files of the package at an oci:// URL. The caller calls Close.
func Open(ctx context.Context, url, architecture string, opts Options) (*Package, error) {
	ref, err := registry.ParseReference(strings.TrimPrefix(url, "oci://"))
	if err != nil || ref.Reference == "" {
		// The error would quote any credentials.
		return nil, errors.New("the URL needs a host, a name and a tag or digest, and may have no credentials; write oci://HOST/NAME:TAG")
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
	client := distribution.NewClient(ref.Registry, refusal.Retrying(stall.Guard(transport)), credentialsIn(store))
	scheme := distribution.HTTPS
	if opts.PlainHTTP {
		scheme = distribution.HTTPSOrHTTP
	}

	p := &Package{repo: client.Repository(ref.Repository), transport: transport, blobDir: opts.BlobDir}
	err = client.Negotiate(scheme, func() (err error) {
		p.manifest, err = p.fetchManifest(ctx, ref.Reference, architecture)
		return err
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close closes the connections to the registry.
func (p *Package) Close() { p.transport.CloseIdleConnections() }

// fetchManifest returns the manifest that the reference names or, if it names
// an index, the index's manifest for an architecture.
func (p *Package) fetchManifest(ctx context.Context, reference, architecture string) (archive.Manifest, error) {
	found, err := p.repo.Manifest(ctx, reference)
	if err == nil && found.MediaType == ocispec.MediaTypeImageIndex {
		found, err = p.fetchFromIndex(ctx, found.Text, architecture)
	}
	if err != nil {
		return archive.Manifest{}, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(found.Text, &manifest); err != nil {
		return archive.Manifest{}, fmt.Errorf("read the manifest: %w", err)
	}
	return archive.Manifest{Digest: found.Digest, Layers: manifest.Layers}, nil
}

func (p *Package) fetchFromIndex(ctx context.Context, text []byte, architecture string) (none distribution.Manifest, _ error) {
	var index ocispec.Index
	if err := json.Unmarshal(text, &index); err != nil {
		return none, fmt.Errorf("read the index: %w", err)
	}
	if archive.IsHCLBundle(index) {
		return none, archive.ErrHCLBundle
	}
	i := slices.IndexFunc(index.Manifests, func(m ocispec.Descriptor) bool {
		return m.Platform != nil && m.Platform.Architecture == architecture
	})
	if i < 0 {
		return none, fmt.Errorf("%w %s", ErrNoArchitecture, architecture)
	}
	if err := index.Manifests[i].Digest.Validate(); err != nil {
		return none, fmt.Errorf("the manifest: %w", err)
	}
	return p.repo.Manifest(ctx, index.Manifests[i].Digest.String())
}

// ErrNoArchitecture is wrapped by the error for a package that has only other architectures.
var ErrNoArchitecture = errors.New("it is not published for the architecture")
