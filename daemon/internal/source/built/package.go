package built

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/signature"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
)

// Package is a built package whose checksums are right.
type Package struct {
	// Name is how messages call it.
	Name string
	// Close lets go of its file or its registry.
	Close func()

	files *archive.Package
	// images holds its images by their names, once they have been asked for.
	images map[string]ocispec.Descriptor
}

// Dir holds what has been unpacked.
func (p *Package) Dir() string { return p.files.Dir }

// IsInit reports whether the package is of the kind that `zarf init` deploys.
func (p *Package) IsInit() bool { return p.files.Init }

// Verify checks the signature, and returns the signer if there is one.
func (p *Package) Verify(policy signature.Policy, warnings *diag.Warnings) (signer string, err error) {
	return verify(p.Name, p.signed(), policy, warnings)
}

// VerifyMember checks the signature of a package in a bundle. As in UDS CLI, the bundle must name the signer of a signed one.
func (p *Package) VerifyMember(policy signature.Policy) error {
	switch _, err := policy.Check(p.signed()); {
	case errors.Is(err, signature.ErrUnverified):
		return fmt.Errorf("%s: it is signed, and the bundle gives it neither publicKey nor keylessVerification; add one and build the bundle again, or give --verify=never", p.Name)
	case err != nil:
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	return nil
}

func (p *Package) signed() signature.Signed {
	return signature.Signed{Content: p.files.Definition, Claimed: p.files.Signed, Bundle: p.files.Bundle, Legacy: p.files.Legacy}
}

// Definition reads the package's zarf.yaml, and compares it with the architecture and the flavor that the user asks for, if any.
func (p *Package) Definition(ctx context.Context, architecture, flavor string, warnings *diag.Warnings) (*zarfyaml.Definition, error) {
	file := filepath.Join(p.Dir(), "zarf.yaml")
	text, err := localfile.ReadText(file, diag.Position{File: file})
	if err != nil {
		return nil, err
	}
	def, err := zarfyaml.ParseBuilt(ctx, file, text)
	if err != nil {
		return nil, err
	}
	if own := def.Metadata.Architecture; architecture != "" && architecture != own {
		warnings.Addf(def.Metadata.At("architecture"), "the package is built for %s, and --architecture has no effect on it; give that to the build", own)
	}
	if own := def.Build.Flavor; flavor != "" && own != "" && flavor != own {
		return nil, def.Errorf("the package is built with the flavor %q, and --flavor asks for %q; deploy the archive of that flavor", own, flavor)
	}
	return def, nil
}

// Unpack gets the files of some components into [Package.Dir].
func (p *Package) Unpack(ctx context.Context, components []zarfyaml.Component) error {
	if err := p.files.Fetch(ctx, zarfyaml.Names(components)); err != nil {
		return blobError(p.Name, err)
	}
	return nil
}

// Describe returns what a deploy needs to know of the package beyond its source.
func (p *Package) Describe(def *zarfyaml.Definition, push spec.PushOptions) *spec.Built {
	built := &spec.Built{Source: p.Name, Digest: p.files.Digest, Architecture: def.Metadata.Architecture, Blobs: p.files.Blobs, Push: push}
	if def.Build.Differential {
		built.Base = cmp.Or(def.Build.DifferentialPackageVersion, "unknown")
	}
	return built
}
