package helmchart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

const username, password = "deployer", "hunter2"

// tree holds the text of files by their paths.
type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func (files tree) write(t *testing.T) string {
	t.Helper()
	return files.writeTo(t, t.TempDir())
}

func chartYAML(name string, dependencies ...string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\ndependencies: [%s]\n", name, strings.Join(dependencies, ", "))
}

func packChart(t *testing.T, definition string) string {
	t.Helper()
	c, err := loader.LoadFiles([]*loader.BufferedFile{{Name: "Chart.yaml", Data: []byte(definition)}})
	require.NoError(t, err)
	path, err := chartutil.Save(c, t.TempDir())
	require.NoError(t, err)
	return path
}

func withLogin(url, secret string) string {
	return strings.Replace(url, "://", "://"+username+":"+secret+"@", 1)
}

// serve returns the URL under which the files are served.
func serve(t *testing.T, files tree) string {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(files.write(t))))
	t.Cleanup(server.Close)
	return server.URL
}
