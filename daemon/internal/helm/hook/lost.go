package hook

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// Lost is an object that a hook of an install or an upgrade made to last, such as an account, and that has gone.
type Lost struct {
	hook     *release.Hook
	document object.Document
}

// FindLost looks for the lasting objects of those of an upgrade's hooks that an earlier revision has run.
func (p *Plan) FindLost(ctx context.Context, finder object.Finder) (lost []Lost, _ error) {
	if !p.revision.Is(release.StatusPendingUpgrade) {
		return nil, nil
	}
	for _, hook := range p.round(release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade).Hooks {
		if RunsToCompletion(hook.Kind) || policiesOf(hook).allow(release.HookSucceeded) {
			continue
		}
		for _, d := range p.revision.ObjectsOf(hook).Documents() {
			// A custom resource may be a run too, such as a workflow that is deleted once it has ended.
			o := p.nameOf(d.Unstructured)
			if !p.started()[o] || RunsToCompletion(o.Kind) || object.IsCustom(o) {
				continue
			}
			switch live, err := finder.Find(ctx, o); {
			case apierrors.IsForbidden(err): // Helm would not have looked
			case err != nil:
				return nil, err
			case live.Seen == nil:
				lost = append(lost, Lost{hook, d})
			}
		}
	}
	return lost, nil
}

// RestoreLost makes the lost objects again whose hooks are not due, as they run only in an install.
func (r *Runner) RestoreLost(ctx context.Context) error {
	p := r.plan
	lost, err := p.FindLost(ctx, r.objects)
	if err != nil {
		return err
	}
	for _, l := range lost {
		if p.Before.includes(l.hook) || p.After.includes(l.hook) {
			continue
		}
		h, err := p.earlier.Whole(ctx)
		if err != nil {
			return err
		}
		targets, err := r.resolve(p.asLastMade(h, l.document))
		if err == nil {
			err = r.write(ctx, targets)
		}
		if err != nil {
			return fmt.Errorf("hook %s: %w", l.hook.Path, err)
		}
		r.host.Notice(fmt.Sprintf("release %s: the install hook %s had gone, and is made again", p.earlier.Name, targets[0].Object))
	}
	return nil
}

// asLastMade returns a hook's object as the revision that made it had it, with any password that it
// generated. If that revision is no longer on record, it returns the object as it is rendered now.
func (p *Plan) asLastMade(h *history.History, rendered object.Document) object.Document {
	name := p.nameOf(rendered.Unstructured)
	for _, earlier := range slices.Backward(h.Revisions) {
		for _, hook := range earlier.Hooks {
			if hook.LastRun.StartedAt.IsZero() {
				continue
			}
			for _, d := range earlier.ObjectsOf(hook).Documents() {
				if p.nameOf(d.Unstructured) == name {
					return d
				}
			}
		}
	}
	return rendered
}
