package archive

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExtractReadsEachFormatByItsContent(t *testing.T) {
	plain := pack(t, file("dist/doc/a", "wanted"), file("dist/docs", "other"))

	var gzipped, zipped bytes.Buffer
	gzipWriter := gzip.NewWriter(&gzipped)
	_, err := gzipWriter.Write(plain)
	require.NoError(t, err)
	require.NoError(t, gzipWriter.Close())

	zipWriter := zip.NewWriter(&zipped)
	require.NoError(t, zipWriter.AddFS(fstest.MapFS{"dist/doc/a": {Data: []byte("wanted")}, "dist/docs": {}}))
	require.NoError(t, zipWriter.Close())

	for format, content := range map[string][]byte{
		"tar": plain, "gzip": gzipped.Bytes(), "zstd": zstd.EncodeTo(nil, plain), "zip": zipped.Bytes(),
	} {
		t.Run(format, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, Extract(t.Context(), save(t, content), "dist/doc", filepath.Join(dir, "out")))

			assert.Equal(t, []string{"out/", "out/a"}, listTree(t, dir))
			got, err := os.ReadFile(filepath.Join(dir, "out/a"))
			require.NoError(t, err)
			assert.Equal(t, "wanted", string(got))
		})
	}
}
