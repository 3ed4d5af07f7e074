package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
)

func TestTheLastLineOfABlockScalarThatEndsATemplate(t *testing.T) {
	const next = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: next}}"
	renderer, _ := newRenderer(t)
	for scalar, want := range map[string]struct{ inPackage, asInHelm string }{
		"|\n    x":                      {"x", "x\n"},
		"|\n    x\n":                    {"x\n", "x\n"},
		"|\r\n    x\r\n":                {"x\n", "x\n"},
		"|\n    x\n{{- /* end */ -}}\n": {"x", "x\n"},
		"|-\n    x":                     {"x", "x"},
		"|+\n    x":                     {"x", "x\n"},
		"|2 # a | b\n     x":            {" x", " x\n"},
		">\n    x\n    y":               {"x y", "x y\n"},
		"|\n    b: |\n      x":          {"b: |\n  x", "b: |\n  x\n"},
		"|\n    x  ":                    {"x  ", "x\n"},
		"|\n    x  \n":                  {"x  \n", "x\n"},
		"|\n    x  \n" + next:           {"x  \n", "x\n"},
		"|\n    x\n" + next:             {"x\n", "x\n"},
		"|\n    x\n# the end":           {"x\n", "x\n"},
		"|\n    x\n  b: plain":          {"x\n", "x\n"},
		"|\n    ###ZARF_VAR_USED###":    {"one", "###ZARF_VAR_USED###\n"},
	} {
		for _, annotations := range []string{"{}", "{helm.sh/hook: test}"} {
			for opts, want := range map[*spec.ChartOptions]string{new(spec.ZarfOptions()): want.inPackage, {}: want.asInHelm} {
				req := requestFor("")
				req.Chart.Options = *opts
				req.Chart.Files[1].Data = []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, annotations: " + annotations + "}\ndata:\n  a: " + scalar)
				rendered, err := renderer.Render(t.Context(), req, nil)
				require.NoError(t, err, "%q", scalar)
				assert.Equal(t, want, object.Child(rendered.Revision.WithHooks().Mentioning(`"data"`)[0].Object, "data")["a"], "%q", scalar)
			}
		}
	}
}

func TestKindsComeInHelm4sOrderAndHelm3sIsNoChange(t *testing.T) {
	want := []string{"Deployment", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "Certificate", "Widget"}
	var template strings.Builder
	for i := range want {
		template.WriteString("---\n{apiVersion: v1, kind: " + want[len(want)-1-i] + ", metadata: {name: a}}\n")
	}
	renderer, _ := newRenderer(t)
	req := requestFor("")
	req.Chart.Options = spec.ChartOptions{}
	req.Chart.Files[1].Data = []byte(template.String())
	rendered, err := renderer.Render(t.Context(), req, nil)
	require.NoError(t, err)
	var got []string
	for _, d := range rendered.Revision.Objects().Documents() {
		got = append(got, d.GetKind())
	}
	assert.Equal(t, want, got)

	_, objects, err := releaseutil.SortManifests(map[string]string{"web/templates/a.yaml": template.String()}, nil, releaseutil.InstallOrder)
	require.NoError(t, err)
	byHelm3 := rendered.Revision.Clone()
	byHelm3.Manifest = ""
	for _, o := range objects {
		byHelm3.Manifest += withSource(o.Name, o.Content+"\n")
	}
	require.NotEqual(t, rendered.Revision.Manifest, byHelm3.Manifest)
	assert.True(t, history.SameContent(byHelm3, rendered.Revision))
	byHelm3.Manifest = strings.Replace(byHelm3.Manifest, "name: a", "name: b", 1)
	assert.False(t, history.SameContent(byHelm3, rendered.Revision))
}
