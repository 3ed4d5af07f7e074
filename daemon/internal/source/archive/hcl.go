package archive

import (
	"errors"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	// hclBundleType is the artifactType of the index of a bundle that is defined in HCL.
	hclBundleType = "application/vnd.defenseunicorns.uds.bundle.v1"
	// hclLayout is the folder in which the archive of such a bundle has its OCI layout.
	hclLayout = "oci/"
)

// ErrHCLBundle is wrapped by the error for a bundle in UDS CLI's newer format.
var ErrHCLBundle = errors.New("it is a UDS bundle in the HCL format (bundle.uds.hcl), which decklog does not read; " +
	"deploy it with UDS CLI, deploy its packages one by one, or build it from a uds-bundle.yaml")

// IsHCLBundle reports whether an index is that of a bundle in the HCL format, or lists such bundles by their architectures.
func IsHCLBundle(index ocispec.Index) bool {
	return index.ArtifactType == hclBundleType || slices.ContainsFunc(index.Manifests, func(m ocispec.Descriptor) bool { return m.ArtifactType == hclBundleType })
}
