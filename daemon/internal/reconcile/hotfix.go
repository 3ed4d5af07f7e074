package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// A hotfix is a revision that another tool has deployed, and that is in no generation. Only Helm can return to it.

// refuseToPassHotfixes returns an error if a hotfix has run more recently than a target. Only the user knows which of the two is meant.
func (c chooser) refuseToPassHotfixes(target Target, good []events.Generation) error {
	var commands []string
	for _, chart := range declaredCharts(target.Components) {
		h := c.histories[chart.Release]
		since := h.Revisions
		for i, r := range h.Revisions {
			if r.Number <= chart.Revision.Number || r.Content == h.content(*chart) {
				since = h.Revisions[i+1:]
			}
		}
		// What runs is what a rollback is to undo, unless that is a failed deploy which has left a sound hotfix in place.
		runningCounts := c.failing(target) && h.Deployed && h.Condition != Troubled
		commands = append(commands, c.returnToHotfix(chart.Release, since, runningCounts, good)...)
	}
	if len(commands) == 0 {
		return nil
	}
	return fmt.Errorf("another tool has deployed to %s since generation %d, and a rollback would undo that too; return to that tool's revision with %s, or go past it with --to %[2]d",
		c.subject(), target.Number, strings.Join(commands, " and "))
}

// withHelmsChoices adds to the reason why no generation will do the hotfixes that differ from what runs.
func (c chooser) withHelmsChoices(reason error, good []events.Generation) error {
	var commands []string
	for component, chart := range declaredCharts(c.p.Components) {
		if (Target{Only: c.only}).covers(component) {
			commands = append(commands, c.returnToHotfix(chart.Release, c.histories[chart.Release].Revisions, false, good)...)
		}
	}
	if len(commands) == 0 {
		return reason
	}
	return fmt.Errorf("%w; or return to a revision that another tool made, with %s", reason, strings.Join(commands, " and "))
}

// returnToHotfix returns the command for the newest hotfix among some revisions of a release, or none.
func (c chooser) returnToHotfix(name events.Release, revisions []StoredRevision, runningCounts bool, good []events.Generation) []string {
	for _, r := range slices.Backward(revisions) {
		inGeneration := slices.ContainsFunc(good, func(g events.Generation) bool {
			_, chart := Target{Generation: g}.record().Chart(name)
			return chart != nil && chart.Revision == r.Revision
		})
		if r.ByOthers && !inGeneration && (runningCounts || r.Content != c.histories[name].newest().Content) {
			return []string{fmt.Sprintf("`helm rollback %s %d -n %s`", name.Name, r.Number, name.Namespace)}
		}
	}
	return nil
}
