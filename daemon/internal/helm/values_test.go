package helm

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
		assert.Equal(t, c.want, inheritedValues{theirs, c.fromPackage}.beneath(c.given).Values, name)
	}
}
