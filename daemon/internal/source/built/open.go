package built

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/oci"
	"github.com/decklog/decklog/daemon/internal/source/signature"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events/urlcred"
)

// maxArchive limits the download of a whole package.
const maxArchive = 1 << 40

// ErrBundle is wrapped by the error for a package that turns out to be a UDS bundle.
var ErrBundle = errors.New("it is a UDS bundle, and not one package")

// Options say how a package or a bundle is fetched and verified.
type Options struct {
	// Architecture chooses among those that a registry has. The default is this machine's.
	Architecture string
	// Shasum is the SHA-256 of an archive, or the digest of a manifest in a registry.
	Shasum    string
	Signature signature.Policy

	PlainHTTP, InsecureSkipTLSVerify bool
}

// Open verifies the checksums of the package in a file or at a URL. The caller calls Close.
func Open(ctx context.Context, path string, opts Options, temp *tempdir.Lazy) (*Package, error) {
	name := displayName(path)
	if !isRegistryURL(path) && strings.HasPrefix(filepath.Base(name), "uds-bundle-") {
		return nil, fmt.Errorf("%s: %w", name, ErrBundle)
	}
	dir, err := temp.NewFolder("archive-")
	if err != nil {
		return nil, err
	}
	if isRegistryURL(path) {
		return openPublished(ctx, path, dir, opts)
	}
	if path, err = localArchive(ctx, path, dir, opts); err != nil {
		return nil, err
	}
	files, err := archive.Open(ctx, path, archive.Options{Dir: dir, SHA256: opts.Shasum})
	if errors.Is(err, archive.ErrLayout) {
		err = ErrBundle
	}
	if err != nil {
		return nil, fmt.Errorf("archive %s: %w", name, err)
	}
	return &Package{Name: name, Close: files.Close, files: files}, nil
}

// OpenMember verifies the checksums of a package in a bundle, and unpacks its definition into dir.
func OpenMember(ctx context.Context, name string, blobs spec.Blobs, manifest archive.Manifest, dir string) (*Package, error) {
	return openLayers(ctx, name, blobs, manifest, dir, true)
}

func openLayers(ctx context.Context, name string, blobs spec.Blobs, manifest archive.Manifest, dir string, inBundle bool) (*Package, error) {
	files, err := archive.OpenLayers(ctx, blobs, manifest, filepath.Join(dir, "package"), inBundle)
	if err != nil {
		return nil, blobError(name, err)
	}
	return &Package{Name: name, Close: func() {}, files: files}, nil
}

func openPublished(ctx context.Context, url, dir string, opts Options) (*Package, error) {
	name := displayName(url)
	published, err := openRegistry(ctx, url, opts)
	if err != nil {
		return nil, err
	}
	if published.Has(zarfyaml.BundleFile) {
		published.Close()
		return nil, fmt.Errorf("%s: %w", name, ErrBundle)
	}
	p, err := openLayers(ctx, name, published, published.Manifest(), dir, false)
	if err != nil {
		published.Close()
		return nil, err
	}
	p.Close = published.Close
	return p, nil
}

// openRegistry reads the manifest at an oci:// URL. As in Zarf, --shasum is its digest.
func openRegistry(ctx context.Context, url string, opts Options) (*oci.Package, error) {
	name := displayName(url)
	if pinned := "@sha256:" + strings.ToLower(opts.Shasum); opts.Shasum != "" && !strings.HasSuffix(url, pinned) {
		if strings.Contains(url, "@sha256:") {
			return nil, fmt.Errorf("%s: its digest is not that of --shasum; keep one of the two", name)
		}
		url += pinned
	}
	published, err := oci.Open(ctx, url, cmp.Or(opts.Architecture, runtime.GOARCH), oci.Options{
		PlainHTTP: opts.PlainHTTP, InsecureSkipTLSVerify: opts.InsecureSkipTLSVerify,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: cannot pull it: %s", name, oci.Explain(err, "give --architecture"))
	}
	return published, nil
}

// localArchive returns the path of an archive, once it has been downloaded to dir if need be.
func localArchive(ctx context.Context, path, dir string, opts Options) (string, error) {
	if !zarfyaml.IsURL(path) {
		return path, nil
	}
	if opts.Shasum == "" && !opts.Signature.Demands() {
		return "", fmt.Errorf("%s: nothing would show that the download is the right one; give --shasum, or --key if it is signed", displayName(path))
	}
	saved := filepath.Join(dir, "download")
	client := fetch.Client{InsecureSkipTLSVerify: opts.InsecureSkipTLSVerify}
	if err := client.Save(ctx, path, saved, maxArchive); err != nil {
		return "", fmt.Errorf("cannot download %w; check the URL", err)
	}
	return saved, nil
}

// verify returns who has signed the named package or bundle. A signature that nobody asked to verify gets a warning.
func verify(name string, signed signature.Signed, policy signature.Policy, warnings *diag.Warnings) (signer string, err error) {
	signer, err = policy.Check(signed)
	switch at := (diag.Position{File: name}); {
	case errors.Is(err, signature.ErrUnverified):
		warnings.Addf(at, "%s", err)
	case err != nil:
		return "", at.Errorf("%w", err)
	}
	return signer, nil
}

// blobError hides the URLs in the error of reading a blob, since a registry may redirect to one that is signed in its query.
func blobError(name string, err error) error {
	return renamedError{name + ": " + urlcred.RedactAll(err.Error()), err}
}

func isRegistryURL(path string) bool { return strings.HasPrefix(path, "oci://") }

func displayName(path string) string {
	if zarfyaml.IsURL(path) {
		return urlcred.Redact(path)
	}
	return path
}
