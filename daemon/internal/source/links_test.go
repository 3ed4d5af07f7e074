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
	tryPlace := func(content fstest.MapFS) error {
		dir := t.TempDir()
		content["zarf.yaml"] = &fstest.MapFile{Data: []byte(header + "  - {name: web, required: true, files: [{source: tool, target: '" + target + "'}]}\n")}
		require.NoError(t, os.CopyFS(dir, content))
		pkg, err := Load(t.Context(), dir, Options{})
		if err != nil {
			return err
		}
		return pkg.Components[0].PlaceFiles(&pkg.Scope)
	}
	place := func(content fstest.MapFS) { require.NoError(t, tryPlace(content)) }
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

	require.ErrorContains(t, tryPlace(fstest.MapFS{"tool/current": link("v1")}), "current is a folder, and the package has none there")
	assert.Equal(t, "two", read("current/run"))
	assert.ErrorContains(t, tryPlace(fstest.MapFS{"tool/licence": link("../none")}), "its link licence leads out of the folder to nothing")
}
