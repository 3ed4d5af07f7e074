package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Progress is how far the open operation has come, or the one that left a package other than Ready.
type Progress struct {
	Kind events.OperationKind `json:"kind"`
	// Charts are in the order of the plan, and include those that are not installed.
	Charts []ChartProgress `json:"charts"`
}

// ChartProgress is a chart in a [Progress]. One without a release stands for a component that has no chart.
type ChartProgress struct {
	Component string `json:"component"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Release   string `json:"release,omitempty"`
	// Version is the one that the operation deploys.
	Version string             `json:"version,omitempty"`
	Result  events.ChartResult `json:"result"`
	// Undo is how far a failure policy got in taking the chart's step back.
	Undo events.ChartResult `json:"undo,omitempty"`
	Runs Runs               `json:"runs,omitempty"`

	// oldVersion is the one on record before the chart's step, if that has begun.
	oldVersion string
	// revertible is set if the chart's step is an upgrade, which a failure policy might have taken back.
	revertible bool
	// newer is the revision that another tool has made, if the record does not have it yet.
	newer int
}

// Runs says what a release runs, compared with what an operation deploys.
type Runs string

// What a release can run.
const (
	// RunsNew is what the operation deploys, and RunsOld what the release had before.
	RunsNew Runs = "New"
	RunsOld Runs = "Old"
	// RunsNothing is for a release that is not installed.
	RunsNothing Runs = "Nothing"
	// RunsUncertain is for a release whose newest revision has not succeeded, so that any of its objects
	// may be old or new, and for one that another tool has changed.
	RunsUncertain Runs = "Uncertain"
)

// newProgress returns nil if the record has no progress. Nobody works on an operation that is orphaned.
func newProgress(p *projector.Package, orphaned bool) *Progress {
	recorded := p.CurrentProgress()
	if recorded == nil {
		return nil
	} else if orphaned {
		recorded = projector.Stopped(recorded)
	}
	progress, onRecord := &Progress{Kind: recorded.Kind, Charts: []ChartProgress{}}, p.ChartsByRelease()
	for _, c := range recorded.Charts {
		chart := ChartProgress{
			Component: c.Component, Name: c.Name, Namespace: c.Release.Namespace, Release: c.Release.Name,
			Version: c.Version, Result: c.Result, Undo: c.Undo, oldVersion: c.Replaces, revertible: recorded.Kind == events.Deploy && c.Found > 0,
		}
		if c.Release != (events.Release{}) {
			chart.Runs = runs(c, onRecord[c.Release], p.DriftOf(events.Drift{Release: c.Release}) != nil)
		}
		if now := onRecord[c.Release]; now != nil && c.IsAheadOf(*now) && p.DriftOf(events.Drift{Release: c.Release}) == nil {
			chart.newer = c.Found
		}
		progress.Charts = append(progress.Charts, chart)
	}
	return progress
}

// runs compares a chart's progress with its record, which is nil if it has none.
func runs(c events.ChartProgress, now *events.Chart, drifted bool) Runs {
	switch {
	case now == nil && c.Found > 0 && c.Result != events.ChartRemoved && c.Undo != events.ChartRemoved:
		return RunsOld // another tool has installed it, and the package has not taken it over
	case now == nil, !now.Revision.Exists(), now.HelmStatus == "uninstalled":
		return RunsNothing
	case drifted, now.HelmStatus != "deployed":
		return RunsUncertain
	}
	// The step writes one revision, and its undoing another. Any further one may be another tool's.
	written := now.Revision.Number - c.Found
	gotThrough := c.Result.Done() || c.Result == events.ChartInProgress || c.Result == events.ChartInterrupted
	switch {
	case c.Undo == "" && c.Result.Done():
		return RunsNew
	case written == 0, written == 2 && c.Undo != "":
		return RunsOld
	case written == 1 && gotThrough:
		return RunsNew
	}
	return RunsUncertain
}

// result words what the operation did with a chart that it has planned.
func (r chartRow) result() string {
	c := r.planned
	result := resultWords[c.Result]
	switch {
	case c.Undo == events.ChartRolledBack:
		result += ", reverted"
	case c.Undo == events.ChartRemoved:
		result += ", then uninstalled"
	case c.Undo == events.ChartInProgress:
		result += ", being undone"
	case c.Undo != "":
		result += ", undo " + resultWords[c.Undo]
	case c.Result == events.ChartFailed && c.revertible && r.chart != nil && r.chart.HelmStatus == "failed":
		result += ", not reverted"
	}
	switch {
	case c.Runs == RunsNew && c.Result != events.ChartUnchanged:
		return "new: " + result
	case c.Runs == RunsOld:
		return "old: " + result
	}
	return result
}

var resultWords = map[events.ChartResult]string{
	events.ChartInstalled: "installed", events.ChartUpgraded: "upgraded", events.ChartUnchanged: "unchanged",
	events.ChartRolledBack: "rolled back", events.ChartRemoved: "removed", events.ChartCompleted: "completed",
	events.ChartPending: "not reached yet", events.ChartNotReached: "never reached", events.ChartInProgress: "in progress",
	events.ChartFailed: "failed", events.ChartInterrupted: "interrupted",
}

// chartRow is a line of the table: a chart, or a component by itself. It has a record, a progress, or both.
type chartRow struct {
	component string
	// status, dropped and message are the chart's, or else the component's.
	status  events.Status
	dropped bool
	message string
	chart   *Chart
	planned *ChartProgress
}

func (r chartRow) release() string {
	switch {
	case r.chart != nil:
		return releaseName(r.chart.Namespace, r.chart.Release)
	case r.planned != nil:
		return releaseName(r.planned.Namespace, r.planned.Release)
	}
	return ""
}

// mayBeMixed reports whether the release's newest revision has replaced another, and has not succeeded.
func (r chartRow) mayBeMixed() bool {
	return r.chart != nil && r.chart.LastDeployed != nil
}

// subject tells the rows of a table apart. A release stays the same when it moves to another component.
func (r chartRow) subject() string { return cmp.Or(r.release(), r.component) }

// chartRows lists what is on record, and puts each planned chart that is not on record after the one before it in the plan.
func chartRows(p Package) (rows []chartRow) {
	for _, c := range p.Components {
		for _, chart := range c.Charts {
			rows = append(rows, chartRow{component: c.Name, status: chart.Status, dropped: chart.Dropped, message: chart.Message, chart: &chart})
		}
		if len(c.Charts) == 0 || c.Message != "" {
			rows = append(rows, chartRow{component: c.Name, status: c.Status, dropped: c.Dropped, message: c.Message})
		}
	}
	if p.Progress == nil {
		return rows
	}
	plan := slices.Clone(p.Progress.Charts)
	if p.Progress.Kind.Removes() {
		slices.Reverse(plan) // into the order of deployment
	}
	next := 0
	for i := range plan {
		row := chartRow{component: plan[i].Component, planned: &plan[i]}
		subject := row.subject()
		at := slices.IndexFunc(rows, func(other chartRow) bool { return other.subject() == subject })
		if at < 0 {
			at, rows = next, slices.Insert(rows, next, row)
		}
		rows[at].planned, next = row.planned, at+1
	}
	// A component that is empty only because its charts are not on record has their rows in place of its own.
	return slices.DeleteFunc(rows, func(r chartRow) bool {
		return r.chart == nil && r.planned == nil && r.message == "" &&
			slices.ContainsFunc(plan, func(c ChartProgress) bool { return c.Component == r.component })
	})
}

// cells lays a row out. A chart's status would mislead in a package that is not Ready, as it may be from an earlier operation.
func (r chartRow) cells(p Package, showsStatus bool) []string {
	var version, revision, result string
	switch {
	case r.chart != nil && r.chart.Revision > 0:
		version, revision = r.chart.Version, number(r.chart.Revision)+" "+r.chart.HelmStatus
	case r.chart != nil && r.chart.HelmStatus != "":
		revision = r.chart.HelmStatus
	case r.planned != nil && r.planned.Runs == RunsOld:
		revision = "not taken over"
	case r.release() != "":
		revision = "not installed"
	}
	switch {
	case r.planned != nil:
		result = r.result()
		if r.planned.Runs == RunsOld && r.planned.Undo == "" {
			version = cmp.Or(r.planned.oldVersion, version) // a step that fails early has put its version on record all the same
		}
	case showsStatus:
		result = string(r.status)
	case r.status != events.StatusSucceeded:
		result = strings.ToLower(string(r.status))
	case p.Progress != nil:
		result = "not in this " + phrase.Noun(p.Progress.Kind)
	default:
		result = "not known"
	}
	if r.dropped {
		result += ", dropped"
	}
	return []string{r.component, r.release(), version, revision, result}
}

// writeCharts writes the table, and below it the failures that the package's own message does not tell.
func writeCharts(b *console.Buffer, p Package) {
	rows := chartRows(p)
	if len(rows) == 0 {
		return
	}
	table := [][]string{{"COMPONENT", "RELEASE", "VERSION", "REVISION", "RESULT"}}
	if p.lastSucceeded {
		table[0][4] = "STATUS"
	}
	var failures, mixed, outdated []string
	for _, row := range rows {
		table = append(table, row.cells(p, p.lastSucceeded))
		if row.mayBeMixed() {
			mixed = append(mixed, row.release())
		}
		if row.planned != nil && row.planned.newer > 0 {
			outdated = append(outdated, fmt.Sprintf("%s to revision %d", row.release(), row.planned.newer))
		}
		if !strings.Contains(p.Message, row.message) {
			failures = append(failures, fmt.Sprintf("%s: %s", row.subject(), row.message))
		}
	}
	b.Linef("")
	b.Table(table)
	if len(mixed) > 0 {
		b.Linef("\n%s may run parts of both the old and the new version.", phrase.FirstOf(mixed, strings.Clone))
	}
	if len(outdated) > 0 {
		b.Linef("\nAnother tool has taken %s, which is not on record yet; --refresh reads it.", phrase.FirstOf(outdated, strings.Clone))
	}
	b.List("\nFailures:", failures)
}
