package e2e

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnotherHomeRemovesWhatAKilledDeployMadeAndNotWhatLayAhead(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	other := runner.otherMachine()
	runner.viaProxy().killAt([]string{"PUT", "sh.helm.release.v1.two.v1", "deployed"},
		"deploy", runner.shop(config("one", "1"), config("two", "2"), config("three", "3")))
	runner.deleteHome()
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Deploying: two=Deploying"}, other.recorded(), "what Zarf would uninstall")
	other.apply(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, metadata: {name: sh.helm.release.v1.three.v1, namespace: $NS,
  labels: {owner: helm, name: three, version: "1", status: deployed}}}`)

	other.ok("recover", "shop")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Failed: two=Failed"}, other.recorded())
	other.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"secret/sh.helm.release.v1.three.v1"}, other.names("secret"))
}

func TestAnotherHomeContinuesAKilledRemoval(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	other, proxy := runner.otherMachine(), runner.viaProxy()
	runner.ok("deploy", runner.shop(config("one", "1"), config("two", "2"), config("three", "3")))
	proxy.killAt([]string{"DELETE", "configmaps/two"}, "remove", "shop", "--yes")
	runner.deleteHome()
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Removing: two=Removing"}, other.recorded(), "what Zarf would uninstall")

	assert.Contains(t, other.ok("recover", "shop").stdout, "shop is Removed")
	other.expectNothingLeft()
}

func TestReleaseThatAKilledDeployNeverCameToIsNotShared(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	other := e.otherMachine()
	other.write("chart/Chart.yaml", "{apiVersion: v2, name: three, version: 1.0.0}")
	e.viaProxy().killAt([]string{"PUT", "sh.helm.release.v1.two.v1", "deployed"}, "deploy", e.shop(config("one", "1"), config("two", "2"), config("three", "3")))
	for _, name := range []string{"one", "three"} {
		other.ok("install", name, filepath.Join(other.dir, "chart"), "-n", e.ns)
		other.ok("remove", name, "-n", e.ns, "--yes")
	}
	assert.Equal(t, []string{"one", "two"}, slices.Sorted(maps.Keys(e.releases())), "the deploy has made one, and never came to three")
	e.ok("recover")
}
