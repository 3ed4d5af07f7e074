package load_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

const definition = `kind: ZarfPackageConfig
metadata: {name: shop, version: "1"}
variables: [{name: TOKEN, description: The API token, default: none, prompt: true, sensitive: true}]
components:
  - name: web
    required: true
    x-needs: [db]
    charts: [{name: web, namespace: shop, localPath: chart}]
  - {name: db}
  - {name: logs, default: true}
  - {name: mint, required: true, only: {flavor: mint}, description: "###ZARF_PKG_TMPL_NOTE###"}
`

// enterPackage makes a folder with a package and its chart the working directory.
func enterPackage(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"zarf.yaml":        {Data: []byte(definition)},
		"chart/Chart.yaml": {Data: []byte("apiVersion: v2\nname: web\nversion: 1.0.0\n")},
		"values.yaml":      {Data: []byte("a: file\nb: file\n")},
		"motd":             {Data: []byte("hello")},
	}))
	t.Chdir(dir)
}

func selectedComponents(pkg *spec.Package) (names []string) {
	for _, c := range pkg.Components {
		if c.Selected {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestPackageWithZeroOptions(t *testing.T) {
	enterPackage(t)
	for _, path := range []string{".", "zarf.yaml"} {
		pkg, err := load.Package(t.Context(), path, load.Options{})
		require.NoError(t, err)
		assert.Equal(t, []string{"web", "logs"}, selectedComponents(pkg))
		assert.Equal(t, events.Release{Namespace: "shop", Name: "web"}, pkg.Components[0].Charts[0].Release)
		assert.Equal(t, "none", pkg.Scope.Variables["TOKEN"].Value)
		assert.Equal(t, "decklog", pkg.Definition.Tool)
		assert.NotPanics(t, pkg.Close)
	}
}

func TestPackageOptions(t *testing.T) {
	enterPackage(t)
	var asked []load.Variable
	pkg, err := load.Package(t.Context(), ".", load.Options{
		Components:  []string{"d*", "-logs"},
		Namespace:   "staging",
		Variables:   map[string]string{"region": "eu"},
		ValuesFiles: []string{"values.yaml"},
		SetValues:   []string{"b=set"},
		Flavor:      "mint",
		CreateSet:   map[string]string{"NOTE": "fresh"},
		Tool:        "shipper v2",
		Prompt: func(v load.Variable) (string, error) {
			asked = append(asked, v)
			return "answer", nil
		},
	})
	require.NoError(t, err)
	defer pkg.Close()

	assert.Equal(t, []string{"web", "db", "mint"}, selectedComponents(pkg))
	assert.Equal(t, "staging", pkg.Components[0].Charts[0].Release.Namespace)
	assert.Equal(t, "eu", pkg.Scope.Variables["REGION"].Value)
	assert.Equal(t, spec.Values{"a": "file", "b": "set"}, pkg.Scope.Values)
	assert.Contains(t, string(pkg.Definition.Component("mint").Spec), "fresh")
	assert.Equal(t, "shipper v2", pkg.Definition.Tool)
	assert.Equal(t, []load.Variable{{Name: "TOKEN", Description: "The API token", Default: "none", Sensitive: true}}, asked)
	assert.Equal(t, "answer", pkg.Scope.Variables["TOKEN"].Value)
}

func TestWarningsReachTheCaller(t *testing.T) {
	enterPackage(t)
	warningsOf := func(parallel bool) (warnings []string) {
		warn := func(warning string) { warnings = append(warnings, warning) }
		_, err := load.Package(t.Context(), ".", load.Options{Components: []string{"db"}, Parallel: parallel, Warn: warn})
		require.NoError(t, err)
		return warnings
	}
	assert.Equal(t, []string{`zarf.yaml:7: component "web" needs "db", and without --parallel is deployed before it; swap the two`}, warningsOf(false))
	assert.Empty(t, warningsOf(true))
}

func TestClosingAnArchiveRemovesItsFiles(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	unpacked := func() []string {
		paths, err := filepath.Glob(filepath.Join(temp, "*"))
		require.NoError(t, err)
		return paths
	}

	pkg, err := load.Package(t.Context(), "../internal/source/testdata/zarf-package-storefront-amd64-1.4.0.tar.zst", load.Options{Variables: map[string]string{"NEVER_SET": ""}})
	require.NoError(t, err)
	assert.Equal(t, "storefront", pkg.Name)
	assert.Len(t, unpacked(), 1)
	pkg.Close()
	assert.Empty(t, unpacked())
}

func TestChartWithZeroOptions(t *testing.T) {
	enterPackage(t)
	pkg, err := load.Chart(t.Context(), "front", "./chart", load.ChartOptions{})
	require.NoError(t, err)

	chart := pkg.Components[0].Charts[0]
	assert.Equal(t, "front", pkg.Name)
	assert.Equal(t, events.Release{Namespace: "default", Name: "front"}, chart.Release)
	assert.True(t, chart.NoWait)
	assert.Equal(t, spec.ChartOptions{}, pkg.Components[0].Charts[0].Options)
	assert.Equal(t, "decklog", pkg.Definition.Tool)
	assert.NotPanics(t, pkg.Close)
}

func TestChartOptions(t *testing.T) {
	enterPackage(t)
	pkg, err := load.Chart(t.Context(), "front", "./chart", load.ChartOptions{
		Namespace: "shop",
		Wait:      true,
		Install:   spec.ChartOptions{SkipCRDs: true},
		Values: load.ChartValues{
			Files:      []string{"values.yaml"},
			SetJSON:    []string{"b=[true]", "c=0"},
			Set:        []string{"c=1,d=1"},
			SetString:  []string{"d=2,e=2"},
			SetFile:    []string{"e=motd,f=motd"},
			SetLiteral: []string{"f=x,y"},
		},
	})
	require.NoError(t, err)
	defer pkg.Close()

	chart := pkg.Components[0].Charts[0]
	assert.Equal(t, "shop", chart.Release.Namespace)
	assert.False(t, chart.NoWait)
	assert.Equal(t, spec.ChartOptions{SkipCRDs: true}, pkg.Components[0].Charts[0].Options)
	assert.Equal(t, spec.Values{"a": "file", "b": []any{true}, "c": int64(1), "d": "2", "e": "hello", "f": "x,y"}, chart.Values)
}

func TestBadInputMatchesErrInvalid(t *testing.T) {
	enterPackage(t)
	_, err := load.Package(t.Context(), "absent", load.Options{})
	assert.ErrorIs(t, err, load.ErrInvalid)
	assert.ErrorIs(t, err, fs.ErrNotExist)

	_, err = load.Package(t.Context(), ".", load.Options{Components: []string{"lgos"}})
	assert.ErrorIs(t, err, load.ErrInvalid)
	assert.EqualError(t, err, `zarf.yaml: --components "lgos" matches no component; did you mean "logs"?`)

	_, err = load.Chart(t.Context(), "Front", "./chart", load.ChartOptions{})
	assert.ErrorIs(t, err, load.ErrInvalid)
}

func TestCancellationIsNotBadInput(t *testing.T) {
	enterPackage(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("a shutdown"))

	_, packageErr := load.Package(ctx, ".", load.Options{})
	_, chartErr := load.Chart(ctx, "front", "./chart", load.ChartOptions{})
	for _, err := range []error{packageErr, chartErr} {
		assert.ErrorIs(t, err, context.Canceled)
		assert.NotErrorIs(t, err, load.ErrInvalid)
	}
}
