package history

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/spec"
)

func TestInheritedValuesBeneathGivenOnes(t *testing.T) {
	type values = spec.Values
	theirs := values{"persistence": true, "db": values{"size": "1Gi", "user": "ann"}}
	for name, c := range map[string]struct {
		fromPackage bool
		given, want values
	}{
		"none are given":               {want: theirs},
		"others are given":             {given: values{"replicas": 2}, want: theirs},
		"one is given":                 {given: values{"persistence": false}, want: values{"db": theirs["db"]}},
		"one is given as null":         {given: values{"db": nil}, want: values{"persistence": true}},
		"part of a map is given":       {given: values{"db": values{"size": "2Gi"}}, want: values{"persistence": true, "db": values{"user": "ann"}}},
		"all are given":                {given: theirs},
		"a package's, and none given":  {fromPackage: true, want: theirs},
		"a package's, and other given": {fromPackage: true, given: values{"replicas": 2}},
	} {
		assert.Equal(t, c.want, InheritedValues{theirs, c.fromPackage}.Beneath(c.given).Values, name)
	}
}

func TestOnlyWhatHelmChangedIsHelms(t *testing.T) {
	type values = spec.Values
	own := values{"secret": true, "ports": []any{80}, "db": values{"size": "1Gi", "user": "ann"}}
	for name, c := range map[string]struct{ helms, want values }{
		"nothing is changed":     {own, values{}},
		"a key is added":         {values{"secret": true, "image": "hotfix"}, values{"image": "hotfix"}},
		"a list is changed":      {values{"ports": []any{80, 443}}, values{"ports": []any{80, 443}}},
		"part of a map changes":  {values{"db": values{"size": "2Gi", "user": "ann"}}, values{"db": values{"size": "2Gi"}}},
		"part of a map is left":  {values{"db": values{"user": "ann"}}, values{}},
		"a key is given as null": {values{"db": nil, "other": nil}, values{"db": nil, "other": nil}},
	} {
		assert.Equal(t, c.want, changedFrom(c.helms, own), name)
	}
}
