package zarfyaml

import (
	"regexp"
	"strings"
)

const (
	// SkeletonPrefix starts the paths in a component that is imported from a registry.
	// They name no temporary folder, so every load records the same ones.
	SkeletonPrefix = "skeleton:"
	// BundleFile is the definition of a UDS bundle, which a user may give in place of a package's.
	BundleFile = "uds-bundle.yaml"
)

var urlPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// IsURL reports whether a path starts with a scheme.
func IsURL(path string) bool { return urlPattern.MatchString(path) }

// SkeletonRef names a component of a skeleton: a package that zarf package publish has put in a registry unbuilt.
type SkeletonRef struct{ URL, Component string }

// Dir is where the component's paths start.
func (s SkeletonRef) Dir() string {
	return SkeletonPrefix + strings.TrimPrefix(s.URL, "oci://") + "/" + s.Component
}
