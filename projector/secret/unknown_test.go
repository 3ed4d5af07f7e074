package secret_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// newerRecord has a field that starts with x at each depth.
const newerRecord = `{"name": "shop", "cliVersion": "v9.0.0", "generation": 2, "xPackage": {"size": 12345678901234567890123},
  "data": {"xDefinition": 1, "components": [{"name": "a", "charts": [{"xText": 1}]}, {"name": "b"}]},
  "connectStrings": {"web": {"url": "/", "xAllConnect": 1}},
  "deployedComponents": [
    {"name": "a", "status": "Succeeded", "observedGeneration": 1, "xA": null, "installedCharts": [
      {"namespace": "ns", "chartName": "a", "status": "Succeeded", "xChartA": [1], "connectStrings": {"web": {"url": "/", "xConnect": 1}}}]},
    {"name": "b", "status": "Succeeded", "observedGeneration": 2, "xB": 1, "installedCharts": [
      {"namespace": "ns", "chartName": "b", "status": "Succeeded", "xChartB": 1}]}]}`

func unknownFields(s *corev1.Secret) (names []string) {
	for _, match := range regexp.MustCompile(`"x(\w+)"`).FindAllSubmatch(s.Data["data"], -1) {
		names = append(names, string(match[1]))
	}
	return names
}

func TestUnknownFieldsStayUntilTheirPartIsDeployedAgain(t *testing.T) {
	deploy := func(p *projector.Package, components ...string) {
		p.Generation, p.Definition = 3, ready("a", "b").Definition
		for _, name := range components {
			p.Component(name).Generation = 3
		}
	}
	// A chart's connect strings are in the record twice.
	const ofPackage, ofA, ofB = " Package Definition Text", " A ChartA Connect Connect", " B ChartB"
	for name, c := range map[string]struct {
		change func(*projector.Package)
		want   string
	}{
		"no change":        {func(*projector.Package) {}, ofPackage + ofA + ofB + " AllConnect"},
		"a is removed":     {func(p *projector.Package) { p.Components = p.Components[1:] }, ofPackage + ofB},
		"a deploy starts":  {func(p *projector.Package) { deploy(p) }, ofA + ofB},
		"a deploy of b":    {func(p *projector.Package) { deploy(p, "b") }, ofA},
		"a deploy of both": {func(p *projector.Package) { deploy(p, "a", "b") }, ""},
		"a deploy that has dropped b's chart": {func(p *projector.Package) {
			deploy(p, "a", "b")
			p.Component("b").Charts[0].Dropped = true
		}, "ChartB"},
	} {
		theirs := holding("shop", newerRecord)
		p := &decode(t, theirs).Package
		p.Ledger = "mine"
		c.change(p)
		ours, _, err := secret.EncodeOver(p, theirs)
		require.NoError(t, err)
		assert.ElementsMatch(t, strings.Fields(c.want), unknownFields(ours), name)
		assert.Equal(t, decode(t, encode(t, p)).Package, decode(t, ours).Package, "%s: it says the same to decklog", name)

		again, _, err := secret.EncodeOver(p, ours)
		require.NoError(t, err)
		assert.Equal(t, ours, again, "%s: the next write changes nothing", name)
	}
}

func TestUnknownFieldsKeepTheirValuesIfTheyFit(t *testing.T) {
	theirs := holding("shop", newerRecord)
	p := &decode(t, theirs).Package
	ours, _, err := secret.EncodeOver(p, theirs)
	require.NoError(t, err)
	assert.Contains(t, string(ours.Data["data"]), `"xPackage":{"size":12345678901234567890123}`)

	for _, record := range []string{newerRecord[:100], strings.Replace(newerRecord, "null", `"`+strings.Repeat("a", corev1.MaxSecretSize)+`"`, 1)} {
		ours, _, err = secret.EncodeOver(p, holding("shop", record))
		require.NoError(t, err)
		assert.Equal(t, encode(t, p), ours)
	}
}
