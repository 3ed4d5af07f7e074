package events_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// fieldNames lists the JSON names in a type and in all that it holds. Actions are documented with packages.
func fieldNames(t reflect.Type) (names []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return fieldNames(t.Elem())
	case kind != reflect.Struct, t == reflect.TypeFor[events.Action]():
		return nil
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
		if field.IsExported() {
			names = append(names, fieldNames(field.Type)...)
		}
	}
	return names
}

func TestManualNamesEveryTypeAndField(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference/events.md")
	require.NoError(t, err)
	words := fieldNames(reflect.TypeFor[events.Event]())
	for _, kind := range events.Types() {
		payload, err := events.Event{Type: kind, Data: []byte("{}")}.Payload()
		require.NoError(t, err)
		words = append(append(words, string(kind)), fieldNames(reflect.TypeOf(payload))...)
	}
	for _, word := range words {
		assert.True(t, strings.Contains(string(manual), "`"+word+"`"), word)
	}
}
