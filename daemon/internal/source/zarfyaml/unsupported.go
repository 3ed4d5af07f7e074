package zarfyaml

import (
	"reflect"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// Advice for what only a build can do.
const (
	UseArchive       = "build the package with zarf package create and deploy the archive"
	UseBundleArchive = "build it with uds create and deploy the archive"
)

// CheckUnbuilt refuses the keys that only a built package may have.
func (d *Definition) CheckUnbuilt() error {
	const advice = "Zarf writes it when it builds an archive, so remove it or deploy the archive"
	var errs diag.Errors
	if !reflect.ValueOf(d.Build).IsZero() {
		errs.Addf(d.At("build"), "build in a source is not supported; %s", advice)
	}
	if d.Metadata.AggregateChecksum != "" {
		errs.Addf(d.Metadata.At("aggregateChecksum"), "aggregateChecksum in a source is not supported; %s", advice)
	}
	return errs.Err()
}

// CheckNoPlugins refuses kustomize's plugins in a source's components. An archive already holds their results.
func CheckNoPlugins(selected []Component) error {
	var errs diag.Errors
	for _, c := range selected {
		for _, m := range c.Manifests {
			if m.EnableKustomizePlugins {
				errs.Addf(m.At("enableKustomizePlugins"), "enableKustomizePlugins in a source is not supported; %s", UseArchive)
			}
		}
	}
	return errs.Err()
}
