package cluster

import (
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rememberingMapper keeps each mapping that it has found until it is reset. To find
// one goes through all the cluster's API groups, and every object of a chart asks several times.
type rememberingMapper struct {
	meta.ResettableRESTMapper
	// found holds a *meta.RESTMapping for each schema.GroupVersionKind, whose version may be empty.
	found atomic.Pointer[sync.Map]
}

func remembering(mapper meta.ResettableRESTMapper) *rememberingMapper {
	m := &rememberingMapper{ResettableRESTMapper: mapper}
	m.found.Store(&sync.Map{})
	return m
}

// RESTMapping implements [meta.RESTMapper]. Nobody may change the result.
func (m *rememberingMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	// If a reset comes meanwhile, the answer goes into the map that it has dropped.
	found, key := m.found.Load(), kind.WithVersion(strings.Join(versions, ","))
	known, _ := found.Load(key)
	if mapping, ok := known.(*meta.RESTMapping); ok {
		return mapping, nil
	}
	mapping, err := m.ResettableRESTMapper.RESTMapping(kind, versions...)
	if err == nil {
		found.Store(key, mapping)
	}
	return mapping, err
}

// Reset implements [meta.ResettableRESTMapper].
func (m *rememberingMapper) Reset() {
	m.ResettableRESTMapper.Reset()
	m.found.Store(&sync.Map{})
}
