package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnotherHomeRemovesWhatAKilledDeployMadeAndNotWhatItOnlyListed(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	other := runner.otherMachine()
	runner.viaProxy().killAt([]string{"PUT", "sh.helm.release.v1.two.v1", "deployed"},
		"deploy", runner.shop(config("one", "1"), config("two", "2"), config("three", "3")))
	runner.deleteHome()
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

	other.ok("recover", "shop")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Failed: two=Failed"}, other.recorded())
	other.ok("remove", "shop", "--yes")
	other.expectNothingLeft()
}
