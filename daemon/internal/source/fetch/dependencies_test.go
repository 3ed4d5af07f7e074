package fetch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/decklog/decklog/daemon/internal/source/sourcetest"
)

func TestPathWithNothingMissingLoadsAsInHelm(t *testing.T) {
	for name, path := range map[string]string{
		"folder": tree{"Chart.yaml": chartYAML("app", "1.0.0", "{name: db}"), "charts/db/Chart.yaml": chartYAML("db", "1.0.0")}.write(t),
		"broken": tree{"Chart.yaml": chartYAML("app", "1.0.0"), "values.yaml": "a: b: c"}.write(t),
		"packed": sourcetest.PackChart(t, chartYAML("app", "1.0.0", "{name: db}")),
		"absent": filepath.Join(t.TempDir(), "absent"),
	} {
		t.Run(name, func(t *testing.T) {
			want, wantErr := loader.Load(path)
			got, err := chartOf(t.Context(), Client{}, Ref{Path: path})
			assert.Equal(t, want, got)
			if wantErr == nil {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, wantErr.Error())
			}
		})
	}
}

func TestBuildsDependencies(t *testing.T) {
	home, host := newHome(t), serveRegistry(t)
	url := serve(t, requireLogin(chartRepository(t))) + "/stable"
	addRepository(t, home, url, "")
	logIn(t, home, host)
	dir := tree{
		"app/Chart.yaml": chartYAML("app", "1.0.0",
			"{name: kept}",
			"{name: web, version: ^1, repository: '"+url+"'}",
			"{name: web, alias: same, version: 1.1.0, repository: '@shop'}",
			"{name: web, alias: newer, version: 2.0.0, repository: 'alias:shop'}",
			"{name: base, version: 0.x, repository: 'file://../lib/base'}"),
		"app/charts/kept/Chart.yaml": chartYAML("kept", "1.0.0"),
		"lib/base/Chart.yaml":        chartYAML("base", "0.1.0", "{name: core, repository: 'file://../core'}"),
		"lib/core/Chart.yaml":        chartYAML("core", "0.2.0", "{name: db, version: ^1, repository: 'oci://"+host+"/charts'}"),
	}.write(t)
	before := filesIn(t, dir)

	assertChart(t, Ref{Path: filepath.Join(dir, "app")},
		"app 1.0.0", "app.kept 1.0.0", "app.web 1.1.0", "app.web 2.0.0", "app.base 0.1.0", "app.base.core 0.2.0", "app.base.core.db 1.2.0")
	assert.Equal(t, before, filesIn(t, dir))
}

func filesIn(t *testing.T, dir string) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestFollowsTheLockFile(t *testing.T) {
	newHome(t)
	url := serve(t, chartRepository(t)) + "/stable"
	locked := func(version string) Ref {
		return Ref{Path: tree{
			"Chart.yaml": chartYAML("app", "1.0.0", "{name: web, version: ^1, repository: '"+url+"'}"),
			"Chart.lock": "dependencies: [{name: web, version: " + version + "}]",
		}.write(t)}
	}
	assertChart(t, locked("1.0.0"), "app 1.0.0", "app.web 1.0.0")
	assertRefused(t, locked("2.0.0"), "helm dependency update")
}

func TestRefusesDependencies(t *testing.T) {
	newHome(t)
	url := withLogin(serve(t, tree{}), password)
	for dependency, want := range map[string]string{
		"{name: db}":                                            "gives no repository",
		"{name: app, repository: 'file://.'}":                   "app depends on itself",
		"{name: db, repository: 'file://../absent'}":            "no such file",
		"{name: db, version: 2.x, repository: 'file://../db'}":  "holds db 1.0.0",
		"{name: bad, repository: 'file://../bad'}":              "values.yaml: not a YAML mapping",
		"{name: db, version: 1.0.0, repository: '" + url + "'}": "dependency db of app: chart http://127.0.0.1",
	} {
		dir := tree{
			"app/Chart.yaml":  chartYAML("app", "1.0.0", dependency),
			"db/Chart.yaml":   chartYAML("db", "1.0.0"),
			"bad/Chart.yaml":  chartYAML("bad", "1.0.0"),
			"bad/values.yaml": "a: *" + password,
		}.write(t)
		assertRefused(t, Ref{Path: filepath.Join(dir, "app")}, want)
	}
}
