package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakePrograms makes every program run a shell script, and returns their folder.
func fakePrograms(t *testing.T, script string) string {
	bin := t.TempDir()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	t.Setenv(binVariable, bin)
	return bin
}

func TestFailedStartQuotesTheLogAndLeavesNothing(t *testing.T) {
	fakePrograms(t, "echo no such flag >&2; exit 2")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	_, err := Start(t.Context())
	require.EqualError(t, err, "start the sandbox: etcd ended: exit status 2; its log ends:\nno such flag")
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestStartTriesAgainWhenAPortIsTaken(t *testing.T) {
	bin := fakePrograms(t, `echo try >> "$0.tries"; echo "bind: address already in use"; exit 1`)

	_, err := Start(t.Context())
	require.ErrorIs(t, err, errPortTaken)
	tries, err := os.ReadFile(filepath.Join(bin, "etcd.tries"))
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("try\n", startTries), string(tries))
}

func TestStartEndsWithItsContext(t *testing.T) {
	fakePrograms(t, "exec /bin/sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := Start(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "etcd is not ready")
}

func TestFindPrograms(t *testing.T) {
	root := t.TempDir()
	tools := filepath.Join(root, ".tools")
	for _, dir := range []string{"cli/e2e", ".tools/control-plane-conda/bin", ".tools/control-plane-source/bin"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	t.Chdir(filepath.Join(root, "cli", "e2e"))
	t.Setenv(binVariable, "")

	_, err := findPrograms()
	require.ErrorContains(t, err, "make control-plane", "no install is complete")

	require.NoError(t, os.WriteFile(filepath.Join(tools, "control-plane-source", ".complete"), nil, 0o600))
	bin, err := findPrograms()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(tools, "control-plane-source", "bin"), bin)

	t.Setenv(binVariable, root)
	_, err = findPrograms()
	assert.ErrorContains(t, err, "$"+binVariable, "a named folder is never passed over")
}
