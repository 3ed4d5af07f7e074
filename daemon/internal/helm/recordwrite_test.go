package helm

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMayTakeOver(t *testing.T) {
	type labels = map[string]string
	wanted := labels{labelRevision: "2", labelPackage: "shop", labelOperation: "new", labelStep: "web"}
	for name, c := range map[string]struct {
		differences labels
		want        bool
	}{
		"its own, unanswered":                 {labels{"status": "pending-upgrade"}, true},
		"a dead owner's that landed late":     {labels{labelOperation: "old", labelUnstarted: "true", "status": "failed"}, true},
		"a dead owner's that had started":     {labels{labelOperation: "old", "status": "failed"}, false},
		"another package's":                   {labels{labelPackage: "blog", labelOperation: "old", labelUnstarted: "true", "status": "failed"}, false},
		"Helm's, with the labels of the last": {labels{labelRevision: "1", labelUnstarted: "true", "status": "failed"}, false},
	} {
		existing := maps.Clone(wanted)
		existing["version"] = "2"
		maps.Copy(existing, c.differences)
		assert.Equal(t, c.want, mayTakeOver(existing, wanted), name)
	}
}
