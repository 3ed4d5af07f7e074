package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadNeedsAreRefused(t *testing.T) {
	for components, want := range map[string]string{
		"  - {name: web, x-needs: [databse]}\n  - {name: database}\n":                             `zarf.yaml:4: component "web" needs "databse", which the package does not have; did you mean "database"?`,
		"  - {name: a, x-needs: [a]}\n":                                                           "zarf.yaml:4: x-needs makes a cycle: a needs a; take one of these needs out",
		"  - {name: a, x-needs: [b]}\n  - {name: b, x-needs: [c]}\n  - {name: c, x-needs: [b]}\n": "zarf.yaml:6: x-needs makes a cycle: b needs c needs b; take one of these needs out",
		"  - {name: a, x-needs: b}\n  - {name: b}\n":                                              `zarf.yaml:4: components[].x-needs has the wrong type; write a list, with "- " before each item`,
	} {
		assert.Equal(t, want, files{"zarf.yaml": header + components}.fail(t, Options{}))
	}
}

func TestNeedsAreRecorded(t *testing.T) {
	pkg := files{"zarf.yaml": header + `  - {name: db, only: {flavor: full} }
  - {name: cache}
  - {name: web, required: true, x-needs: [db, cache]}
`}.load(t, Options{})
	assert.Equal(t, []string{"db", "cache"}, pkg.Definition.Component("web").Needs())
}

func TestANeedThatComesLaterWarnsInZarfsOrder(t *testing.T) {
	f := files{"zarf.yaml": header + "  - {name: web, required: true, x-needs: [db]}\n  - {name: db, required: true}\n"}
	f.load(t, Options{Parallel: true})
	_, warnings, err := loadWithWarnings(t.Context(), f.write(t), Options{})
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `component "web" needs "db", and without --parallel is deployed before it`)
}
