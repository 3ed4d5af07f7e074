package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// movingMapper answers for the kinds that a test has given it last.
type movingMapper struct{ meta.RESTMapper }

func (*movingMapper) Reset() {}

func TestAMappingIsRememberedUntilAResetAndItsAbsenceNever(t *testing.T) {
	kind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	none, some := meta.NewDefaultRESTMapper(nil), meta.NewDefaultRESTMapper(nil)
	some.Add(kind, meta.RESTScopeRoot)
	cluster := &movingMapper{none}
	mapper := remembering(cluster)
	find := func(version string) error {
		_, err := mapper.RESTMapping(kind.GroupKind(), version)
		return err
	}

	require.Error(t, find("v1"))
	cluster.RESTMapper = some
	require.NoError(t, find("v1"))
	cluster.RESTMapper = none
	require.NoError(t, find("v1"))
	require.Error(t, find("v2"))
	mapper.Reset()
	assert.Error(t, find("v1"))
}
