package view_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestAnImageThatMayMatchIsNotLeftOut(t *testing.T) {
	release := func(name string) events.Release { return events.Release{Namespace: "ns", Name: name} }
	summary := view.NewSummary(&projector.Summary{Key: events.Key{Cluster: "east", Package: "shop"}, Running: []projector.Running{
		{Release: release("web"), Revision: 2, HelmStatus: "deployed", Images: []string{"docker.io/nginx:1.27", "envoy:1"}},
		{Release: release("cache"), Revision: 1, HelmStatus: "deployed", Images: []string{"redis:7"}},
		{Release: release("masked"), Revision: 1, HelmStatus: "deployed", Images: []string{events.Mask}},
		{Release: release("old"), Unknown: true},
	}})
	glob, err := query.NewImageGlob("nginx:1.2*")
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, view.PrintRunningImages(&out, summary.RunningImages(glob)))
	assert.Regexp(t, `shop +east +ns/web +2 +deployed +docker.io/nginx:1.27\nshop +east +ns/masked .*\(not on record\)\nshop +east +ns/old +earlier .*\(not on record\)\n\n`, out.String())
}
