package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// The numbers of a [Goal] that are no generation's own.
const (
	// LastGood asks for the last generation that was seen healthy, and differs from what runs.
	LastGood = 0
	// AsFound asks for generation 0.
	AsFound = -1
)

// Goal is what a rollback is asked for.
type Goal struct {
	Generation int
	// Components are globs. Without any, the whole package returns.
	Components []string
	// IfFailed asks only for a failure to be undone. Whoever passes such a goal to [Choose] has found one.
	IfFailed bool
}

// Overtaken reports whether the goal leaves the generation open, and the package has become Ready anew while the rollback
// waited for it. The rollback would then undo somebody's success. Awaited is nil if there was no wait.
func (g Goal) Overtaken(awaited, now *projector.Package) bool {
	if g.Generation != 0 || awaited == nil || now.Phase != events.PhaseReady {
		return false
	}
	return awaited.Phase != events.PhaseReady || awaited.Generation != now.Generation
}

// History is what Helm holds of a release, and how the release stands now.
type History struct {
	// Revisions are oldest first.
	Revisions []StoredRevision
	// Deployed is set if that is the status of the newest revision, and Condition is that of its objects.
	Deployed  bool
	Condition Condition
}

// StoredRevision is one of Helm's records.
type StoredRevision struct {
	events.Revision
	// Content is the same for all revisions that were made from the same inputs, or render the same objects.
	Content string
	// Inert is set if its objects are ready as soon as they exist, as a ConfigMap is.
	Inert bool
	// ByOthers is set if another tool has made it, and succeeded.
	ByOthers bool
}

// Condition is how the objects of a revision stand.
type Condition int

// The conditions.
const (
	// NotReady objects may still be starting, or could not be looked at.
	NotReady Condition = iota
	Ready
	// Troubled objects lack an image, crash, or have some other fault that would fail a wait.
	Troubled
)

// Choose picks the target of a rollback from the content of a package's good
// generations, oldest first. It never picks one at which the package stands already.
func Choose(p *projector.Package, good []events.Generation, histories map[events.Release]History, goal Goal) (Target, error) {
	c := chooser{p: p, histories: histories, ifFailed: goal.IfFailed}
	if len(goal.Components) > 0 {
		var err error
		if c.only, err = selectComponents(p, goal.Components, "roll back"); err != nil {
			return Target{}, err
		}
	}
	if goal.Generation == LastGood {
		choose := c.lastGood
		// Going by what runs, a retry of a rollback that stopped halfway would return to the very state that it was leaving.
		if unfinished := p.UnfinishedRollback(); unfinished != nil && (c.only == nil || slices.Equal(c.only, unfinished.Only)) {
			c.only = unfinished.Only
			choose = func(good []events.Generation) (Target, error) { return c.numbered(good, unfinished.Restores) }
		}
		target, err := choose(good)
		if err != nil {
			return Target{}, c.withHelmsChoices(err, good)
		}
		if err := cmp.Or(c.refuseToPassHotfixes(target, good), c.refuseToUndoSuccesses(target, good)); err != nil {
			return Target{}, err
		}
		target = c.withoutNeedlessReturns(target)
		return target, c.refuseEmptySuccess(target)
	}
	return c.numbered(good, max(goal.Generation, 0))
}

type chooser struct {
	p         *projector.Package
	histories map[events.Release]History
	only      []string
	ifFailed  bool
}

func (c chooser) numbered(good []events.Generation, number int) (Target, error) {
	var known []int
	for _, g := range slices.Backward(good) {
		if g.Number != number {
			known = append(known, g.Number)
			continue
		}
		target, err := c.narrow(g)
		if err != nil {
			return Target{}, err
		}
		rewrites := false
		for _, chart := range declaredCharts(target.Components) {
			h := c.histories[chart.Release]
			chart.Revision = h.restorable(*chart)
			rewrites = rewrites || !h.Deployed || chart.Revision != h.newest().Revision
		}
		if !rewrites && !c.differs(target) && !c.failing(target) {
			return Target{}, fmt.Errorf("%s already runs what generation %d had, so a rollback would change nothing", c.subject(), number)
		}
		return target, nil
	}
	if len(known) == 0 {
		return Target{}, c.noGeneration()
	}
	return Target{}, fmt.Errorf("generation %d of %s is not among the kept generations that ended Ready; those are: %s", number, c.p.Key.Package, JoinNumbers(known))
}

// lastGood prefers a generation in which every release was seen healthy. A package may have a chart
// that is never ready, so it then makes do with one in which the releases that would change were.
func (c chooser) lastGood(good []events.Generation) (Target, error) {
	var earlier, unseen []int
	var partlySeen *Target
	for _, g := range slices.Backward(good) {
		if g.Number == c.p.Generation && c.p.LaterOperations > 0 {
			continue // a removal or a prune has moved on from it
		}
		target, err := c.narrow(g)
		if err != nil {
			return Target{}, err
		}
		if g.Number < c.p.Generation {
			earlier = append(earlier, g.Number)
		}
		// After a failure that changed nothing or was reverted, what runs is the good state. Going further back would undo a good deploy.
		differs := c.differs(target)
		if !differs && (!c.failing(target) || c.troubled(target)) {
			continue
		}
		all, changing := c.seenHealthy(target)
		target.Unseen = slices.Clone(unseen)
		if all {
			return target, nil
		}
		if changing && differs && partlySeen == nil {
			partlySeen = &target
		}
		unseen = append(unseen, g.Number)
	}
	switch {
	case partlySeen != nil:
		return *partlySeen, nil
	case len(unseen) > 0:
		return Target{}, fmt.Errorf("no earlier generation of %s was seen healthy: their charts were not waited for, and no later deploy found them ready; "+
			"deploy the version that you want, or name one of these with --to: %s", c.subject(), JoinNumbers(unseen))
	case len(earlier) > 0:
		return Target{}, fmt.Errorf("no earlier generation of %s differs from what runs now; deploy the version that you want", c.subject())
	}
	return Target{}, c.noGeneration()
}

func (c chooser) noGeneration() error {
	return fmt.Errorf("decklog knows no earlier generation in which %s was Ready; deploy the version that you want", c.p.Key.Package)
}

func (c chooser) subject() string {
	if len(c.only) == 0 {
		return c.p.Key.Package
	}
	return fmt.Sprintf("%s (%s)", c.p.Key.Package, strings.Join(c.only, ", "))
}

// narrow returns a copy of a generation with only the components that return.
func (c chooser) narrow(g events.Generation) (Target, error) {
	target := Target{Generation: g, Only: c.only}
	target.Components = nil
	for _, then := range g.Components {
		for _, chart := range then.Charts {
			if now, _ := c.p.Chart(chart.Release); now != nil && target.covers(now.Name) != target.covers(then.Name) {
				return Target{}, fmt.Errorf("release %s was in component %s in generation %d, and is in %s now; roll back both, or the whole package",
					chart.Release, then.Name, g.Number, now.Name)
			}
		}
		if target.covers(then.Name) {
			then.Charts = slices.Clone(then.Charts)
			target.Components = append(target.Components, then)
		}
	}
	target.Definition.Components = slices.DeleteFunc(slices.Clone(g.Definition.Components),
		func(text events.ComponentDefinition) bool { return !target.covers(text.Name) })
	return target, nil
}

// differs reports whether returning to a target would change a release, a pushed tag or branch, or the set of components. A
// version number or an action of a deploy is no difference, since a rollback would change nothing in the cluster for it.
func (c chooser) differs(target Target) bool {
	for _, chart := range declaredCharts(target.Components) {
		if !c.histories[chart.Release].runs(*chart) {
			return true
		}
	}
	for _, component := range c.p.Components {
		added := len(component.Charts) == 0 && target.removesComponent(&component)
		if added || slices.ContainsFunc(component.Charts, func(chart events.Chart) bool { return target.removesChart(&component, &chart) }) {
			return true
		}
	}
	then, now := target.Pushed(), events.Generation{Definition: c.p.Definition, Components: c.p.Components}.Pushed()
	return !overwritten(then, now).Equal(then)
}

// failing reports whether the part of the package that a target covers is other than Ready, or counts as such.
func (c chooser) failing(target Target) bool {
	switch {
	case c.ifFailed:
		return true
	case len(target.Only) == 0:
		return c.p.Phase != events.PhaseReady
	}
	return slices.ContainsFunc(target.Only, func(name string) bool { return c.p.Component(name).Status != events.StatusSucceeded })
}

func (c chooser) troubled(target Target) bool {
	for _, chart := range declaredCharts(target.Components) {
		if c.histories[chart.Release].Condition == Troubled {
			return true
		}
	}
	return false
}

// seenHealthy reports whether that is true of all of a target's releases, and of those that would change.
func (c chooser) seenHealthy(target Target) (all, changing bool) {
	all, changing = true, true
	for _, chart := range declaredCharts(target.Components) {
		if h := c.histories[chart.Release]; !h.wasHealthy(*chart, c.p.SeenHealthy(chart.Release)) {
			all, changing = false, changing && h.runs(*chart)
		}
	}
	return all, changing
}

// withoutNeedlessReturns chooses the revision of each chart, so that a release which already runs what it should is left alone.
// One with another version of its chart does return, so that its labels agree with the record.
func (c chooser) withoutNeedlessReturns(target Target) Target {
	for _, chart := range declaredCharts(target.Components) {
		h := c.histories[chart.Release]
		_, now := c.p.Chart(chart.Release)
		sameVersion := now != nil && now.Version == chart.Version
		if h.Deployed && h.runs(*chart) && sameVersion && (chart.NoWait || h.Condition == Ready) {
			chart.Revision = h.newest().Revision
		} else {
			chart.Revision = h.restorable(*chart)
		}
	}
	return target
}

// newest is zero if the release has no revision.
func (h History) newest() StoredRevision {
	if len(h.Revisions) == 0 {
		return StoredRevision{}
	}
	return h.Revisions[len(h.Revisions)-1]
}

// contentOf returns the content of the revision with a UID or, if Helm no longer has that, the content on record.
func (h History) contentOf(uid, onRecord string) string {
	if i := slices.IndexFunc(h.Revisions, func(r StoredRevision) bool { return r.UID == uid }); i >= 0 {
		return h.Revisions[i].Content
	}
	return onRecord
}

func (h History) content(chart events.Chart) string {
	return h.contentOf(chart.Revision.UID, chart.Content())
}

func (h History) runs(chart events.Chart) bool {
	return len(h.Revisions) > 0 && h.newest().Content == h.content(chart)
}

func (h History) wasHealthy(chart events.Chart, seen []string) bool {
	content := h.content(chart)
	return h.runs(chart) && h.Condition == Ready ||
		slices.Contains(seen, chart.Content()) ||
		slices.ContainsFunc(seen, func(uid string) bool { return h.contentOf(uid, uid) == content }) ||
		slices.ContainsFunc(h.Revisions, func(r StoredRevision) bool { return r.Content == content && r.Inert })
}

// restorable returns a chart's revision or, if Helm has trimmed that, the newest with the same content.
func (h History) restorable(chart events.Chart) events.Revision {
	revision := chart.Revision
	for _, r := range h.Revisions {
		if r.Revision == chart.Revision {
			return r.Revision
		}
		if r.Content == chart.Content() {
			revision = r.Revision
		}
	}
	return revision
}

// JoinNumbers spells a list of generations.
func JoinNumbers(numbers []int) string {
	var words []string
	for _, n := range numbers {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ", ")
}
