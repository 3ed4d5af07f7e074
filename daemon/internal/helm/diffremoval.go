package helm

import (
	"context"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/plan"
	"github.com/decklog/decklog/events"
)

// DiffPrune says what the uninstall of a release would delete and keep after a deploy, and changes nothing.
func (c *Client) DiffPrune(ctx context.Context, t Try) (Diff, error) {
	name := t.Step.Release
	h, err := c.history(ctx, name)
	if err != nil {
		return Diff{}, err
	} else if c.isInstalledAnew(t, h) {
		return Diff{Release: diff.Release{Action: diff.Leave, Release: name, Why: installedAnew}, Basis: plan.Basis{Release: name, Action: diff.Leave}}, nil
	}
	r := c.newWork(ctx, t.unrecorded(), h).newRemoval()
	out := Diff{
		Release: diff.Release{Action: diff.Prune, Release: name},
		Basis:   plan.Basis{Release: name, Action: diff.Prune, Revision: h.revision(h.latest()), Live: map[events.Object]fields{}},
	}
	objects := r.inventory()
	findings, err := r.inspectAll(objects)
	if err != nil {
		return out, err
	}
	for _, f := range findings {
		switch {
		case f.state == absent, f.terminating:
		case (f.state == owned || f.data.stays) && c.Rendered.claims[f.Object] > 0:
			out.Objects = append(out.Objects, diff.Object{Action: diff.Keep, Object: f.Object, Why: movesToAnother})
		case f.state == owned:
			deletion := describeDeletion(f)
			out.Objects, out.Basis.Live[f.Object] = append(out.Objects, deletion.Object), deletion.overwritten
		default:
			out.Objects = append(out.Objects, diff.Object{Action: diff.Keep, Object: f.Object, Why: f.why})
		}
	}

	following, err := r.followingResources(objects)
	if err != nil {
		return out, err
	}
	inUse, err := r.crdsInUseAfter(objects, following)
	for _, used := range inUse {
		out.Warnings = append(out.Warnings, "the prune would fail: "+used.Error())
	}
	latest := h.latest()
	if err != nil || latest == nil || latest.Info.Status == release.StatusUninstalled {
		return out, err
	}
	out.Before = c.summarize(h, latest, documents(latest))
	out.Hooks, err = r.newHookRunner(h, latest, h.method(latest.Version), nil).describe(
		[]release.HookEvent{release.HookPreDelete}, []release.HookEvent{release.HookPostDelete})
	return out, err
}
