package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/tree"
)

func TestVersion(t *testing.T) {
	linked := version
	t.Cleanup(func() { version = linked })
	version = "v1.2.3"
	home := filepath.Join(t.TempDir(), "home")
	run := func(args ...string) (string, error) {
		var out strings.Builder
		cmd := tree.New(app.New(buildVersion(), &out, &out))
		cmd.SetOut(&out)
		cmd.SetArgs(append([]string{"--home", home}, args...))
		err := cmd.Execute()
		return out.String(), err
	}

	for _, arg := range []string{"version", "--version"} {
		out, err := run(arg)
		require.NoError(t, err)
		assert.Equal(t, "decklog version v1.2.3\n", out, arg)
	}
	out, err := run("version", "-o", "json")
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": "v1.2.3"}`, out)
	_, err = run("version", "-o", "csv")
	require.ErrorContains(t, err, `version has no output format "csv"`)
	assert.NoDirExists(t, home)
}
