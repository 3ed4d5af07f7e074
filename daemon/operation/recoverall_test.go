package operation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/cluster"
)

func TestRecoveryKeepsToTheOverridesOnRecordUnlessToldOtherwise(t *testing.T) {
	for name, tt := range map[string]struct {
		startedWithOverrides bool
		caller               cluster.Access
		triesCaller          bool
	}{
		"no overrides on record": {false, cluster.Access{}, true},
		"the default kubeconfig": {true, cluster.Access{}, false},
		"only a rate limit":      {true, cluster.Access{QPS: 5}, false},
		"a kubeconfig":           {true, cluster.Access{Kubeconfig: "other"}, true},
		"a context":              {true, cluster.Access{Context: "admin"}, true},
		"other overrides":        {true, cluster.Access{Overrides: cluster.Overrides{User: "ann"}}, true},
	} {
		if access := recoveryAccess(tt.startedWithOverrides, tt.caller); tt.triesCaller {
			assert.Equal(t, &tt.caller, access, name)
		} else {
			assert.Nil(t, access, name)
		}
	}
}
