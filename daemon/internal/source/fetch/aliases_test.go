package fetch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExcessiveAliasesAreRefused(t *testing.T) {
	newHome(t)
	text := "apiVersion: &long " + strings.Repeat("x", 100_000) + "\nmany: [" + strings.Repeat("*long,", 200) + "]\n"
	files := tree{"/index.yaml": text}

	_, err := chartOf(t.Context(), Client{}, Ref{URL: serve(t, files), Name: "web"})
	assert.ErrorContains(t, err, "line 2: YAML aliases")
}
