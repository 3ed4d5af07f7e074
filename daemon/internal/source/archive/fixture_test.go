package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const sample = "testdata/zarf-package-storefront-amd64-1.4.0.tar.zst"

// member is a tar entry to write. Its kind defaults to a file.
type member struct {
	name, text string
	kind       byte
	target     string
	mode       int64
	// declaredSize, if set, is the size in the entry's header, after which the archive is truncated.
	declaredSize int64
}

func file(name, text string) member { return member{name: name, text: text} }

func symbolic(name, target string) member {
	return member{name: name, kind: tar.TypeSymlink, target: target}
}

func pack(t testing.TB, members ...member) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, m := range members {
		header := tar.Header{Name: m.name, Typeflag: m.kind, Linkname: m.target, Mode: m.mode, Size: max(m.declaredSize, int64(len(m.text)))}
		require.NoError(t, w.WriteHeader(&header))
		if m.declaredSize > 0 {
			return packed.Bytes()
		}
		_, err := w.Write([]byte(m.text))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func webComponent(t testing.TB, members ...member) member {
	t.Helper()
	return file("components/web.tar", string(pack(t, members...)))
}

// withChecksums returns members between a checksums.txt that lists them and a
// zarf.yaml, whose metadata is followed by more.
func withChecksums(more string, members ...member) []member {
	var list strings.Builder
	for _, m := range members {
		fmt.Fprintf(&list, "%x %s\n", sha256.Sum256([]byte(m.text)), m.name)
	}
	return slices.Concat([]member{file(checksumsFile, list.String())}, members, []member{zarfYAML(list.String(), more)})
}

func zarfYAML(checksums, more string) member {
	return file(definitionFile, fmt.Sprintf("metadata:\n  name: shop\n  aggregateChecksum: %x\n%s", sha256.Sum256([]byte(checksums)), more))
}

func save(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my päckage.tar")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// listTree lists all that is in a folder, ending the names of folders with a slash.
func listTree(t testing.TB, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
		return nil
	}))
	return names
}
