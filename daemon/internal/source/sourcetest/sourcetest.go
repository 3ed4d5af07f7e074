// Package sourcetest makes the folders and chart archives that the tests of sources load.
package sourcetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// WriteFiles writes texts under dir, each at its path, and returns dir.
func WriteFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

// PackChart returns the path of an archive of a chart that has only a Chart.yaml.
func PackChart(t *testing.T, definition string) string {
	t.Helper()
	c, err := loader.LoadFiles([]*loader.BufferedFile{{Name: "Chart.yaml", Data: []byte(definition)}})
	require.NoError(t, err)
	path, err := chartutil.Save(c, t.TempDir())
	require.NoError(t, err)
	return path
}
