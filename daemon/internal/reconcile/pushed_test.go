package reconcile

import (
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestADeployRecordsWhatEachComponentHasInTheRegistry(t *testing.T) {
	old := func(name string) events.Image { return events.Image{Name: name, Digest: "old"} }
	shared := events.Image{Name: "shared:1", Digest: "new"}
	for name, c := range map[string]struct {
		connectivity, base string
		web, db            []events.Image
	}{
		"air-gapped":   {events.AirGapped, "", []events.Image{shared}, []events.Image{old("db:1"), shared}},
		"differential": {events.AirGapped, "1", []events.Image{shared, old("web:1")}, []events.Image{old("db:1"), shared}},
		"connected":    {events.Connected, "", nil, []events.Image{old("db:1"), old("shared:1")}},
	} {
		t.Run(name, func(t *testing.T) {
			p, pkg := &projector.Package{}, &spec.Package{Built: &spec.Built{Base: c.base}, Definition: events.Definition{Connectivity: c.connectivity}}
			for _, component := range []string{"web", "db"} {
				text := events.ComponentDefinition{Name: component, Spec: []byte("{}")}
				pkg.Definition.Components = append(pkg.Definition.Components, text)
				text.Pushed.Images = []events.Image{old(component + ":1"), old("shared:1")}
				p.Definition.Components = append(p.Definition.Components, text)
			}
			pkg.Components = []spec.Component{
				{Name: "web", Selected: true, Images: []spec.Image{{Name: shared.Name, Root: ocispec.Descriptor{Digest: digest.Digest(shared.Digest)}}}},
				{Name: "db"},
			}
			plan, err := Deploy(p, pkg, events.Policy{})
			require.NoError(t, err)
			assert.Equal(t, c.web, plan.Definition.Definition.Pushed("web").Images)
			assert.Equal(t, c.db, plan.Definition.Definition.Pushed("db").Images)
		})
	}
}
