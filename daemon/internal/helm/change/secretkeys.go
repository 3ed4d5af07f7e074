package change

import (
	"context"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// keepsKey reports whether a Secret keeps a key that the new revision lacks. Some charts make up a password only in the install, or only
// while a lookup finds no Secret, and count on Helm's leaving it there. A fresh install would have that key, so it must not go. In doubt, it stays.
func (p *Planner) keepsKey(secret events.Object, key string) bool {
	if p.next.Is(release.StatusPendingRollback) {
		return !p.undoesKey(secret, key)
	}
	fresh, found := p.freshSecrets()[secret]
	return !found || fresh[key] != nil
}

// findFreshSecrets returns the data of each Secret that a first install of a render's chart would make. It has none if that fails.
func (p *Planner) findFreshSecrets(ctx context.Context, rendered *render.Rendered) map[events.Object]object.Fields {
	if rendered.AsFirstInstall == nil {
		return nil
	}
	fresh, err := rendered.AsFirstInstall(ctx)
	if err != nil {
		return nil
	}
	return p.secretsOf(fresh)
}

// undoesKey reports whether a rollback takes a key away, since the revisions that it undoes have brought it. A rollback has no
// chart to render, so a key that the revision before it merely had again, from one before the target, may be one that was made up once.
func (p *Planner) undoesKey(secret events.Object, key string) bool {
	applied := p.Applied(secret)
	if applied == nil {
		return false
	}
	value := dataOf(applied)[key]
	return value != nil && !slices.ContainsFunc(p.history.Revisions, func(r *history.Revision) bool {
		return r.Version < p.task.Step.To.Number && reflect.DeepEqual(p.secretsOf(r)[secret][key], value)
	})
}

func (p *Planner) secretsOf(r *history.Revision) map[events.Object]object.Fields {
	all := map[events.Object]object.Fields{}
	for _, d := range r.Objects().Select(object.IsSecret) {
		all[object.NameIn(p.cluster, d.Unstructured, r.Namespace)] = dataOf(d.Unstructured)
	}
	return all
}

func dataOf(secret *unstructured.Unstructured) object.Fields {
	return object.Child(merge.Clean(secret).Object, "data")
}
