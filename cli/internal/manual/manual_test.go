package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../docs/reference/commands.md")
	require.NoError(t, err)
	assert.Equal(t, reference(newRoot("")), string(committed), "docs/reference/commands.md is out of date; run `make docs`")
}

func TestFurtherReadingIsForCommandsThatExist(t *testing.T) {
	text := reference(newRoot(""))
	for path := range furtherReading {
		assert.Equal(t, 1, strings.Count(text, "\n### "+path+"\n"), path)
	}
}

func TestMarkdownSetsCodeApart(t *testing.T) {
	for text, want := range map[string]string{
		`as "helm upgrade --install" does`:  "as `helm upgrade --install` does",
		"needs --yes, or (-y).":             "needs `--yes`, or (`-y`).",
		"the --kube-* flags and HELM_KUBE*": "the `--kube-*` flags and `HELM_KUBE*`",
		"in $TMPDIR or ~/.gnupg.":           "in `$TMPDIR` or `~/.gnupg`.",
		"as key.path=value; '*,-db' is all": "as `key.path=value`; `'*,-db'` is all",
		"a comma-separated list - no more":  "a comma-separated list - no more",
	} {
		assert.Equal(t, want, markdown(text))
	}
}

func TestShareHasManPagesAndCompletions(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, writeShare(newRoot("v1.2.3"), dir))
	for file, want := range map[string]string{
		"man/man1/decklog.1":                     "--kubeconfig FILE",
		"man/man1/decklog-install.1":             ".SS Common flags",
		"man/man1/decklog-ledger-verify.1":       `"decklog v1.2.3"`,
		"bash-completion/completions/decklog":    "__start_decklog",
		"zsh/site-functions/_decklog":            "#compdef decklog",
		"fish/vendor_completions.d/decklog.fish": "complete -c decklog",
	} {
		content, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		assert.Contains(t, string(content), want, file)
	}
}
