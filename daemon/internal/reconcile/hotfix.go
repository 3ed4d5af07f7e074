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
	allRun := true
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
		if hotfix := c.newestHotfix(chart.Release, since, runningCounts, good); hotfix != nil {
			commands = append(commands, returnTo(chart.Release, hotfix))
			allRun = allRun && hotfix.Content == h.newest().Content
		}
	}
	if len(commands) == 0 {
		return nil
	}
	toKeep := "return to that tool's revision with " + strings.Join(commands, " and ")
	if allRun {
		toKeep = "keep what it deployed by deploying the same with decklog"
	}
	return fmt.Errorf("another tool has deployed to %s since generation %d, and a rollback would undo that too; %s, or go past it with --to %[2]d",
		c.subject(), target.Number, toKeep)
}

// withHelmsChoices adds to the reason why no generation will do the hotfixes that differ from what runs.
func (c chooser) withHelmsChoices(reason error, good []events.Generation) error {
	var commands []string
	for component, chart := range declaredCharts(c.p.Components) {
		hotfix := c.newestHotfix(chart.Release, c.histories[chart.Release].Revisions, false, good)
		if hotfix != nil && (Target{Only: c.only}).covers(component) {
			commands = append(commands, returnTo(chart.Release, hotfix))
		}
	}
	if len(commands) == 0 {
		return reason
	}
	return fmt.Errorf("%w; or return to a revision that another tool made, with %s", reason, strings.Join(commands, " and "))
}

// newestHotfix returns the newest hotfix among some revisions of a release, or nil.
func (c chooser) newestHotfix(name events.Release, revisions []StoredRevision, runningCounts bool, good []events.Generation) *StoredRevision {
	for _, r := range slices.Backward(revisions) {
		inGeneration := slices.ContainsFunc(good, func(g events.Generation) bool {
			_, chart := Target{Generation: g}.record().Chart(name)
			return chart != nil && chart.Revision == r.Revision
		})
		if r.ByOthers && !inGeneration && (runningCounts || r.Content != c.histories[name].newest().Content) {
			return &r
		}
	}
	return nil
}

func returnTo(name events.Release, hotfix *StoredRevision) string {
	return fmt.Sprintf("`helm rollback %s %d -n %s`", name.Name, hotfix.Number, name.Namespace)
}
