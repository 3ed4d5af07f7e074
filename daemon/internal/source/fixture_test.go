package source

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/spec"
)

// header takes up lines 1 to 3 of a definition, and oneChart lines 1 to 9.
const (
	header   = "kind: ZarfPackageConfig\nmetadata: {name: demo}\ncomponents:\n"
	oneChart = header + `  - name: web
    required: true
    charts:
      - name: web
        namespace: shop
        localPath: chart
`
	withValues   = oneChart + "        valuesFiles: [values.yaml]\n"
	withManifest = header + "  - {name: web, required: true, manifests: [{name: config, files: [config.yaml]}]}\n"

	chartYAML = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: config\n"

	// password is a secret that no message may quote.
	password = "hunter2"
)

// files maps paths to content.
type files map[string]string

// write makes a folder that holds a chart, a manifest and f.
func (f files) write(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "mý package")
	all := files{"chart/Chart.yaml": chartYAML, "chart/templates/config.yaml": configMap, "config.yaml": configMap}
	maps.Copy(all, f)
	for name, content := range all {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// load loads a package and requires that it has no warnings.
func (f files) load(t *testing.T, opts Options) *spec.Package {
	t.Helper()
	pkg, warnings, err := loadWithWarnings(t.Context(), f.write(t), opts)
	require.NoError(t, err)
	require.Empty(t, warnings)
	return pkg
}

// fail returns the error of a bad package, with paths that start at its folder.
func (f files) fail(t *testing.T, opts Options) string {
	t.Helper()
	dir := f.write(t)
	pkg, _, err := loadWithWarnings(t.Context(), dir, opts)
	require.Error(t, err)
	require.Nil(t, pkg)
	require.NotContains(t, err.Error(), password)
	require.Contains(t, err.Error(), "; ", "an error says what to try")
	return strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
}

func fileNames(c spec.Chart) []string {
	var names []string
	for _, f := range c.Files {
		names = append(names, f.Name)
	}
	return names
}

// The limits that the manual promises.
const maxCharts, maxErrors, maxImportDepth = 2000, 20, 32

func loadWithWarnings(ctx context.Context, path string, opts Options) (pkg *spec.Package, warnings []string, err error) {
	opts.Warn = func(warning string) { warnings = append(warnings, warning) }
	pkg, err = Load(ctx, path, opts)
	return pkg, warnings, err
}
