package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

func TestArchitectureReplacesTheSourcesOwn(t *testing.T) {
	def := files{"zarf.yaml": flavored}.resolveDefinition(t, Options{Flavor: "lime", Architecture: "amd64"})
	assert.Equal(t, "lime on amd64", def.Components[0].Description)
	assert.Equal(t, "amd64", def.Metadata.Architecture)

	beta := betaHeader + "  - {name: a, selector: {architecture: amd64}}\n  - {name: b, selector: {architecture: arm64}}\n"
	for architecture, want := range map[string]string{"amd64": "a", "arm64": "b"} {
		assert.Equal(t, []string{want}, zarfyaml.Names(files{"zarf.yaml": beta}.resolveDefinition(t, Options{Architecture: architecture}).Components))
	}

	pkg, warnings, err := loadWithWarnings(t.Context(), "testdata/zarf-package-beta-amd64-1.0.0.tar.zst", Options{Architecture: "arm64"})
	require.NoError(t, err)
	pkg.Close()
	assert.Contains(t, strings.Join(warnings, "\n"), "the package is built for amd64, and --architecture has no effect on it")
}

func TestShasumAndTempDirOfAnArchive(t *testing.T) {
	path, systemTemp := asArchive(t, header+"  - {name: web, required: true}\n")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, path))))
	opts := Options{Shasum: strings.Repeat("0", 64), TempDir: filepath.Join(filepath.Dir(path), "not/there")}
	_, _, err := loadWithWarnings(t.Context(), path, opts)
	require.ErrorContains(t, err, "its SHA-256 is "+sum+", which is not that of --shasum")

	opts.Shasum = strings.ToUpper(sum)
	pkg, _, err := loadWithWarnings(t.Context(), path, opts)
	require.NoError(t, err)
	assert.Len(t, entriesIn(t, opts.TempDir), 1)
	assert.Empty(t, entriesIn(t, systemTemp))
	pkg.Close()
	assert.Empty(t, entriesIn(t, opts.TempDir))

	assert.Contains(t, files{"zarf.yaml": oneChart}.fail(t, opts), "--shasum checks an archive, and this is a source")
}

func TestTheValuesSchemaAndTheValuesFeatureCanBeTurnedOff(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "values: {files: [values.yaml], schema: schema.json}\n", "values.yaml": "a: 1", "schema.json": `{"required": ["b"]}`}
	assert.Contains(t, f.fail(t, Options{}), "does not fit the schema")
	f.load(t, Options{SkipValuesSchema: true})

	assert.Contains(t, f.fail(t, Options{DisableValues: true}), "zarf.yaml:10: package values are in use")
	plain := files{"zarf.yaml": oneChart}
	plain.load(t, Options{DisableValues: true})
	assert.Contains(t, plain.fail(t, Options{DisableValues: true, SetValues: []string{"a=1"}}), "package values are in use")
}

// packChart returns the path of web-1.0.0.tgz.
func packChart(t *testing.T) string {
	t.Helper()
	chart, err := loader.Load(filepath.Join(files{}.write(t), "chart"))
	require.NoError(t, err)
	packed, err := chartutil.Save(chart, t.TempDir())
	require.NoError(t, err)
	return packed
}

func TestAChartInAPlainRegistry(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	r := newSkeletonRegistry(t)
	add := func(name, text string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		r.content[digest], r.names[digest] = []byte(text), name
		return fmt.Sprintf(`"digest": %q, "size": %d`, digest, len(text))
	}
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": {"mediaType": %q, %s}, "layers": [{"mediaType": %q, %s}]}`,
		registry.ConfigMediaType, add("config", `{"name": "web", "version": "1.0.0"}`), registry.ChartLayerMediaType, add("chart", readFile(t, packChart(t))))
	add("manifest.json", manifest)
	r.content["1.0.0"], r.names["1.0.0"] = []byte(manifest), "manifest.json"
	// Spelt in any of the usual ways, this machine gets plain HTTP without the flag.
	url := strings.Replace(r.serve(t, (*httptest.Server).Start), "127.0.0.1", "LOCALHOST", 1)

	f := files{"zarf.yaml": strings.Replace(oneChart, "localPath: chart", "version: 1.0.0\n        url: "+url, 1)}
	assert.Contains(t, f.fail(t, Options{}), "pass --plain-http")
	assert.Equal(t, "1.0.0", f.load(t, Options{PlainHTTP: true}).Components[0].Charts[0].Version)
}

func TestTheCacheKeepsAChartFromARepository(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	packed := packChart(t)
	index := fmt.Sprintf("apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [web-1.0.0.tgz], digest: '%x'}]}\n", sha256.Sum256([]byte(readFile(t, packed))))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(packed), "index.yaml"), []byte(index), 0o600))
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(packed))))
	defer server.Close()

	f := files{"zarf.yaml": strings.Replace(oneChart, "localPath: chart", "version: 1.0.0\n        url: "+server.URL, 1)}
	opts := Options{CacheDir: t.TempDir()}
	f.load(t, opts)
	require.NoError(t, os.Remove(packed))
	assert.Equal(t, "1.0.0", f.load(t, opts).Components[0].Charts[0].Version)
	assert.Contains(t, f.fail(t, Options{}), "404")
}

func TestAChartBehindAnUnknownCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(filepath.Dir(packChart(t)))))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	f := files{"zarf.yaml": strings.Replace(oneChart, "localPath: chart", "version: 1.0.0\n        url: "+server.URL+"/web-1.0.0.tgz", 1)}
	assert.Contains(t, f.fail(t, Options{PlainHTTP: true}), "certificate")
	assert.Equal(t, "1.0.0", f.load(t, Options{InsecureSkipTLSVerify: true}).Components[0].Charts[0].Version)
}

func TestTheVersionOfAChartInGitMayBeACommit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "charts.git")
	require.NoError(t, os.CopyFS(dir, os.DirFS(files{}.write(t))))
	git := exec.Command("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm a; git rev-parse HEAD")
	git.Dir = dir
	commit, err := git.Output()
	require.NoError(t, err)

	source := fmt.Sprintf("gitPath: chart\n        url: file://%s\n        version: %s", dir, commit)
	pkg := files{"zarf.yaml": strings.Replace(oneChart, "localPath: chart\n", source, 1)}.load(t, Options{})
	assert.Equal(t, "1.0.0", pkg.Components[0].Charts[0].Version)
}

func TestAURLMayEndInItsChecksum(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(files{}.write(t))))
	defer server.Close()
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(configMap)))
	for _, use := range []string{"manifests: [{name: m, files: ['%s/config.yaml@%s']}]", "files: [{source: '%s/config.yaml@%s', target: a}]"} {
		with := func(sum string) files {
			return files{"zarf.yaml": oneChart + "    " + fmt.Sprintf(use, server.URL, sum) + "\n"}
		}
		pkg := with(sum).load(t, Options{TempDir: t.TempDir()})
		assert.Contains(t, string(pkg.Definition.Components[0].Spec), server.URL+"/config.yaml@"+sum)
		assert.Contains(t, with(strings.Repeat("0", 64)).fail(t, Options{}), "zarf.yaml:10: the SHA-256 of "+server.URL+"/config.yaml is "+sum)
	}
}
