package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

// served is what the tags of the image "one" and the branch main stand for.
type served struct {
	tags map[string]string
	head string
}

func (e *enclave) served() (s served) {
	for _, refs := range e.refs() {
		s.head = refs["refs/heads/main"]
	}
	s.tags = e.images()["one"].Tags
	require.Len(e, s.tags, 2)
	return s
}

// rebuilt returns a version of the package that has the same tag and branch as every other, for an image and a commit of its own.
func (e *enclave) rebuilt(version byte, objects string) string {
	name := string('0' + version)
	return e.archive(built{version: name, objects: objects, images: []zarfpkg.Image{image("one:1", version)}, repos: e.commit(name)})
}

func (e *enclave) deleteImage(s served) {
	manifest, err := e.repository("one").Resolve(e.Context(), slices.Collect(maps.Values(s.tags))[0])
	require.NoError(e, err)
	require.NoError(e, e.repository("one").Delete(e.Context(), manifest))
}

// pushAsAnother adds a commit to main on the git server, and returns it.
func (e *enclave) pushAsAnother() (commit string) {
	for repository := range e.refs() {
		dir := filepath.Join(e.repos, repository)
		commit = e.runGit("-C", dir, "commit-tree", "-p", "main", "-m", "theirs", "main^{tree}")
		e.runGit("-C", dir, "update-ref", "refs/heads/main", commit)
	}
	return commit
}

func TestAFailurePolicyPutsBackTagsAndBranches(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	e.ok("deploy", e.rebuilt(1, ""))
	good, bad := e.served(), e.rebuilt(2, configMap("app", "2")+rejected)

	for policy, says := range map[string]string{"revert": "put back registry.example/one:1, config-", "rollback": "the deploy was rolled back"} {
		assert.Contains(t, e.exits(1, "deploy", bad, "--on-failure", policy).stdout, says)
		assert.Equal(t, good, e.served(), policy)
	}

	// One of the two tags is written, and the owner dies.
	held := e.registry.hold(true, "PUT /v2/one/manifests/1-zarf-")
	e.start("deploy", bad, "--on-failure", "rollback").awaitClosed(held).kill()
	require.NotEqual(t, good, e.served())
	e.registry.intercept.Store(nil)
	e.ok("recover")
	assert.Equal(t, good, e.served())
}

func TestAFailurePolicyThatCannotPutATagBackSaysSo(t *testing.T) {
	e := newEnv(t).asEnclave()
	e.ok("deploy", e.rebuilt(1, ""))
	good := e.served()
	held, release := e.git.delay("POST", "git-receive-pack")
	deploy := e.start("deploy", e.rebuilt(2, configMap("app", "2")+rejected), "--on-failure", "rollback").awaitClosed(held)
	e.deleteImage(good)
	release()

	said := deploy.exits(1).stdout
	assert.Regexp(t, "restore failed too: .*its earlier image .* is gone", said)
	assert.NotContains(t, said, "the deploy was rolled back")
	assert.Equal(t, good.head, e.served().head)
	assert.Equal(t, "1", e.value("app"))
}

func TestARollbackFromAFreshHomePutsBackTagsAndBranchesOrRefuses(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	fresh := func() *env { return e.otherMachine().withoutDaemon() }
	// The chart stays the same, so the generations differ only in what they have pushed.
	objects := configMap("app", "same")
	e.ok("deploy", e.rebuilt(1, objects))
	good, second := e.served(), e.rebuilt(2, objects)
	fresh().ok("deploy", second)
	fresh().ok("deploy", second)
	bad := e.served()

	assert.Contains(t, fresh().ok("rollback", "shop", "--dry-run").stdout, "image registry.example/one:1, back to "+good.tags["1"])
	assert.Equal(t, bad, e.served())
	fresh().ok("rollback", "shop", "--yes")
	assert.Equal(t, good, e.served())
	fresh().ok("rollback", "shop", "--yes")
	assert.Equal(t, bad, e.served())

	bad.head = e.pushAsAnother()
	before := e.secret()
	assert.Contains(t, fresh().exits(2, "rollback", "shop", "--to", "1", "--yes").stderr, "which no deploy on record has pushed")
	e.deleteImage(good)
	assert.Contains(t, fresh().exits(2, "rollback", "shop", "--to", "1", "--yes").stderr, "the registry no longer has registry.example/one:1")
	assert.Equal(t, bad, e.served())
	assert.Equal(t, before, e.secret())
}

func TestARollbackPutsBackWhatZarfHadPushed(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	e.ok("deploy", e.rebuilt(1, ""))
	good, secret := e.served(), e.secret()
	secret.Data = map[string][]byte{"data": secret.Data["data"]}
	_, err := e.client.CoreV1().Secrets(e.state).Update(t.Context(), secret, metav1.UpdateOptions{})
	require.NoError(t, err)

	e.otherMachine().withoutDaemon().ok("deploy", e.rebuilt(2, ""))
	e.otherMachine().withoutDaemon().ok("rollback", "shop", "--yes")
	assert.Equal(t, good, e.served())
}

func TestARollbackTakesNoTagOrBranchFromAnotherPackage(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	staging, production := e.ns+"-stg", e.ns+"-prod"
	first := e.rebuilt(1, "")
	e.ok("deploy", first, "-n", staging)
	e.ok("deploy", first, "-n", production)
	one := e.served()
	bad, second := e.rebuilt(2, configMap("app", "2")+rejected), e.rebuilt(2, "")

	// A deploy that was reverted gives its package no claim to the new image.
	for _, namespace := range []string{staging, production} {
		e.exits(1, "deploy", bad, "-n", namespace)
		assert.Equal(t, one, e.served(), namespace)
	}
	e.ok("deploy", second, "-n", staging)
	e.ok("rollback", "shop", "-n", staging, "--yes")
	assert.Equal(t, one, e.served())

	e.ok("deploy", second, "-n", staging)
	e.ok("deploy", second, "-n", production)
	two := e.served()
	for _, flag := range []string{"--dry-run", "--yes"} {
		said := e.otherMachine().withoutDaemon().exits(2, "rollback", "shop", "-n", staging, flag).stderr
		assert.Contains(t, said, "registry.example/one:1 would go back for package shop -n "+production+" too; deploy the earlier archive")
	}
	assert.Equal(t, two, e.served())
	e.ok("deploy", first, "-n", staging)
	e.ok("rollback", "shop", "-n", production, "--yes")
	assert.Equal(t, one, e.served())
}

func TestAFailurePolicyLeavesATagThatAnotherPackageHasComeToUse(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	e.ok("deploy", e.rebuilt(1, ""))
	one, production := e.served(), e.ns+"-prod"
	held, release := e.git.delay("POST", "git-receive-pack")
	deploy := e.start("deploy", e.rebuilt(2, configMap("app", "2")+rejected), "--on-failure", "rollback").awaitClosed(held)
	e.otherMachine().withoutDaemon().ok("deploy", e.archive(built{images: []zarfpkg.Image{image("one:1", 2)}}), "-n", production)
	two := e.served()
	release()

	assert.Contains(t, deploy.exits(1).stdout, "registry.example/one:1 stays at the new version, which package shop -n "+production+" uses")
	assert.Equal(t, served{tags: two.tags, head: one.head}, e.served())
}

// migrating returns a version of a package whose component migrate runs a command before app is deployed.
// The image "one" is app's, and "tool" is both components'.
func (e *enclave) migrating(version byte, command, objects string) string {
	p := zarfpkg.Package{
		Images: []zarfpkg.Image{image("one:1", version), image("tool:1", version+100)},
		Files:  map[string][]byte{"app/manifests/objects-0.yaml": []byte(objects)},
		Definition: fmt.Sprintf(`kind: ZarfPackageConfig
metadata: {name: shop, version: "%d", architecture: %s, aggregateChecksum: $SUM}
build: {}
components:
  - {name: migrate, required: true, images: [registry.example/tool:1], actions: {onDeploy: {after: [{cmd: %q}]}}}
  - {name: app, required: true, images: [registry.example/one:1, registry.example/tool:1], manifests: [{name: objects, namespace: %s, files: [objects.yaml]}]}
`, version, runtime.GOARCH, command, e.ns),
	}
	file := filepath.Join(e.dir, fmt.Sprintf("zarf-package-shop-%d.tar.zst", tests.Add(1)))
	require.NoError(e, p.Write(file))
	return file
}

func TestARevertPutsBackTheTagsOfComponentsThatWereNotReached(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	tags := func(name string) map[string]string { return e.images()[name].Tags }
	e.ok("deploy", e.migrating(1, "true", configMap("app", "1")))
	one, tool := tags("one"), tags("tool")

	assert.Contains(t, e.exits(1, "deploy", e.migrating(2, "false", configMap("app", "2"))).stdout, "put back")
	assert.Equal(t, one, tags("one"))
	assert.Equal(t, tool, tags("tool"))

	held := e.registry.hold(true, "PUT /v2/one/manifests/1-zarf-")
	e.start("deploy", e.migrating(2, "true", configMap("app", "2"))).awaitClosed(held).kill()
	require.NotEqual(t, one, tags("one"))
	e.registry.intercept.Store(nil)
	e.ok("recover")
	assert.Equal(t, one, tags("one"))

	said := e.exits(1, "deploy", e.migrating(3, "true", configMap("app", "3")+rejected)).stdout
	assert.Contains(t, said, "registry.example/tool:1 stays at the new version, which component migrate uses")
	assert.Equal(t, one, tags("one"))
	assert.NotEqual(t, tool, tags("tool"))
}
