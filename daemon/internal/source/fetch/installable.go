package fetch

import (
	"fmt"

	"helm.sh/helm/v3/pkg/chart"
)

// CheckInstallable returns an error if a loaded chart cannot be installed.
func CheckInstallable(c *chart.Chart) error {
	// Helm 4 does not look at a subchart's, so neither does this.
	if version := c.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return fmt.Errorf("chart %s has apiVersion %q in its Chart.yaml, and only v1 and v2 can be installed", c.Name(), version)
	}
	if c.Metadata.Type == "library" {
		return fmt.Errorf("%s is a library chart, which cannot be installed; name a chart that depends on it", c.Name())
	}
	if missing := missingDependencies(c); len(missing) > 0 {
		return fmt.Errorf("chart %s was packed without its dependency %s; pack it with helm package --dependency-update", c.Name(), missing[0].Name)
	}
	return checkCRDAliases(c)
}
