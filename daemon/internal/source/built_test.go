package source

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/built"
)

// asArchive packs a definition that stores no files. It returns the archive's
// path and the folder under which it will be unpacked.
func asArchive(t *testing.T, definition string) (path, temp string) {
	t.Helper()
	const checksums = "\n"
	definition = strings.Replace(definition, "name: demo", fmt.Sprintf("name: demo, aggregateChecksum: '%x'", sha256.Sum256([]byte(checksums))), 1)
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	require.NoError(t, w.AddFS(fstest.MapFS{"checksums.txt": {Data: []byte(checksums)}, "zarf.yaml": {Data: []byte(definition)}}))
	require.NoError(t, w.Close())

	path, temp = filepath.Join(t.TempDir(), "demo.tar"), t.TempDir()
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o600))
	t.Setenv("TMPDIR", temp)
	return path, temp
}

func entriesIn(t *testing.T, dir string) []os.DirEntry {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	return entries
}

func TestAnArchiveIsReadAsBuilt(t *testing.T) {
	path, temp := asArchive(t, header+`  - name: web
    required: true
    only: {flavor: mint}
    scripts: {before: [one]}
    actions:
      onCreate: {before: [{cmd: make}]}
      onDeploy: {before: [{cmd: one}]}
build: {signed: true, lastNonBreakingVersion: v0.27.0, migrations: [scripts-to-actions]}
---
apiVersion: zarf.dev/v1beta1
`)
	pkg, warnings, err := loadWithWarnings(t.Context(), path, Options{})
	require.NoError(t, err)

	actions, err := pkg.Definition.Components[0].Actions()
	require.NoError(t, err)
	assert.Len(t, actions.OnDeploy.Before, 1, "a script that the build migrated runs once")
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], path+": it is signed, and the signature was not verified")

	assert.Len(t, entriesIn(t, temp), 1)
	pkg.Close()
	assert.Empty(t, entriesIn(t, temp))
}

func TestARefusedArchiveIsNamedAndLeavesNothing(t *testing.T) {
	path, temp := asArchive(t, header+"  - {name: web, required: true, images: [nginx]}\n")

	_, _, err := loadWithWarnings(t.Context(), path, Options{})
	assert.ErrorContains(t, err, filepath.Join(path, "zarf.yaml")+":4: image nginx: the package's images/index.json is missing")
	assert.Empty(t, entriesIn(t, temp))
}

const lighthouse = "testdata/airgap/zarf-package-lighthouse-amd64-1.0.0.tar.zst"

func TestAnArchiveHasTheDigestThatZarfRecords(t *testing.T) {
	for path, digest := range map[string]string{
		lighthouse: "sha256:dceeec8674be723e20f2f9228c40d988cb6493023d2a5c60671540a1f1edc696",
		"testdata/airgap/signed/zarf-package-lighthouse-amd64-1.0.0.tar.zst": "sha256:9c8d8fa0945410b86b2e835eb261a4f744b6c31b024c37127a9da329fe046c73",
		"testdata/zarf-package-storefront-amd64-1.4.0.tar.zst":               "sha256:316ff68778b6773db684ba75d38038bb2daa656016ced3efd9a8f9caa87ec13c",
	} {
		pkg, _, err := loadWithWarnings(t.Context(), path, Options{Variables: texts{"NEVER_SET": ""}})
		require.NoError(t, err)
		assert.Equal(t, digest, pkg.Built.Digest, path)
		pkg.Close()
	}
}

func TestASplitArchiveIsReadInPlace(t *testing.T) {
	dir := t.TempDir()
	first := filepath.Join(dir, "zarf-package-ballast-amd64-1.0.0.tar.part000")
	part := func(number string) string { return strings.TrimSuffix(first, "0") + number }
	restore := func() {
		for _, number := range []string{"0", "1", "2"} {
			_ = os.Remove(part(number))
			require.NoError(t, archive.Extract(t.Context(), "testdata/airgap/ballast-parts.tar.zst", filepath.Base(part(number)), part(number)))
		}
	}
	restore()
	for _, given := range []string{first, part("2")} {
		pkg, _, err := loadWithWarnings(t.Context(), given, Options{})
		require.NoError(t, err)
		assert.Equal(t, "ballast", pkg.Name)
		pkg.Close()
		assert.Len(t, entriesIn(t, dir), 3)
	}

	for want, damage := range map[string]func() error{
		"part 2 of 2, " + filepath.Base(part("2")) + ": no such file": func() error { return os.Remove(part("2")) },
		filepath.Base(part("1")) + " may be cut":                      func() error { return os.Truncate(part("1"), 10) },
		filepath.Base(part("2")) + " may be cut":                      func() error { return os.Truncate(part("2"), 10) },
		"does not describe the parts":                                 func() error { return os.Truncate(first, 10) },
		"do not have the SHA-256": func() error {
			content, err := os.ReadFile(part("2"))
			content[len(content)-1]++ // in the padding, which no other checksum covers
			return errors.Join(err, os.WriteFile(part("2"), content, 0o600))
		},
	} {
		restore()
		require.NoError(t, damage())
		left := len(entriesIn(t, dir))
		_, _, err := loadWithWarnings(t.Context(), first, Options{})
		assert.ErrorContains(t, err, first)
		assert.ErrorContains(t, err, want)
		assert.Len(t, entriesIn(t, dir), left)
	}
}

func TestADownloadMustBeChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(".")))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	content, err := os.ReadFile(lighthouse)
	require.NoError(t, err)
	url, sum := server.URL+"/"+lighthouse+"?token="+password, fmt.Sprintf("%x", sha256.Sum256(content))

	pkg, _, err := loadWithWarnings(t.Context(), url, Options{Shasum: sum, InsecureSkipTLSVerify: true})
	require.NoError(t, err)
	assert.Len(t, pkg.Components[0].Images, 2)
	pkg.Close()

	for want, opts := range map[string]Options{
		"give --shasum":               {InsecureSkipTLSVerify: true},
		"not that of --shasum":        {Shasum: strings.Repeat("0", 64), InsecureSkipTLSVerify: true},
		"signed by unknown authority": {Shasum: sum},
	} {
		_, _, err := loadWithWarnings(t.Context(), url, opts)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestABundleIsToldFromAPackageWhateverItsName(t *testing.T) {
	content, err := os.ReadFile("testdata/airgap/bundle/uds-bundle-coast-amd64-0.1.0.tar.zst")
	require.NoError(t, err)
	renamed := filepath.Join(t.TempDir(), "coast.tar.zst")
	require.NoError(t, os.WriteFile(renamed, content, 0o600))
	_, _, err = loadWithWarnings(t.Context(), renamed, Options{})
	assert.ErrorIs(t, err, built.ErrBundle)
}
