package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/cluster"
)

func TestOnlyAKubernetesThatIsKnownToBeTooOldIsRefused(t *testing.T) {
	for version, refused := range map[string]bool{
		"v1.9.0": true, "v1.21.14-eks-18ef993": true, "v1.22.0-rc.1": false, "v1.34.3+k3s1": false, "v0.0.0-master+$Format:%H$": false, "": false,
	} {
		assert.Equal(t, refused, cluster.CheckVersion(version) != nil, version)
	}
}
