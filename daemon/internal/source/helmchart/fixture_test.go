package helmchart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/decklog/decklog/daemon/internal/source/sourcetest"
)

const username, password = "deployer", "hunter2"

// tree holds the text of files by their paths.
type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) string {
	t.Helper()
	return sourcetest.WriteFiles(t, dir, files)
}

func (files tree) write(t *testing.T) string {
	t.Helper()
	return files.writeTo(t, t.TempDir())
}

func chartYAML(name string, dependencies ...string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\ndependencies: [%s]\n", name, strings.Join(dependencies, ", "))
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
