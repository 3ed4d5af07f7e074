package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlySelectedComponentsCountAsMirrored(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - {name: a, images: [a]}\n  - {name: b, repos: [b]}\n  - {name: c, imageArchives: [{path: c}]}\n"}
	assert.False(t, f.load(t, Options{}).Mirrored)

	for _, flag := range []string{"a", "b", "c", "*"} {
		assert.True(t, f.load(t, Options{Components: []string{flag}}).Mirrored)
	}
}

func TestIgnoredSettingsGetAWarning(t *testing.T) {
	for _, tc := range []struct {
		files  files
		flavor string
		want   string
	}{
		{files: files{"zarf.yaml": oneChart}, flavor: "mint", want: `no component has the flavor "mint"`},
		{files: files{"zarf.yaml": oneChart, "zarf-config.toml": ""}, want: "zarf-config.toml: as in Zarf, this file counts only in the working directory"},
	} {
		_, warnings, err := loadWithWarnings(t.Context(), tc.files.write(t), Options{Flavor: tc.flavor})
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], tc.want)
	}
}
