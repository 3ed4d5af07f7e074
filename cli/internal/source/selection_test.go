package source

import (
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
		for _, c := range f.load(t, Options{Components: flag}).Components {
			if c.Selected {
				got = append(got, c.Name)
			}
		}
		assert.Equal(t, want, got, flag)
	}

	assert.Contains(t, f.fail(t, Options{Components: "lgos"}), `"lgos" matches no component; did you mean "logs"?`)
	assert.Contains(t, f.fail(t, Options{Components: "-monitoring"}), "use one of core, logs, db-a, db-b")
	assert.Contains(t, f.fail(t, Options{Components: "db-["}), "is not a valid glob")
}

func TestNothingSelected(t *testing.T) {
	got := files{"zarf.yaml": header + "  - name: a\n  - name: b\n"}.fail(t, Options{})
	assert.Regexp(t, `^zarf.yaml:3: no component is selected; .*: a, b$`, got)
}

func TestOnlySelectedComponentsCompeteForARelease(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - {name: other, charts: [{name: b, releaseName: web, namespace: shop, localPath: chart}]}\n"}
	assert.Len(t, f.load(t, Options{}).Components, 2)
	assert.Contains(t, f.fail(t, Options{Components: "other"}), "zarf.yaml:10: release shop/web is already listed on line 7")
}
