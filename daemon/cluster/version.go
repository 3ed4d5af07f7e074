package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// oldestMinor is that of the first Kubernetes in which server-side apply is stable. Before it, managed
// fields do not name their subresource, so a controller's write cannot be told from a person's edit.
const oldestMinor = 22

// CheckVersion refuses a Kubernetes that is too old to deploy to. It passes a version that it cannot read.
func CheckVersion(gitVersion string) error {
	if v, err := version.ParseGeneric(gitVersion); err == nil && v.Major() == 1 && v.Minor() < oldestMinor {
		return fmt.Errorf("the cluster runs Kubernetes %s, and decklog needs 1.%d or later", gitVersion, oldestMinor)
	}
	return nil
}
