package helm

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/events"
)

// Rollback returns a release to the revision that the step names.
func (c *Client) Rollback(ctx context.Context, t Try) (events.StepFinished, error) {
	to, found := t.Task.Step.To, t.Snapshot.Found
	if found.Latest == to && found.Deployed == to {
		if a, err := c.begin(ctx, t); err == nil && a.history.Holds(to) {
			f := t.skipped(fmt.Sprintf("already at revision %d", to.Number))
			f.Connect = a.history.Numbered(to.Number).Objects().ConnectStrings(c.redactor)
			f.Images = c.reporter(compare.Masker{}, t.Task.Sensitive).Images(a.history.Numbered(to.Number))
			return f, nil
		}
	}
	return c.revise(ctx, t, Source{}, func(_ context.Context, a *attempt) (*render.Rendered, change.CRDs, error) {
		rendered, err := c.renderer.Rollback(a.history, to, t.Task.Options)
		return rendered, change.CRDs{}, err
	})
}
