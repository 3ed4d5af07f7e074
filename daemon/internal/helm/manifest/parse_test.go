package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestSplitCutsWhereHelmDoes(t *testing.T) {
	parts := []string{"---", "\n---", "-", "\n", "\r\n", " ", "\t", "\f", "\u00a0", "a: b", "# c"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var manifest string
		for range random.IntN(12) {
			manifest += parts[random.IntN(len(parts))]
		}
		var want []string
		byKey := releaseutil.SplitManifests(manifest)
		for i := range len(byKey) {
			if text := byKey[fmt.Sprint("manifest-", i)]; text != "" {
				want = append(want, text)
			}
		}
		require.Equal(t, want, Split(manifest), "%q", manifest)
	}
}

func TestParse(t *testing.T) {
	const config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	for name, c := range map[string]struct{ text, objects, err string }{
		"comments alone":         {text: "---\n# nothing\n---\n"},
		"two documents":          {text: config + "\n---\n" + config, objects: "a a"},
		"a list":                 {text: "{apiVersion: v1, kind: List, items: [" + config + "]}", objects: "a"},
		"a generated name":       {text: "{apiVersion: v1, kind: Pod, metadata: {generateName: run-}}", objects: "run-"},
		"no name":                {text: "{apiVersion: v1, kind: Pod}", err: "file.yaml: a Pod lacks metadata.name"},
		"no kind, beside one":    {text: config + "\n---\n# Source: t.yaml\na: b", objects: "a", err: "t.yaml: an object lacks apiVersion or kind"},
		"a label that's no text": {text: "{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {v: 1}}}", objects: "p", err: "labels.v must be a string"},
	} {
		m := Parse("file.yaml", c.text)
		var names []string
		for _, d := range m.Documents() {
			names = append(names, d.GetName()+d.GetGenerateName())
		}
		assert.Equal(t, c.objects, strings.Join(names, " "), name)
		if c.err == "" {
			assert.NoError(t, m.Err, name)
		} else {
			assert.ErrorContains(t, m.Err, c.err, name)
		}
	}
}

func TestParserParsesATextOnceAndHandsOutCopies(t *testing.T) {
	const text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	var parser Parser
	first := parser.Parse("f", text)
	first.Documents()[0].SetName("changed")

	again := parser.Parse("f", strings.Clone(text))
	assert.Same(t, &first.entries[0], &again.entries[0])
	assert.Equal(t, "a", again.Documents()[0].GetName())
}
