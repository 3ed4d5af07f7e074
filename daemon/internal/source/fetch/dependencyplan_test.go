package fetch

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

func TestAFolderGetsTheSubchartsThatItAsksFor(t *testing.T) {
	newHome(t)
	url := serve(t, chartRepository(t)) + "/stable"
	web := func(version string) string {
		return fmt.Sprintf("{name: web, version: %q, repository: %q}", version, url)
	}
	aliased := func(alias, version string) string {
		return strings.Replace(web(version), "{", "{alias: "+alias+", ", 1)
	}
	archives := func(versions ...string) tree {
		files := tree{}
		for _, version := range versions {
			files["charts/web-"+version+".tgz"] = packed(t, "web", version)
		}
		return files
	}
	folder := func(version string) tree { return tree{"charts/web/Chart.yaml": chartYAML("web", version)} }
	lock := func(version string) tree {
		return tree{"Chart.lock": "dependencies: [{name: web, version: " + version + "}]"}
	}
	db := tree{"charts/db/Chart.yaml": chartYAML("db", "1.0.0")}
	const local = "{name: web, version: ^1, repository: 'file://../web'}"
	source := tree{"../web/Chart.yaml": chartYAML("web", "1.5.0")}
	nested := tree{"charts/db/Chart.yaml": chartYAML("db", "1.0.0", web("2.0.0"))}
	update, rebuild := Ref{UpdateDependencies: true}, Ref{RebuildDependencies: true}

	for name, c := range map[string]struct {
		asks                   string
		holds                  []tree
		ref                    Ref
		want, warning, refusal string
	}{
		"an old archive":                    {asks: web("2.0.0"), holds: []tree{archives("1.0.0")}, want: "web 2.0.0"},
		"one under another name":            {asks: web("2.0.0"), holds: []tree{{"charts/old.tgz": packed(t, "web", "1.0.0")}}, want: "web 2.0.0"},
		"one below a range":                 {asks: web(">=1.1"), holds: []tree{archives("1.0.0")}, want: "web 2.0.0"},
		"one within a range":                {asks: web("^1"), holds: []tree{archives("1.0.0")}, ref: update, want: "web 1.0.0"},
		"one behind the lock":               {asks: web("^1"), holds: []tree{archives("1.0.0"), lock("1.1.0")}, want: "web 1.1.0"},
		"one as old as the lock":            {asks: web("2.0.0"), holds: []tree{archives("1.0.0"), lock("1.0.0")}, refusal: "(in place of charts/web-1.0.0.tgz) of app: the lock file"},
		"that, with an update":              {asks: web("2.0.0"), holds: []tree{archives("1.0.0"), lock("1.0.0")}, ref: update, want: "web 2.0.0"},
		"the right one, and an old lock":    {asks: web("2.0.0"), holds: []tree{archives("2.0.0"), lock("1.0.0")}, want: "web 2.0.0"},
		"one that has no repository":        {asks: "{name: web, version: 2.0.0}", holds: []tree{archives("1.0.0")}, ref: update, refusal: "holds version 1.0.0"},
		"an old and a new archive":          {asks: web("2.0.0"), holds: []tree{archives("1.0.0", "2.0.0")}, want: "web 2.0.0"},
		"two within a range":                {asks: web("^1"), holds: []tree{archives("1.9.0", "1.10.0")}, want: "web 1.10.0"},
		"those, and a lock":                 {asks: web("^1"), holds: []tree{archives("1.9.0", "1.10.0"), lock("1.9.0")}, want: "web 1.9.0"},
		"one of two aliases":                {asks: aliased("a", "1.0.0") + "," + aliased("b", "2.0.0"), holds: []tree{folder("1.0.0")}, want: "web 1.0.0,web 2.0.0"},
		"an old folder":                     {asks: web("2.0.0"), holds: []tree{folder("1.0.0")}, refusal: "asks for version 2.0.0 of web, but charts/web holds version 1.0.0"},
		"an old folder, with an update":     {asks: web("2.0.0"), holds: []tree{folder("1.0.0")}, ref: update, want: "web 2.0.0"},
		"an old folder and a new archive":   {asks: web("2.0.0"), holds: []tree{folder("1.0.0"), archives("2.0.0")}, want: "web 2.0.0"},
		"a folder that is not the lock's":   {asks: web("^1"), holds: []tree{folder("1.2.0"), lock("1.1.0")}, want: "web 1.2.0"},
		"a pre-release within a range":      {asks: "{name: web, version: '*'}", holds: []tree{folder("1.0.0-dev")}, want: "web 1.0.0-dev"},
		"a pre-release of the version":      {asks: web("2.0.0"), holds: []tree{archives("2.0.0-rc.1")}, want: "web 2.0.0"},
		"a word for a version":              {asks: "{name: web, version: latest}", holds: []tree{folder("1.0.0")}, want: "web 1.0.0"},
		"a dropped one that the lock has":   {holds: []tree{archives("1.0.0"), lock("1.0.0")}},
		"an unlisted archive":               {asks: "{name: db}", holds: []tree{db, archives("1.0.0")}, want: "db 1.0.0,web 1.0.0", warning: "not among its dependencies"},
		"an unlisted archive, rebuilt":      {asks: "{name: db}", holds: []tree{db, archives("1.0.0")}, ref: rebuild, want: "db 1.0.0"},
		"archives in place of a list":       {holds: []tree{archives("1.0.0")}, ref: update, want: "web 1.0.0"},
		"an unlisted folder":                {asks: web("2.0.0"), holds: []tree{db}, ref: update, want: "db 1.0.0,web 2.0.0"},
		"a local one's archive":             {asks: local, holds: []tree{archives("1.0.0"), source}, want: "web 1.0.0"},
		"a local one's archive, rebuilt":    {asks: local, holds: []tree{archives("1.0.0"), lock("1.0.0"), source}, ref: rebuild, want: "web 1.5.0"},
		"that, without its source":          {asks: local, holds: []tree{archives("1.0.0")}, ref: rebuild, want: "web 1.0.0"},
		"a subchart with an old archive":    {holds: []tree{nested, {"charts/db/charts/web-1.0.0.tgz": packed(t, "web", "1.0.0")}}, want: "db 1.0.0,db.web 2.0.0"},
		"a subchart that lacks one":         {holds: []tree{nested}, want: "db 1.0.0"},
		"a subchart with an old folder too": {holds: []tree{nested, {"charts/db/charts/web/Chart.yaml": chartYAML("web", "1.0.0")}}, want: "db 1.0.0,db.web 1.0.0", warning: "db asks for version 2.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"Chart.yaml": chartYAML("app", "1.0.0", c.asks)}
			for _, more := range c.holds {
				maps.Copy(files, more)
			}
			c.ref.Path = files.writeTo(t, filepath.Join(t.TempDir(), "app"))
			loaded, err := chartOf(t.Context(), Client{}, c.ref)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			want := []string{"app 1.0.0"}
			for sub := range strings.FieldsFuncSeq(c.want, func(r rune) bool { return r == ',' }) {
				want = append(want, "app."+sub)
			}
			assert.ElementsMatch(t, want, reloadedCharts(t, loaded))
			warnings := strings.Join(Warnings(loaded), "\n")
			assert.Equal(t, c.warning == "", warnings == "", warnings)
			assert.Contains(t, warnings, c.warning)
		})
	}
}

func TestAPackedChartWithAnotherVersionOfASubchartLoadsWithAWarning(t *testing.T) {
	folder, err := loader.Load(tree{
		"Chart.yaml":            chartYAML("app", "1.0.0", "{name: web, version: 2.0.0}"),
		"charts/web/Chart.yaml": chartYAML("web", "1.0.0"),
	}.write(t))
	require.NoError(t, err)
	archive, err := chartutil.Save(folder, t.TempDir())
	require.NoError(t, err)
	loaded, err := chartOf(t.Context(), Client{}, Ref{Path: archive})
	require.NoError(t, err)
	require.NoError(t, CheckInstallable(loaded))
	assert.Equal(t, []string{"chart app asks for version 2.0.0 of web, but holds version 1.0.0, which is what gets deployed"}, Warnings(loaded))
}
