package helm

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// pinnedRender is a render as a saved plan holds a deploy to it.
type pinnedRender struct {
	objects []pins.Rendered
	// fields holds those of each object that only the deploy will tell.
	fields map[events.Object][]compare.Difference
	// varies is set if anything at all is different in a second render.
	varies bool
}

// findVarying renders a chart again in another scope, if one is given, to find what depends on an action's output, on chance or on the time.
func (f *Forecast) findVarying(ctx context.Context, req render.Request, next *history.Revision, again *scope.Scope, pending Pending) (pinned pinnedRender, _ error) {
	first := next.WithHooks().Documents()
	for _, d := range first {
		pinned.objects = append(pinned.objects, pins.Rendered{Unstructured: d.Unstructured})
	}
	if again == nil {
		return pinned, nil
	}
	req.Scope = again
	other, err := f.client.renderAhead(ctx, &req, pending, nil)
	var second []object.Document
	if other != nil {
		second = other.Revision.WithHooks().Documents()
	}
	if other == nil || len(second) != len(first) {
		pinned.varies = true
		return pinned, err
	}
	pinned.varies = !history.SameValues(other.Revision.Config, next.Config)
	pinned.fields = map[events.Object][]compare.Difference{}
	for i, d := range first {
		pinned.objects[i].Varying = pins.Varying(d.Unstructured, second[i].Unstructured)
		pinned.fields[object.NameIn(f.client.reader(), d.Unstructured, next.Namespace)] = compare.Objects(d.Unstructured, second[i].Unstructured)
		pinned.varies = pinned.varies || len(pinned.objects[i].Varying) > 0
	}
	return pinned, nil
}
