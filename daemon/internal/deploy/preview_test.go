package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestPreviewListsWhatThePackageHasDropped(t *testing.T) {
	kept, dropped := events.Release{Namespace: "ns", Name: "kept"}, events.Release{Namespace: "ns", Name: "dropped"}
	p := &projector.Package{Record: events.Record{Components: []events.Component{
		{Name: "old", Charts: []events.Chart{{Release: kept}, {Release: dropped}}}, {Name: "commands"},
	}}}
	pkg := &spec.Package{Components: []spec.Component{{Name: "new", Charts: []spec.Chart{{Release: kept}}}}}
	const why = "dropped from the package"
	assert.Equal(t, []DryRunEntry{{Action: "prune", Component: "old", Release: dropped, Why: why}, {Action: "prune", Component: "commands", Why: why}},
		droppedFrom(p, pkg, true))
	assert.Equal(t, "leave", droppedFrom(p, pkg, false)[0].Action)
}
