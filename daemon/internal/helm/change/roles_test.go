package change

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
)

func TestAnAggregatedRoleGoesBeforeTheRolesThatItGathers(t *testing.T) {
	leftover := func(kind string, fields object.Fields) (l Leftover) {
		l.Kind = kind
		l.Seen = &unstructured.Unstructured{Object: fields}
		l.Seen.SetKind(kind)
		return l
	}
	webhook, account := leftover("ValidatingWebhookConfiguration", nil), leftover("ServiceAccount", nil)
	part, whole := leftover("ClusterRole", nil), leftover("ClusterRole", object.Fields{"aggregationRule": object.Fields{}})
	assert.Equal(t, []Leftover{webhook, whole, part, account}, aggregatedRolesFirst([]Leftover{webhook, part, whole, account}))
}
