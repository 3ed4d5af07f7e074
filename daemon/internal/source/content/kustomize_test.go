package content

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/krusty"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config}\n"

// buildRemote builds a kustomization in which URL stands for a server of some files. It returns the paths that were asked for.
func buildRemote(t *testing.T, kustomization string, remote map[string]string) (output string, requests []string, err error) {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.URL.Path)
		fmt.Fprint(w, remote[r.URL.Path])
	}))
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(strings.ReplaceAll(kustomization, "URL", server.URL)), 0o600))
	text, err := runKustomize(t.Context(), krusty.MakeDefaultOptions(), dir)
	server.Close()
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), server.URL, "URL"))
	}
	return strings.ReplaceAll(string(text), server.URL, "URL"), requests, err
}

func TestARemoteFileIsDownloadedOnce(t *testing.T) {
	output, requests, err := buildRemote(t, `commonAnnotations: {from: URL/config.yaml}
buildMetadata: [originAnnotations]
resources: ["URL/config.yaml"]
patches:
  - <<: {path: URL/merged.yaml}
transformers:
  - |
    apiVersion: builtin
    kind: PatchTransformer
    metadata: {name: inline}
    path: URL/inline.yaml
`, map[string]string{"/config.yaml": configMap, "/merged.yaml": configMap + "data: {a: merged}", "/inline.yaml": configMap + "data: {b: inline}"})

	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"/config.yaml", "/merged.yaml", "/inline.yaml"}, requests)
	for _, want := range []string{"a: merged", "b: inline", "from: URL/config.yaml", "path: URL/config.yaml"} {
		assert.Contains(t, output, want)
	}
}

func TestABrokenRemoteFileIsNamedByItsURL(t *testing.T) {
	_, _, err := buildRemote(t, "resources:\n- URL/a.yaml?sig=hunter2", map[string]string{"/a.yaml": "not: an object"})
	require.ErrorContains(t, err, "URL/a.yaml")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.NotContains(t, err.Error(), "download-")
}

func TestOnlyYAMLCountsAsARemoteFile(t *testing.T) {
	for text, want := range map[string]bool{
		configMap:                            true,
		"# a comment\n---\n- op: add":        true,
		`{"definitions": {}}`:                true,
		"<!DOCTYPE html><title>a: b</title>": false,
		"This is a git server.":              false,
		"":                                   false,
	} {
		assert.Equal(t, want, holdsYAML([]byte(text)), text)
	}
}
