package change

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// secretData holds the data of some Secrets.
type secretData map[events.Object]object.Fields

// secretSources says what a release's Secrets have held. Each part is worked out at most once, and only if a key may have to go.
type secretSources struct {
	// applied is what the deployed revision and those after it have, and fresh what a first install of the new one's chart would make.
	applied, fresh func() secretData
	// stored has each stored revision's, oldest first.
	stored func() []secretData
}

// newSecretSources returns the sources for a render. What cannot be read or rendered holds no Secret.
func (p *Planner) newSecretSources(ctx context.Context, rendered *render.Rendered) secretSources {
	return secretSources{
		applied: sync.OnceValue(func() secretData {
			all := secretData{}
			for o, versions := range p.applied() {
				if object.IsSecret(o) {
					all[o] = dataOf(versions.Union())
				}
			}
			return all
		}),
		fresh: sync.OnceValue(func() secretData {
			if rendered.AsFirstInstall == nil {
				return nil
			}
			fresh, _ := rendered.AsFirstInstall(ctx) // it is nil after an error
			return p.secretsOf(fresh)
		}),
		stored: sync.OnceValue(func() (all []secretData) {
			whole, err := p.history.Whole(ctx)
			if err != nil {
				return nil
			}
			for _, r := range whole.Revisions {
				all = append(all, p.secretsOf(r))
			}
			return all
		}),
	}
}

// keepsKey reports whether a Secret keeps a key that the new revision lacks. Only one that a stored revision has can go. Even so, some charts
// make up a password only in the install, or only while a lookup finds no Secret, and count on Helm's leaving it there. A fresh install
// would have that key, so it stays. So does any key in doubt.
func (p *Planner) keepsKey(secret events.Object, key string) bool {
	if p.next.Is(release.StatusPendingRollback) {
		return !p.undoesKey(secret, key)
	}
	hasKey := func(secrets secretData) bool { return secrets[secret][key] != nil }
	if !hasKey(p.secrets.applied()) && !slices.ContainsFunc(p.secrets.stored(), hasKey) {
		return true
	}
	fresh, found := p.secrets.fresh()[secret]
	return !found || fresh[key] != nil
}

// undoesKey reports whether a rollback takes a key away, since the revisions that it undoes have brought it. A rollback has no chart to render.
// So a value that they merely had again, from before the target, may have been made up once, unless the target is known to have run without it.
func (p *Planner) undoesKey(secret events.Object, key string) bool {
	value := p.secrets.applied()[secret][key]
	if value == nil {
		return false
	}
	target := p.history.Numbered(p.task.Step.To.Number)
	if extra, isKnown := target.ExtraKeys[extraKeysName(secret)]; isKnown && !slices.Contains(extra, key) {
		return true
	}
	stored := p.secrets.stored() // a rollback's history is whole
	before := stored[:min(slices.Index(p.history.Revisions, target), len(stored))]
	return !slices.ContainsFunc(before, func(earlier secretData) bool { return reflect.DeepEqual(earlier[secret][key], value) })
}

// ExtraKeys returns a new revision's [history.Extras.ExtraKeys], once its targets have been written.
func ExtraKeys(targets []*object.Target) map[string][]string {
	all := map[string][]string{}
	for _, t := range targets {
		if !object.IsSecret(t.Object) || t.Seen == nil {
			continue
		}
		wanted, live := dataOf(t.Want), slices.Sorted(maps.Keys(dataOf(t.Seen)))
		all[extraKeysName(t.Object)] = slices.DeleteFunc(live, func(key string) bool { return wanted[key] != nil })
	}
	return all
}

func extraKeysName(secret events.Object) string { return secret.Namespace + "/" + secret.Name }

func (p *Planner) secretsOf(r *history.Revision) secretData {
	all := secretData{}
	for _, d := range r.Objects().Select(object.IsSecret) {
		all[object.NameIn(p.cluster, d.Unstructured, r.Namespace)] = dataOf(d.Unstructured)
	}
	return all
}

func dataOf(secret *unstructured.Unstructured) object.Fields {
	return object.Child(merge.Clean(secret).Object, "data")
}
