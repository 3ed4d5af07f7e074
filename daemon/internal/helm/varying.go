package helm

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// laterBy is how far the clock is ahead in a second render, so that the day, the hour, the minute and the second all differ.
const laterBy = 25*time.Hour + time.Minute + time.Second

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
	var other *render.Rendered
	var second []object.Document
	var err error
	// A chart may fail, or have other objects, at the later time: for a certificate that expires by then, say.
	for _, req.ClockAhead = range []time.Duration{laterBy, 0} {
		if other, err = f.client.renderAhead(ctx, new(req), pending, nil); other == nil {
			continue
		}
		if second = other.Revision.WithHooks().Documents(); len(second) == len(first) {
			break
		}
	}
	if other == nil || len(second) != len(first) {
		pinned.varies = true
		return pinned, err
	}
	pinned.varies = !history.SameValues(other.Revision.Config, next.Config)
	pinned.fields = map[events.Object][]compare.Difference{}
	masker := compare.Masker{Redactor: f.client.redactor}
	for i, d := range first {
		pinned.objects[i].Varying = pins.Varying(d.Unstructured, second[i].Unstructured)
		pinned.fields[object.NameIn(f.client.reader(), d.Unstructured, next.Namespace)] = masker.Unknowns(d.Unstructured, second[i].Unstructured)
		pinned.varies = pinned.varies || len(pinned.objects[i].Varying) > 0
	}
	return pinned, nil
}

func (p pinnedRender) hasUnknowns() bool {
	return slices.ContainsFunc(p.objects, func(r pins.Rendered) bool { return len(r.Varying) > 0 })
}

// created lists the objects that a change creates, but for those that have another name at each render.
func (p pinnedRender) created(c *change.Change) []events.Object {
	renamed := slices.DeleteFunc(slices.Clone(p.objects), func(r pins.Rendered) bool { return !r.NameVaries() })
	created := []events.Object{}
	for _, w := range slices.Concat(c.CRDs, c.Writes, c.Unserved) {
		isWritten := func(r pins.Rendered) bool { return r.GetKind() == w.Kind && r.GetName() == w.Name }
		if w.Action == change.Create && !slices.ContainsFunc(renamed, isWritten) {
			created = append(created, w.Object)
		}
	}
	return created
}
