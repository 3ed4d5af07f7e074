package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
	"github.com/decklog/decklog/cli/internal/view"
)

const (
	lighthouse       = "airgap/zarf-package-lighthouse-amd64-1.0.0.tar.zst"
	signedLighthouse = "airgap/signed/zarf-package-lighthouse-amd64-1.0.0.tar.zst"
	coast            = "airgap/bundle/uds-bundle-coast-amd64-0.1.0.tar.zst"
)

// The samples name their namespaces, so their tests take turns.
func TestAirGapSamples(t *testing.T) {
	t.Parallel()
	t.Run("the archive comes out as Zarf left it", testLighthouse)
	t.Run("a registry is asked only for what is needed", testPublishedLighthouse)
	t.Run("the bundle comes out as UDS CLI left it", testCoast)
}

type pullSecret struct {
	Type         string
	Labels, Data map[string]string
}

// storedRecord is a part of the data in a package secret.
type storedRecord struct {
	Digest, PackageConnectivity string
	Data                        struct {
		Metadata struct{ Annotations map[string]string }
	}
	DeployedComponents []struct {
		InstalledCharts []struct{ Namespace, ChartName string }
	}
}

func (e *env) storedRecord(secret string) storedRecord {
	stored, err := e.client.CoreV1().Secrets(e.state).Get(e.Context(), secret, metav1.GetOptions{})
	require.NoError(e, err)
	return decode[storedRecord](e, string(stored.Data["data"]))
}

func (e *env) configMapIn(namespace, name string) map[string]string {
	stored, err := e.client.CoreV1().ConfigMaps(namespace).Get(e.Context(), name, metav1.GetOptions{})
	require.NoError(e, err)
	return stored.Data
}

func testLighthouse(t *testing.T) {
	e := envOn(t, plain).asEnclave()
	want := decode[struct {
		Images            map[string]storedImages
		Git, Namespaces   map[string]map[string]string
		Secrets           map[string]pullSecret
		PodTemplateImages []string
		StateConfigMap    map[string]string
		Record            storedRecord
	}](e.env, e.localize(sampleText(t, "airgap/expected.json")))
	deploy := []string{"deploy", sample(t, lighthouse), "--components", "horn", "--confirm"}
	results := []result{e.exits(1, "diff", sample(t, lighthouse), "--exit-code"), e.ok(append(deploy, "--debug")...)}
	assert.Contains(t, results[0].stdout, "; 3 to push")

	assert.Equal(t, want.Images, e.images())
	assert.Equal(t, want.Git, e.refs())
	core := e.client.CoreV1()
	for name, secret := range want.Secrets {
		stored, err := core.Secrets(path.Dir(name)).Get(t.Context(), path.Base(name), metav1.GetOptions{})
		require.NoError(t, err)
		got := pullSecret{string(stored.Type), stored.Labels, map[string]string{}}
		for key, value := range stored.Data {
			got.Data[key] = string(value)
		}
		assert.Equal(t, secret, got)
	}
	for name, labels := range want.Namespaces {
		stored, err := core.Namespaces().Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, labels, stored.Labels)
	}
	assert.Equal(t, want.PodTemplateImages, strings.Fields(e.kubectl("get", "-n", "lighthouse", "deployment/tower", "-o", "jsonpath={..containers[*].image}")))
	state := e.configMapIn("signals", "state")
	assert.Regexp(t, `^\.zarf-injection-\d+$`, state["DATA_INJECTION_MARKER"])
	state["DATA_INJECTION_MARKER"] = want.StateConfigMap["DATA_INJECTION_MARKER"]
	assert.Equal(t, want.StateConfigMap, state)
	record := e.storedRecord("zarf-package-lighthouse")
	assert.Equal(t, want.Record, storedRecord{Digest: record.Digest, PackageConnectivity: record.PackageConnectivity})

	entry := decode[[]view.LogEntry](e.env, e.ok("log", "lighthouse", "-o", "json").stdout)[0]
	assert.Len(t, entry.Images, 3)
	assert.Len(t, entry.Repositories, 1)
	assert.Contains(t, e.ok("history").stdout, "pushed docker.io/library/beacon:1.0 ("+want.Images["library/beacon"].Tags["1.0"]+")")

	// Another machine sends nothing, and shows no password, not even of a drift.
	e.registry.forget()
	e.git.forget()
	other := e.otherMachine()
	e.kubectl("patch", "-n", "signals", "configmap/state", "-p", `{"data": {"GIT_PULL": "`+gitPullPassword+`", "state": "edited"}}`)
	results = append(results, other.exits(1, "drift", "lighthouse", "--exit-code"), other.ok("diff", sample(t, lighthouse)),
		other.ok(append(deploy, "--dry-run=server", "--force-conflicts")...), other.ok(append(deploy, "--force-conflicts")...))
	assert.Zero(t, e.registry.count("PUT ")+e.registry.count("POST ")+e.git.count("POST "))
	for _, secret := range e.sensitive {
		assert.NotContains(t, fmt.Sprint(results), secret)
	}
	other.ok("remove", "lighthouse", "--yes")
	assert.Equal(t, want.Images, e.images())
	e.expectNoTemporaryFile()
}

// publish pushes files as the layers of a manifest for amd64, and returns the URL. Those named blobs/... have no title.
func (e *enclave) publish(name string, files map[string][]byte, manifest []byte) string {
	repository, layers := e.repository(name), []ocispec.Descriptor{}
	for _, title := range slices.Sorted(maps.Keys(files)) {
		layer := content.NewDescriptorFromBytes("application/vnd.zarf.layer.v1.blob", files[title])
		require.NoError(e, repository.Blobs().Push(e.Context(), layer, bytes.NewReader(files[title])))
		layer.Annotations = map[string]string{ocispec.AnnotationTitle: title}
		layers = append(layers, layer)
	}
	version := specs.Versioned{SchemaVersion: 2}
	if manifest == nil {
		manifest, _ = json.Marshal(ocispec.Manifest{Versioned: version, MediaType: ocispec.MediaTypeImageManifest, Config: layers[0], Layers: layers})
	}
	root, err := oras.PushBytes(e.Context(), repository, ocispec.MediaTypeImageManifest, manifest)
	require.NoError(e, err)
	root.Platform = &ocispec.Platform{OS: "multi", Architecture: "amd64"}
	index, _ := json.Marshal(ocispec.Index{Versioned: version, MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{root}})
	_, err = oras.TagBytes(e.Context(), repository, ocispec.MediaTypeImageIndex, index, "1")
	require.NoError(e, err)
	return "oci://" + e.registry.host() + "/" + name + ":1"
}

func (e *enclave) logInToDocker() {
	e.write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"username": "pull", "password": %q}}}`, e.registry.host(), pullPassword))
}

func testPublishedLighthouse(t *testing.T) {
	e := envOn(t, plain).asEnclave()
	files := e.unpacked(sample(t, signedLighthouse))
	deploy := []string{"deploy", e.publish("packages/lighthouse", files, nil), "--plain-http", "-a", "amd64"}
	key := sample(t, "airgap/signed/cosign.pub")
	assert.Contains(t, e.exits(2, deploy...).stderr, "log in with docker login")
	e.logInToDocker()
	assert.Contains(t, e.exits(2, append(deploy, "--verify")...).stderr, "give --key")
	assert.Contains(t, e.exits(2, append(deploy, "-a", "arm64")...).stderr, "give --architecture")
	assert.Contains(t, e.exits(2, "deploy", sample(t, lighthouse), "--key", key).stderr, "it is not signed")
	edited := maps.Clone(files)
	edited["zarf.yaml"] = bytes.Replace(files["zarf.yaml"], []byte("white"), []byte("black"), 1)
	assert.Contains(t, e.exits(2, "deploy", e.packed("edited.tar", edited), "--key", key).stderr, "edited.tar: its signature is not valid")
	assert.Empty(t, e.history())

	fetchedBlobs := func() (count int) {
		for name := range files {
			if sum, isImage := strings.CutPrefix(name, "images/blobs/sha256/"); isImage {
				count += min(e.registry.count("GET /v2/packages/", sum), 1)
			}
		}
		return count
	}
	assert.Contains(t, e.ok(append(deploy, "--connected")...).stderr, "the signature was not verified")
	assert.Zero(t, fetchedBlobs())
	e.write("zarf-config.toml", fmt.Sprintf("[package]\npublic_key = %q\n[package.deploy.set]\ncolor = 'green'", key))
	e.ok(deploy...)
	assert.Equal(t, 7, fetchedBlobs(), "two manifests, two configs and three layers, and nothing of the optional image")
	assert.NotContains(t, e.images(), "team/horn")
	assert.Equal(t, "green", e.kubectl("get", "-n", "lighthouse", "deployment/tower", "-o", "jsonpath={..env[0].value}"))
	assert.Regexp(t, `signed by the key sha256:[0-9a-f]{64}`, e.ok("history").stdout)
	e.ok("remove", "lighthouse", "--yes")
}

func testCoast(t *testing.T) {
	e := envOn(t, plain).asEnclave()
	want := decode[struct {
		TowerValues  json.RawMessage
		LogConfigMap map[string]string
		Records      map[string]struct {
			Digest      string
			Annotations map[string]string
			Releases    []string
		}
	}](e.env, e.localize(sampleText(t, "airgap/bundle/expected.json")))
	e.write("uds-config.yaml", sampleText(t, "airgap/bundle/uds-config.yaml"))
	e.vars = append(e.vars, "UDS_RANGE=25")
	archive := sample(t, coast)
	run := func(args ...string) (outline []string) {
		for _, m := range decode[view.Bundle](e.env, e.ok(append(args, "-o", "json", "--confirm")...).stdout).Packages {
			if m.Outcome != nil {
				m.Skipped = fmt.Sprint(m.Outcome.Phase, " ", m.Outcome.Generation)
			}
			outline = append(outline, m.Name+": "+m.Skipped)
		}
		return outline
	}
	towerValues := func() string {
		north := *e.env
		north.ns = "north"
		release, err := north.helmStorage().Last("tower")
		require.NoError(t, err)
		values, _ := json.Marshal(release.Config)
		return string(values)
	}

	assert.Contains(t, e.exits(2, "deploy", archive, "--packages", "north").stderr, "north takes COLOR from keeper, which is not being deployed")
	assert.Contains(t, e.exits(2, "deploy", archive, "--packages", "south").stderr, "it has keeper, north")
	assert.Contains(t, e.ok("diff", archive).stdout, "install north/tower")
	assert.Empty(t, e.history())

	assert.Equal(t, []string{"keeper: Ready 1", "north: Ready 1"}, run("deploy", archive, "--resume"))
	assert.JSONEq(t, string(want.TowerValues), towerValues())
	assert.Equal(t, want.LogConfigMap, e.configMapIn("keeper", "log"))
	for name, record := range want.Records {
		got, releases := e.storedRecord(name), []string(nil)
		for _, component := range got.DeployedComponents {
			for _, chart := range component.InstalledCharts {
				releases = append(releases, chart.Namespace+"/"+chart.ChartName)
			}
		}
		assert.Equal(t, record.Digest, got.Digest)
		assert.Equal(t, record.Annotations, got.Data.Metadata.Annotations)
		assert.Equal(t, record.Releases, releases)
	}
	assert.Contains(t, e.ok("status", "north").stdout, "Bundle:     coast 0.1.0")
	assert.Contains(t, e.ok("log").stdout, "deploy (bundle coast 0.1.0)")

	const ready = "it is Ready at version 1.0.0"
	assert.Equal(t, []string{"keeper: " + ready, "north: " + ready}, run("deploy", archive, "--resume"))
	// Another build is no reason to skip a package, and it needs its import.
	e.ok("deploy", e.source("north", config("old", "1")))
	assert.Equal(t, []string{"keeper: Ready 2", "north: Ready 3"}, run("deploy", archive, "--resume"))
	assert.JSONEq(t, string(want.TowerValues), towerValues())

	files := e.unpacked(archive)
	root := decode[ocispec.Index](e.env, string(files["index.json"])).Manifests[0]
	url := e.publish("bundles/coast", files, files["blobs/sha256/"+root.Digest.Encoded()])
	e.logInToDocker()
	assert.Equal(t, []string{"north: Ready 4"}, run("deploy", url, "--plain-http", "-a", "amd64", "--packages", "north", "--set", "north.color=red"))
	assert.Contains(t, towerValues(), `"greeting":"red light"`)

	assert.Equal(t, []string{"north: Removed 0", "keeper: Removed 0"}, run("remove", archive))
	assert.Equal(t, []string{"north: it is not deployed", "keeper: it is not deployed"}, run("remove", archive))
	assert.Contains(t, e.ok("log").stdout, "remove (bundle coast 0.1.0)")
	e.expectNoTemporaryFile()
}

// bundleOf makes a bundle of archives. Each entry is the rest of a package's fields, in flow style.
func (e *env) bundleOf(archives []string, entries ...string) string {
	return e.signedBundleOf(nil, archives, entries...)
}

func (e *env) signedBundleOf(signature []byte, archives []string, entries ...string) string {
	files, version := map[string][]byte{ocispec.ImageLayoutFile: []byte("{}")}, specs.Versioned{SchemaVersion: 2}
	add := func(data []byte, title string) ocispec.Descriptor {
		blob := content.NewDescriptorFromBytes("application/vnd.zarf.layer.v1.blob", data)
		files["blobs/sha256/"+blob.Digest.Encoded()], blob.Annotations = data, map[string]string{ocispec.AnnotationTitle: title}
		return blob
	}
	addManifest := func(layers []ocispec.Descriptor) ocispec.Descriptor {
		text, _ := json.Marshal(ocispec.Manifest{Versioned: version, Layers: layers})
		return add(text, "")
	}
	definition, members := "metadata: {name: made}\npackages:\n", []ocispec.Descriptor{}
	for i, archive := range archives {
		var layers []ocispec.Descriptor
		for title, data := range e.unpacked(archive) {
			layers = append(layers, add(data, title))
		}
		members = append(members, addManifest(layers))
		definition += fmt.Sprintf("  - {ref: 1@%s, %s}\n", members[i].Digest, entries[i])
	}
	if signature != nil {
		members = append(members, add(signature, "uds-bundle.yaml.sig"))
	}
	root := addManifest(append(members, add([]byte(definition), "uds-bundle.yaml")))
	files["index.json"], _ = json.Marshal(ocispec.Index{Versioned: version, Manifests: []ocispec.Descriptor{root}})
	return e.packed(fmt.Sprintf("uds-bundle-made-%d.tar", tests.Add(1)), files)
}

func TestABundleIsCheckedWholeAndStopsAtAFailure(t *testing.T) {
	e := newEnv(t)
	initPackage := filepath.Join(e.dir, "init.tar.zst")
	require.NoError(t, zarfpkg.Package{Definition: "kind: ZarfInitConfig\nmetadata: {name: init, aggregateChecksum: $SUM}\nbuild: {signed: true}"}.Write(initPackage))
	shop, failing := e.archive(built{}), e.archive(built{objects: configMap("other", ""), component: "actions: {onDeploy: {before: [{cmd: 'false'}]}}"})

	assert.Contains(t, e.exits(2, "deploy", e.bundleOf([]string{shop, sample(t, signedLighthouse)}, "name: shop", "name: signed")).stderr,
		"/signed: it is signed, and the bundle gives it neither publicKey nor keylessVerification")
	bundle := e.bundleOf([]string{initPackage, shop, failing, shop}, "name: init", "name: shop", "name: failing", "name: last")
	assert.Contains(t, e.exits(2, "deploy", bundle).stderr, "run `zarf init`")
	assert.Contains(t, e.exits(2, "deploy", bundle, "--verify", "--connected").stderr, ".tar: it is not signed")
	assert.Empty(t, e.history())

	e.putSecret("zarf-state", map[string]string{"state": "{}"})
	said := e.exits(1, "deploy", bundle).stdout
	assert.Regexp(t, "(?s)^init is skipped: .*which has been run.*shop is Ready.*failing is Failed.*last is skipped: the bundle stopped", said)
	e.ok("remove", bundle, "--yes")
	e.expectNothingLeft()
}

func TestWhatHasNowhereToBePushedIsRefusedUnlessConnected(t *testing.T) {
	e := newEnv(t)
	withImage := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}})
	first := e.archive(built{objects: configMap("first", "")})
	bundle := e.bundleOf([]string{first, withImage}, "name: first", "name: shop")
	for _, source := range []string{withImage, e.archive(built{repos: e.commit("first")}), bundle} {
		for _, command := range [][]string{{"deploy"}, {"deploy", "--dry-run"}, {"diff"}} {
			assert.Regexp(t, "shop holds images or repositories.*`zarf init`.*--connected", e.exits(2, append(command, source)...).stderr)
		}
	}
	assert.Empty(t, e.history())
	assert.Contains(t, e.ok("deploy", bundle, "--connected").stdout, "Not pushed: 1 image")
}

func TestASignedBundleNeedsItsSigner(t *testing.T) {
	e := newEnv(t)
	bundle := e.signedBundleOf([]byte("c2lnbmVk"), []string{e.archive(built{})}, "name: shop")
	assert.Contains(t, e.exits(2, "deploy", bundle).stderr, "it is signed, and no signer is named")
	assert.Empty(t, e.history())
	assert.Contains(t, e.ok("deploy", bundle, "--verify=if-possible").stderr, "the signature was not verified")
	e.ok("remove", bundle, "--yes")
}
