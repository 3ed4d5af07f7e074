package helm

import (
	"cmp"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// describe lists the hooks that would run for each of some sets of events.
func (r hookRunner) describe(rounds ...[]release.HookEvent) (described []diff.Hook, err error) {
	for _, due := range rounds {
		for _, hook := range r.dueHooks(r.release, due) {
			if r.completed[hook] != nil && runsToCompletion(hook.Kind) {
				continue
			}
			documents, _ := parse(hook.Manifest)
			for _, doc := range documents {
				h := diff.Hook{Event: firstDue(hook, due).String(), Object: r.object(doc.Unstructured, r.release.Namespace)}
				h.Warnings, err = r.lossByReplacing(hook, h.Object)
				if err != nil {
					return nil, err
				}
				h.Object.Name = cmp.Or(h.Object.Name, doc.GetGenerateName()+"*")
				described = append(described, h)
			}
		}
	}
	return described, nil
}

// lossByReplacing says what would be lost if a hook took the place of the object that has its name.
// That is nothing, unless the user has allowed stored data to be deleted.
func (r hookRunner) lossByReplacing(hook *release.Hook, o events.Object) ([]string, error) {
	if o.Name == "" || !r.dataConsent() {
		return nil, nil
	}
	live, err := r.fetch(&health.Subject{Object: o})
	if live == nil {
		return nil, err
	}
	if resolution, refusal := r.conflictWith(hook, live).resolve(); refusal != nil || resolution != replace {
		return nil, nil //nolint:nilerr // the object stays
	}
	verdicts, err := r.weighData(live)
	if err != nil || !verdicts[0].loses() {
		return nil, err
	}
	return []string{dataLossWarning + verdicts[0].holds + "; the hook's delete policy replaces it"}, nil
}
