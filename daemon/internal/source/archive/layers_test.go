package archive

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/content"
)

// published opens some files as the layers of a package. Those in unlisted are left out of its manifest, and those in unstored only out of its blobs.
func published(t *testing.T, members []member, inBundle bool, unlisted, unstored []string) (*Package, error) {
	var manifest Manifest
	var stored []member
	for _, m := range members {
		layer := content.NewDescriptorFromBytes("", []byte(m.text))
		layer.Annotations = map[string]string{ocispec.AnnotationTitle: m.name}
		if !slices.Contains(unlisted, m.name) {
			manifest.Layers = append(manifest.Layers, layer)
		}
		if !slices.Contains(unlisted, m.name) && !slices.Contains(unstored, m.name) {
			stored = append(stored, file("blobs/sha256/"+layer.Digest.Encoded(), m.text))
		}
	}
	blobs, err := scan(t.Context(), save(t, pack(t, stored...)), Options{}, new(layout))
	require.NoError(t, err)
	t.Cleanup(blobs.Close)
	return OpenLayers(t.Context(), blobs, manifest, filepath.Join(t.TempDir(), "package"), inBundle)
}

func TestABundleMayLeaveOutComponentsAndNothingElse(t *testing.T) {
	members := withChecksums("",
		webComponent(t, file("web/x", "")), file("components/extra.tar", string(pack(t, file("extra/x", "")))),
		file("images/blobs/sha256/0", "layer"), file("values.yaml", "a: b"))
	extra := []string{"components/extra.tar", "images/blobs/sha256/0"}

	for name, left := range map[string]struct{ unlisted, unstored []string }{"of the manifest": {unlisted: extra}, "of the blobs": {unstored: extra}} {
		p, err := published(t, members, true, left.unlisted, left.unstored)
		require.NoError(t, err, name)
		require.NoError(t, p.Fetch(t.Context(), []string{"web", "one without files"}), name)
		assert.FileExists(t, filepath.Join(p.Dir, "components/web/x"), name)
		assert.ErrorContains(t, p.Fetch(t.Context(), []string{"extra"}), "the bundle was built without the component extra", name)
	}

	_, err := published(t, members, true, []string{"values.yaml"}, nil)
	require.ErrorContains(t, err, `"values.yaml": it is listed in checksums.txt but missing`)
	_, err = published(t, members, false, extra, nil)
	require.ErrorContains(t, err, `"components/extra.tar": it is listed in checksums.txt but missing`)
}

func TestAnArchiveThatIsCutAfterItWasVerifiedSaysSo(t *testing.T) {
	layer := strings.Repeat("x", 1<<12)
	path := save(t, pack(t, withChecksums("", file("images/blobs/sha256/0", layer))...))
	p, err := Open(t.Context(), path, Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()

	require.NoError(t, os.Truncate(path, 1<<12))
	_, err = ReadBlob(t.Context(), p.Blobs, content.NewDescriptorFromBytes("", []byte(layer)))
	assert.ErrorContains(t, err, path+" has been cut short")
}

func TestAFailingDiskIsNoDamageToThePackage(t *testing.T) {
	full := &fs.PathError{Op: "write", Path: "blobs", Err: syscall.ENOSPC}
	assert.Equal(t, syscall.ENOSPC, damaged(full))
	assert.ErrorContains(t, damaged(io.ErrUnexpectedEOF), damagedAdvice)
}
