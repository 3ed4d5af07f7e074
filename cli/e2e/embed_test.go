package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

const embedExample = "../../docs/examples/embed"

func TestEmbedExampleDoesNotImportTheCLI(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", embedExample).CombinedOutput()
	dependencies := string(out)
	require.NoError(t, err, dependencies)
	assert.Contains(t, dependencies, "github.com/decklog/decklog/daemon/load\n")
	assert.NotContains(t, dependencies, "github.com/decklog/decklog/cli")
}

// This test is not parallel, because other tests use the default state namespace too.
func TestEmbedExampleDeploysAPackage(t *testing.T) {
	program := filepath.Join(t.TempDir(), "embed")
	require.NoError(t, build(program, embedExample))
	e := envOn(t, plain)
	e.state = operation.DefaultStateNamespace

	assert.Contains(t, e.spawn(program, "absent").exits(1).stderr, "absent: no such file")

	assert.Equal(t, "deployed shop\n", e.spawn(program, e.shop(config("one", "1"))).exits(0).stdout)
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	e.expect(events.PhaseReady, events.ReasonDeployed)

	failing := component{name: "two", onDeploy: "{before: [{cmd: 'exit 7'}]}"}
	assert.Contains(t, e.spawn(program, e.shop(config("one", "1"), failing)).exits(1).stderr, "exit 7")
	assert.Equal(t, events.PhaseFailed, e.status().Phase)

	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}
