package source

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSelection(t *testing.T) {
	f := files{"zarf.yaml": header + `  - {name: core, required: true}
  - {name: logs, default: true}
  - {name: db-a}
  - {name: db-b}
`}
	for flag, want := range map[string][]string{
		"":             {"core", "logs"},
		"db-b, db-a,":  {"core", "logs", "db-a", "db-b"},
		"-logs":        {"core"},
		"-db-a,db-*":   {"core", "logs", "db-b"},
		"db-a,-*":      {"core"},
		"-core,db-[b]": {"core", "logs", "db-b"},
	} {
		var got []string
		for _, c := range f.load(t, Options{Components: []string{flag}}).Components {
			if c.Selected {
				got = append(got, c.Name)
			}
		}
		assert.Equal(t, want, got, flag)
	}

	assert.Contains(t, f.fail(t, Options{Components: []string{"lgos"}}), `"lgos" matches no component; did you mean "logs"?`)
	assert.Contains(t, f.fail(t, Options{Components: []string{"-monitoring"}}), "use one of core, logs, db-a, db-b")
	assert.Contains(t, f.fail(t, Options{Components: []string{"db-["}}), "is not a valid glob")
}

func TestNothingSelected(t *testing.T) {
	got := files{"zarf.yaml": header + "  - name: a\n  - name: b\n"}.fail(t, Options{})
	assert.Regexp(t, `^zarf.yaml:3: no component is selected; .*: a, b$`, got)
}

func TestOnlySelectedComponentsConflictOverARelease(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - {name: other, charts: [{name: b, releaseName: web, namespace: shop, localPath: chart}]}\n"}
	assert.Len(t, f.load(t, Options{}).Components, 2)
	assert.Contains(t, f.fail(t, Options{Components: []string{"other"}}), "zarf.yaml:10: release shop/web is already listed on line 7")
}

func TestGroups(t *testing.T) {
	f := files{"zarf.yaml": header + "  - {name: a, group: db, default: true}\n  - {name: b, group: db}\n"}
	for flag, want := range map[string]string{"": "a", "b": "b", "*,-a": "b"} {
		for _, c := range f.load(t, Options{Components: []string{flag}}).Components {
			assert.Equal(t, c.Name == want, c.Selected, flag)
		}
	}
	assert.Contains(t, f.fail(t, Options{Components: []string{"a,b"}}), `zarf.yaml:4: group "db" needs exactly one component, and 2 are selected`)
	assert.Contains(t, f.fail(t, Options{Components: []string{"-a"}}), "0 are selected; choose with --components from a, b")
}

func TestLocalOS(t *testing.T) {
	other := "windows"
	if runtime.GOOS == other {
		other = "linux"
	}
	f := files{"zarf.yaml": header + "  - {name: here, required: true, only: {localOS: " + runtime.GOOS + "}}\n" +
		"  - {name: there, required: true, only: {localOS: " + other + "}}\n"}

	components := f.load(t, Options{Components: []string{"*"}}).Components
	assert.True(t, components[0].Selected)
	assert.False(t, components[1].Selected)
	assert.Contains(t, f.fail(t, Options{Components: []string{"there"}}), `zarf.yaml:5: component "there" deploys from `+other+" only")
}
