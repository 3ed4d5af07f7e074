package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

func TestAPackageThatNeedsANewerZarfIsRefused(t *testing.T) {
	for version, met := range map[string]bool{"v0.71.0": true, zarfyaml.ZarfVersion: true, "0.84.0-rc1": true, "v0.100.0": false, "v1.0.0": false, "next": false} {
		path, _ := asArchive(t, header+"  - {name: web, required: true}\nbuild: {versionRequirements: [{version: v0.1.0}, {version: "+version+", reason: it has portals}]}\n")
		_, _, err := loadWithWarnings(t.Context(), path, Options{})
		if met {
			require.NoError(t, err, version)
			continue
		}
		require.ErrorContains(t, err, `zarf.yaml:5: the package needs Zarf "`+version+`" ("it has portals"), and this decklog follows`)
		_, _, err = loadWithWarnings(t.Context(), path, Options{SkipVersionCheck: true})
		require.NoError(t, err, version)
	}
}

func TestABundleInHCLIsRefusedByName(t *testing.T) {
	const bundleType = `"artifactType": "application/vnd.defenseunicorns.uds.bundle.v1"`
	dir := t.TempDir()
	definition, packed := filepath.Join(dir, "bundle.uds.hcl"), filepath.Join(dir, "renamed.tar")
	require.NoError(t, os.WriteFile(definition, []byte("metadata {}"), 0o600))
	var layout bytes.Buffer
	w := tar.NewWriter(&layout)
	require.NoError(t, w.AddFS(fstest.MapFS{"oci/oci-layout": {Data: []byte("{}")}, "oci/index.json": {Data: []byte("{" + bundleType + "}")}}))
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(packed, layout.Bytes(), 0o600))

	registry := newSkeletonRegistry(t)
	registry.content["hcl"] = []byte(`{"mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [{` + bundleType + `}]}`)
	registry.names["hcl"] = "index.json"

	for _, path := range []string{dir, definition, packed, registry.serve(t, (*httptest.Server).Start) + ":hcl"} {
		_, err := Load(t.Context(), path, Options{PlainHTTP: true})
		if errors.Is(err, built.ErrBundle) {
			_, err = OpenBundle(t.Context(), path, Options{})
		}
		assert.ErrorContains(t, err, "it is a UDS bundle in the HCL format", path)
	}
}
