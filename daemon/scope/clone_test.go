package scope

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestACloneSharesNothing(t *testing.T) {
	nested := func() Values { return Values{"db": Values{"hosts": []any{Values{"name": "a"}}}} }
	full := func() *Scope {
		return &Scope{
			Variables: map[string]Variable{"A": {Value: "1"}}, Constants: map[string]Variable{"B": {Value: "2"}},
			Given: []string{"A"}, Hidden: []string{"secret"}, Builtins: map[string]string{"REGISTRY": "here"},
			Gaps:   map[events.Release]Values{{Name: "web"}: nested()},
			Values: nested(), Package: nested(), State: nested(),
			Grants: map[string]Grant{"web": {Access: []string{"agentCerts"}, Builtins: map[string]string{"A": "1"}, State: nested()}},
		}
	}
	original := full()
	for field, value := range reflect.ValueOf(*original).Fields() {
		assert.False(t, value.IsZero(), "the test leaves out %s", field.Name)
	}

	clone := original.Clone()
	assert.Equal(t, original, clone)
	wipe(reflect.ValueOf(*clone))
	assert.Equal(t, full(), original)
}

// wipe clears every map and slice that can be reached from v.
func wipe(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		wipe(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			wipe(field)
		}
	case reflect.Map, reflect.Slice:
		for _, item := range v.Seq2() {
			wipe(item)
		}
		v.Clear()
	}
}
