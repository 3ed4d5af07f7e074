package archive

import (
	"archive/tar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpensWhatZarfBuilt(t *testing.T) {
	p, err := Open(t.Context(), sample, Options{Dir: t.TempDir()})
	require.NoError(t, err)

	assert.False(t, p.Signed)
	assert.Subset(t, listTree(t, p.Dir), []string{"zarf.yaml", "values.yaml", "components/cache/charts/cache-1.0.0.tgz", "components/web/values/"})
	info, err := os.Stat(p.Dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	p.Close()
}

func TestKeepsOnlyWhatADeployNeeds(t *testing.T) {
	p, err := Open(t.Context(), save(t, pack(t, withChecksums("",
		file("images/index.json", "{}"), file("sboms.tar", "x"), file("documentation.tar", "x"),
		file("values.schema.json", "{}"),
		webComponent(t,
			member{name: "web/files/0/run", text: "true", mode: 0o4777},
			file("web/repos/app/README", "x"), file("web/repos/app/.git/config", "x"), file("web/repos/app/.git/packed-refs", "x"),
			member{name: "web/repos/app/link", kind: tar.TypeSymlink}),
	)...)), Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()

	assert.Equal(t, []string{
		"components/", "components/web/", "components/web/files/", "components/web/files/0/", "components/web/files/0/run",
		"components/web/repos/", "components/web/repos/app/", "components/web/repos/app/.git/", "components/web/repos/app/.git/packed-refs",
		"images/", "images/index.json", "values.schema.json", "zarf.yaml",
	}, listTree(t, p.Dir))
	info, err := os.Stat(filepath.Join(p.Dir, "components/web/files/0/run"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode())
}

func TestAccepts(t *testing.T) {
	plain := withChecksums("")
	for name, test := range map[string]struct {
		members []member
		signed  bool
	}{
		"zarf.yaml first":       {members: []member{plain[1], plain[0]}},
		"names after ./":        {members: []member{{name: "./", kind: tar.TypeDir}, file("./checksums.txt", ""), plain[1]}},
		"blank lines":           {members: []member{file(checksumsFile, "\n\n"), zarfYAML("\n\n", "")}},
		"v1beta1 second":        {members: withChecksums("---\napiVersion: zarf.dev/v1beta1\nmetadata: {name: shop}\n---\n")},
		"v1beta1 first":         {members: []member{plain[0], file(definitionFile, "apiVersion: zarf.dev/v1beta1\n---\n"+plain[1].text)}},
		"retired keys":          {members: withChecksums("build: {lastNonBreakingVersion: v0.27.0}")},
		"a bundle":              {append(withChecksums(""), file("zarf.bundle.sig", "x")), true},
		"an older signature":    {append(withChecksums(""), file("zarf.yaml.sig", "x")), true},
		"provenance, if signed": {append(withChecksums("build: {signed: true, provenanceFiles: [proof]}"), file("proof", "x")), true},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := Open(t.Context(), save(t, pack(t, test.members...)), Options{Dir: t.TempDir()})
			require.NoError(t, err)
			defer p.Close()
			assert.Equal(t, test.signed, p.Signed)
		})
	}
}

func TestRefusesDamage(t *testing.T) {
	good := withChecksums("", file("images/blob", "layer"))
	list, blob, definition := good[0], good[1], good[2]
	inWeb := func(members ...member) []member { return withChecksums("", webComponent(t, members...)) }

	for name, test := range map[string]struct {
		members []member
		want    string
	}{
		"no definition":       {[]member{list, blob}, `"zarf.yaml": it is missing`},
		"no checksums":        {[]member{blob, definition}, `"checksums.txt": it is missing`},
		"edited checksums":    {[]member{file(checksumsFile, ""), definition}, `"checksums.txt": it does not match the aggregateChecksum`},
		"malformed checksums": {[]member{file(checksumsFile, "\nx"), zarfYAML("\nx", "")}, `"checksums.txt": line 2 is not`},
		"edited file":         {[]member{list, file(blob.name, "other"), definition}, `"images/blob": it does not match its checksum on line 1`},
		"missing file":        {[]member{list, definition}, `"images/blob": it is listed in checksums.txt but missing`},
		"unlisted file":       {append(withChecksums(""), blob), `"images/blob": it is not listed`},
		"unsigned provenance": {append(withChecksums("build: {provenanceFiles: [proof]}"), file("proof", "")), `"proof": it is not listed`},

		"not built":       {[]member{list, file(definitionFile, "kind: x")}, "no metadata.aggregateChecksum"},
		"only v1beta1":    {withChecksums("apiVersion: zarf.dev/v1beta1"), "no zarf.dev/v1alpha1 document"},
		"two of a kind":   {withChecksums("---\nkind: x"), "a second zarf.dev/v1alpha1 document"},
		"broken YAML":     {withChecksums("a: b: c"), `"zarf.yaml": yaml: line 4`},
		"wrong type":      {withChecksums("components: hunter2"), "line 4: a value has the wrong type"},
		"package version": {withChecksums("  version: a/b"), `"a/b" becomes a path`},
		"component name":  {withChecksums("components: [{name: ..}]"), `".." becomes a path`},
		"chart version":   {withChecksums("components: [{charts: [{version: ../1}]}]"), `"../1" becomes a path`},
		"manifest name":   {withChecksums(`components: [{manifests: [{name: a\b}]}]`), "becomes a path"},

		"duplicate":     {[]member{blob, file("./images/blob", "")}, `"./images/blob": it is in the archive twice`},
		"parent":        {[]member{file("../x", "")}, `"../x": it would escape`},
		"absolute":      {[]member{file("/x", "")}, `"/x": it would escape`},
		"symbolic link": {[]member{{name: "x", kind: tar.TypeSymlink}}, `"x": it is a link`},
		"hard link":     {[]member{{name: "x", kind: tar.TypeLink}}, `"x": it is a link`},
		"pipe":          {[]member{{name: "x", kind: tar.TypeFifo}}, `"x": it is a special file`},
		"long name":     {[]member{file(strings.Repeat("x", 2000), "")}, "its name is over the limit"},

		"inner duplicate": {inWeb(file("web/x", ""), file("web/x", "")), `"components/web.tar": entry "web/x": it is in the archive twice`},
		"inner parent":    {inWeb(file("web/../../zarf.yaml", "")), "it would escape"},
		"inner neighbour": {inWeb(file("db/x", "")), `"db/x": it would escape`},
		"inner hard link": {inWeb(member{name: "web/x", kind: tar.TypeLink}), `"web/x": it is a link`},
		"linked folder":   {inWeb(symbolic("web", ".")), `"web": it is a link`},
		"inner size":      {inWeb(member{name: "web/x", declaredSize: 1 << 40}), "larger than the tar file"},
		"inner garbage":   {withChecksums("", file("components/web.tar", "garbage")), `"components/web.tar": cannot be read as a tar file`},

		"large definition": {[]member{{name: definitionFile, declaredSize: maxText + 1}}, `"zarf.yaml": it is over the limit of 10 MiB`},
		"large values":     {[]member{{name: "values.yaml", declaredSize: maxText + 1}}, `"values.yaml": it is over the limit of 10 MiB`},
		"large in sum":     {[]member{file("sboms.tar", "x"), {name: "components/web.tar", declaredSize: maxUnpacked}}, "limit of 32 GiB"},
		"cut short":        {[]member{{name: "images/blob", declaredSize: 5 << 30}}, `"images/blob": unexpected EOF`},
		"too many entries": {slices.Repeat([]member{{name: "x", kind: tar.TypeDir}}, maxEntries+1), "limit of 100000 entries"},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, pack(t, test.members...))

			_, err := Open(t.Context(), path, Options{Dir: t.TempDir()})

			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestRefusesWhatIsNoArchive(t *testing.T) {
	whole, err := os.ReadFile(sample)
	require.NoError(t, err)
	// A frame that asks for a window of 1 GiB, then an empty block.
	hugeWindow := slices.Concat(zstdMagic, []byte{0, 20 << 3, 1, 0, 0})

	for path, want := range map[string]string{
		"testdata/absent.tar":         "no such file",
		"testdata":                    "not a regular file",
		save(t, nil):                  `"zarf.yaml": it is missing`,
		save(t, []byte("<html>")):     "cannot be read as a tar file",
		save(t, whole[:len(whole)/2]): "unexpected EOF",
		save(t, hugeWindow):           "exceed",
	} {
		_, err := Open(t.Context(), path, Options{Dir: t.TempDir()})
		assert.ErrorContains(t, err, want)
	}
}
