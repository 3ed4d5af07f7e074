package fetch

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExcessiveAliasesAreRefused(t *testing.T) {
	newHome(t)
	text := "apiVersion: &long " + strings.Repeat("x", 100_000) + "\nmany: [" + strings.Repeat("*long,", 200) + "]\n"
	files := tree{"values.yaml": text, "/index.yaml": text}

	_, err := MergeValues(t.Context(), Values{ValueFiles: []string{filepath.Join(files.write(t), "values.yaml")}})
	assert.ErrorContains(t, err, "values.yaml:2: YAML aliases")
	_, err = Chart(t.Context(), Ref{URL: serve(t, files), Name: "web"})
	assert.ErrorContains(t, err, "line 2: YAML aliases")
}
