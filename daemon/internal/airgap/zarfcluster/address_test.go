package zarfcluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/kube/pods"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]struct {
		nodePort int32
		local    bool
	}{
		"127.0.0.1:31999/mirror": {31999, true}, "[::1]:30000": {30000, true}, "localhost:5000": {0, true},
		"10.0.0.7:31999": {0, true}, "registry.local": {0, true}, "registry.example:31999": {0, false}, "8.8.8.8": {0, false},
	} {
		assert.Equal(t, want.nodePort, nodePortOf(address), address)
		assert.Equal(t, want.local, isLocal(hostOf(address).Hostname()), address)
	}

	service, named := serviceAt("zarf-gitea-http.zarf.svc.cluster.local:3000")
	assert.True(t, named)
	assert.Equal(t, pods.ServicePort{Namespace: "zarf", Name: "zarf-gitea-http", Port: 3000}, service)
	_, named = serviceAt("git.example:3000")
	assert.False(t, named)
}
