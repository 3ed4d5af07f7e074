package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// values are those of a new revision.
type values struct {
	// merged has the values that are given over those that are inherited from another tool.
	merged    spec.Values
	inherited history.InheritedValues
	// forgotten names the values that another tool gave, and that are not inherited because they never worked.
	forgotten string
}

// inherit works out the values of a new revision. It notes in deps if that took a look at the cluster.
func inherit(req Request, key events.Key, deps *dependencies) values {
	h, given, opts := req.History, req.Chart.Values, req.Chart.Options
	if !h.Installation().Upgrades() || opts.ResetValues {
		return values{merged: given}
	}
	inherited := h.InheritedBy(h.Current(), key, opts.LabelObjects).Beneath(given)
	switch {
	case len(inherited.Values) == 0:
		return values{merged: given}
	case len(given) > 0 && !hasWorked(req, deps): // its values may be why it failed
		return values{merged: given, forgotten: keysOf(inherited.Values)}
	case len(given) == 0 && !opts.CompleteValues:
		return values{merged: given, inherited: inherited} // all of the last revision's are then reused
	}
	return values{merged: scope.Merge(inherited.Values, given), inherited: inherited}
}

func keysOf(values spec.Values) string { return strings.Join(slices.Sorted(maps.Keys(values)), ", ") }

// hasWorked reports whether a revision of the release has been deployed, or the newest has only outlasted a wait and is ready by now.
func hasWorked(req Request, deps *dependencies) bool {
	if req.History.Deployed() != nil {
		return true
	}
	if slices.ContainsFunc(req.History.Latest().Hooks, func(hook *release.Hook) bool { return hook.LastRun.Phase == release.HookPhaseFailed }) {
		return false
	}
	deps.wasReady = new(req.IsReady())
	return *deps.wasReady
}

// warnings say where the revision's values are other than its user may think.
func (v values) warnings(req Request, next *history.Revision) []string {
	name, opts := req.Chart.Release, req.Chart.Options
	dropsAll := next.Is(release.StatusPendingUpgrade) && len(next.Config) == 0 && len(req.History.Current().Config) > 0
	switch {
	case v.forgotten != "":
		return []string{fmt.Sprintf("release %s has never worked, and does not keep the values that another tool gave it (%s)", name, v.forgotten)}
	case len(v.inherited.Values) > 0:
		return []string{fmt.Sprintf("release %s keeps the values that another tool gave it (%s); --reset-values forgets them", name, keysOf(v.inherited.Values))}
	case dropsAll && opts.CompleteValues && !opts.ResetValues:
		return []string{fmt.Sprintf("release %s is given no values, and so goes back to its chart's defaults; Zarf would keep the last ones", name)}
	}
	return nil
}

// checkForgotten refuses a revision that goes without the values of a release that has never worked, and also without some of its storage.
func (v values) checkForgotten(h *history.History, next *history.Revision) error {
	if v.forgotten == "" {
		return nil
	}
	lost := data.StorageLost(h.Latest().WithHooks().Documents(), next.WithHooks().Documents())
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("release %s has never worked, so it would not keep the values that another tool gave it (%s), and would no longer have %s; "+
		"give the values that it needs, or pass --reset-values", h.Name, v.forgotten, strings.Join(lost, ", "))
}
