package archive

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyLinksThatStayInsideTheirComponentAreMade(t *testing.T) {
	const out = "leads out of its folder"
	for name, c := range map[string]struct {
		links []member
		want  string
	}{
		"to a file":              {links: []member{symbolic("web/files/link", "lib/a")}},
		"to a folder":            {links: []member{symbolic("web/files/link", "lib")}},
		"up and down again":      {links: []member{symbolic("web/files/lib/link", "../lib/../lib/a")}},
		"to a later link":        {links: []member{symbolic("web/files/link", "next/a"), symbolic("web/files/next", "lib")}},
		"to nothing":             {links: []member{symbolic("web/files/link", "../absent")}},
		"absolute":               {[]member{symbolic("web/files/link", "/absent")}, out},
		"to the package":         {[]member{symbolic("web/files/link", "../../../zarf.yaml")}, out},
		"to nothing outside":     {[]member{symbolic("web/files/link", "../../absent")}, out},
		"out by way of nothing":  {[]member{symbolic("web/files/link", "absent/../..")}, out},
		"out by way of another":  {[]member{symbolic("web/files/link", "top/.."), symbolic("web/files/top", "..")}, out},
		"placed through another": {[]member{symbolic("web/files/top", ".."), symbolic("web/files/top/link", "../x")}, out},
		"placed outside":         {[]member{symbolic("web/files/out", "../.."), symbolic("web/files/out/link", "x")}, "files/out/link"},
		"in a circle":            {[]member{symbolic("web/a", "b"), symbolic("web/b", "a")}, "in a circle"},
		"written through":        {[]member{symbolic("web/files/link", "../.."), file("web/files/link/x", "")}, "in the archive twice"},
		"written over":           {[]member{symbolic("web/files/link", "lib/a"), file("web/files/link", "")}, "in the archive twice"},
	} {
		t.Run(name, func(t *testing.T) {
			component := webComponent(t, append([]member{file("web/files/lib/a", "text")}, c.links...)...)
			p, err := Open(t.Context(), save(t, pack(t, withChecksums("", component)...)), Options{Dir: t.TempDir()})
			require.NoError(t, err)
			defer p.Close()
			require.NoError(t, p.Fetch(t.Context(), []string{"another"}), "a component that is not deployed is not judged")

			err = p.Fetch(t.Context(), []string{"web"})
			for _, path := range listTree(t, p.Dir) {
				assert.Regexp(t, "^(zarf.yaml|components/|components/web/.*)$", path)
			}
			if c.want != "" {
				require.ErrorContains(t, err, c.want)
				return
			}
			require.NoError(t, err)
			target, err := os.Readlink(filepath.Join(p.Dir, "components", c.links[0].name))
			require.NoError(t, err)
			assert.Equal(t, c.links[0].target, target)
		})
	}
}

func TestExtractKeepsTheLinksThatStayInsideAMember(t *testing.T) {
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	for name, f := range (fstest.MapFS{"dist/lib/a": {Data: []byte("text")}, "dist/bin/a": {Data: []byte("../lib/a"), Mode: fs.ModeSymlink}}) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(f.Mode)
		content, err := w.CreateHeader(header)
		require.NoError(t, err)
		_, err = content.Write(f.Data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())

	for _, content := range [][]byte{zipped.Bytes(), pack(t, symbolic("dist/bin/a", "../lib/a"), file("dist/lib/a", "text"))} {
		extract := func(member string) (string, error) {
			target := filepath.Join(t.TempDir(), "out")
			return target, Extract(t.Context(), save(t, content), member, target)
		}
		dir, err := extract("dist")
		require.NoError(t, err)
		text, err := os.ReadFile(filepath.Join(dir, "bin/a"))
		require.NoError(t, err)
		assert.Equal(t, "text", string(text))

		_, err = extract("dist/bin")
		require.ErrorContains(t, err, "leads out of its folder")
		_, err = extract("dist/bin/a")
		require.ErrorContains(t, err, `it is a link to "../lib/a"`)
	}
}
