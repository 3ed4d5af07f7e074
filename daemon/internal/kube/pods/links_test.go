package pods

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALinkThatStaysInsideIsCopiedAsALink(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"data/v1/a": {}, "beside": {},
		"data/current": {Data: []byte("v1"), Mode: fs.ModeSymlink}, "data/out": {Data: []byte("../beside"), Mode: fs.ModeSymlink},
	}))
	var packed bytes.Buffer
	require.NoError(t, writeTar(&packed, false, func(w *tar.Writer) error { return packFiles(w, filepath.Join(dir, "data")) }))

	links := map[string]string{}
	for r := tar.NewReader(&packed); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		links[header.Name] = header.Linkname
	}
	assert.Equal(t, map[string]string{"current": "v1", "out": "", "v1": "", "v1/a": ""}, links)
}
