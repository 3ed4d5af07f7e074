package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests hold a dry run and a rollback's prompt to what a diff foresees.

func TestAReleaseTooLargeForItsRecordIsForeseen(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart := e.chartOf(config("web", "1"))
	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, os.WriteFile(filepath.Join(chart, "blob"), noise, 0o600))
	install := []string{"install", "web", chart, "-n", e.ns, "--create-namespace"}

	const tooLarge = "is too large for Helm's record"
	assert.Contains(t, e.ok(append(install, "--diff")...).stdout, tooLarge)
	assert.Contains(t, e.exits(1, append(install, "--dry-run")...).stderr, tooLarge)
	e.exits(1, install...)
	assert.Contains(t, e.failures()[0].Message, tooLarge)
	assert.Empty(t, e.releases())
}

func TestADryRunNamesAllThatADiffCallsDataLoss(t *testing.T) {
	e := newEnv(t).withStorage()
	scratch := claim(hook("pre-install,pre-upgrade", "before-hook-creation"))
	e.ok("deploy", e.shop(config("one", "1").with(scratch+widgetCRD)))
	next := e.shop(config("one", "2").with(scratch))

	for _, command := range [][]string{{"diff", next}, {"deploy", next, "--dry-run"}} {
		shown := e.job().ok(append(command, "--delete-data")...).stdout
		assert.Contains(t, shown, "every Widget in the cluster goes with it", command)
		assert.Contains(t, shown, "stored data; the hook's delete policy replaces it", command)
	}
	assert.Len(t, e.claims(), 1)
}

func TestARollbackWarnsOfWhatWouldFailIt(t *testing.T) {
	e := newEnv(t)
	const fixed = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: %t, data: {a: %q} }\n"
	e.ok("deploy", e.shop(config("one", "1").with(fmt.Sprintf(fixed, false, "1"))))
	e.ok("deploy", e.shop(config("one", "2").with(fmt.Sprintf(fixed, true, "2"))))
	e.edit("one", "edited")

	shown := e.job().ok("rollback", "shop", "--dry-run").stdout
	assert.Regexp(t, `ConfigMap \S+/fixed\n! +IMMUTABLE: .* so the rollback would fail`, shown)
	assert.Regexp(t, `ConfigMap \S+/one\n! +the rollback would fail: others have changed`, shown)
	e.exits(1, "rollback", "shop", "--yes")
}
