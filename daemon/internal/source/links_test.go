package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderIsPlacedWithTheLinksThatStayInsideIt(t *testing.T) {
	target := filepath.Join(t.TempDir(), "tool")
	place := func(content fstest.MapFS) {
		dir := t.TempDir()
		content["zarf.yaml"] = &fstest.MapFile{Data: []byte(header + "  - {name: web, required: true, files: [{source: tool, target: '" + target + "'}]}\n")}
		require.NoError(t, os.CopyFS(dir, content))
		pkg, err := Load(t.Context(), dir, Options{})
		require.NoError(t, err)
		require.NoError(t, pkg.Components[0].PlaceFiles(&pkg.Scope))
	}
	text := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	link := func(to string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(to), Mode: fs.ModeSymlink} }
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(target, name))
		require.NoError(t, err)
		return string(data)
	}

	place(fstest.MapFS{"tool/v1/run": text("one"), "tool/current": link("v1"), "tool/licence": link("../licence"), "licence": text("free")})
	to, err := os.Readlink(filepath.Join(target, "current"))
	require.NoError(t, err)
	assert.Equal(t, "v1", to)
	assert.Equal(t, "free", read("licence"), "a link that would break is placed as its file")

	place(fstest.MapFS{"tool/current/run": text("two")})
	assert.Equal(t, "two", read("current/run"))
	assert.Equal(t, "one", read("v1/run"), "nothing is written through the earlier link")
}
