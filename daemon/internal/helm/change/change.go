// Package change works out what a step would do to a release: for each object whether it is created, updated, left,
// kept or deleted, and why; which hooks run; and what could go wrong. A diff, a dry run and a prompt print that
// [Change], and an install, an upgrade, a rollback, a repair and an uninstall carry it out.
//
// It is a function of the rendered chart, the stored revisions and the live objects. It reads the last through
// [Cluster], which has no way to write, and only as far as a decision needs. So its tests need no cluster.
package change

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Action is what becomes of an object.
type Action int

const (
	// Leave is for an object that stays as it is, with nothing to say about it.
	Leave Action = iota
	// Create is for an object of the new revision that does not exist.
	Create
	// Update is for one that does.
	Update
	// Delete is for an object that the release is done with, and so are the rest.
	Delete
	// Keep lets the object stay in the cluster, for a reason that the user is told.
	Keep
	// GiveBack takes back what the release did to an object that it adopted.
	GiveBack
	// Forget takes an object off the record, as it no longer exists or is no longer the release's.
	Forget
)

// ContentChanged is the [Change.Why] of a chart that renders something new.
const ContentChanged = "its chart, its values or what they render have changed"

// Change is what one step would do to one release.
type Change struct {
	// Next is the new revision. It is nil in an uninstall.
	Next *render.Rendered
	// Why says why a new revision is needed. It is empty if that would only repeat the newest one.
	Why string
	// CRDs come from the chart's crds folders and are written first. Writes are the revision's own objects.
	CRDs, Writes []*Write
	// Unserved holds the revision's objects of the kinds that the cluster does not serve. They have no client.
	Unserved []*Write
	// Adopted holds the objects that exist although the release did not make them, as they are.
	Adopted []Original
	// Leftovers are the objects that the release is done with. Outside a preview they may be left to [Planner.Leftovers].
	Leftovers Leftovers
	// Surplus holds the claims that the revision's StatefulSets have no pods for.
	Surplus []data.Item
	// Hooks is nil if the release has no revision to take them from.
	Hooks   *hook.Plan
	Hazards []Hazard
	// Warnings are for the user, and stop nothing.
	Warnings []string
}

// IsEmpty reports whether the release is unchanged.
func (c *Change) IsEmpty() bool { return c.Next != nil && c.Why == "" }

// Write is an object that a revision wants.
type Write struct {
	*object.Target
	Action Action

	// The rest is filled in by [Planner.DryRun] and [Planner.Drift]. After is the object as the write would leave it.
	After *unstructured.Unstructured
	// Fields are those that differ, and Editors says for each who but a chart has set the live value.
	Fields  []compare.Difference
	Editors []merge.Editor
	// Overwritten holds the live values that would be lost, by their paths.
	Overwritten object.Fields
}

func writesOf(targets []*object.Target) []*Write {
	writes := make([]*Write, len(targets))
	for i, t := range targets {
		writes[i] = &Write{Target: t, Action: Update}
		if t.Seen == nil {
			writes[i].Action = Create
		}
	}
	return writes
}

// Targets returns the targets of some writes.
func Targets(writes []*Write) []*object.Target {
	targets := make([]*object.Target, len(writes))
	for i, w := range writes {
		targets[i] = w.Target
	}
	return targets
}

// Overwritten returns, for each object that exists, the live values that the change would overwrite or delete.
func (c *Change) Overwritten() map[events.Object]object.Fields {
	lost := map[events.Object]object.Fields{}
	for _, w := range slices.Concat(c.CRDs, c.Writes) {
		if len(w.Overwritten) > 0 {
			lost[w.Object] = w.Overwritten
		}
	}
	for _, l := range c.Leftovers.Objects {
		if l.Action == Delete && !l.Terminating {
			lost[l.Object] = object.Fields{"uid": string(l.UID)}
		}
	}
	return lost
}

// Data names the stored data that the change keeps, and all that it would lose.
func (c *Change) Data() data.Report {
	report := data.Report{Kept: data.ReportOf(slices.Concat(c.Surplus, c.Leftovers.KeptData())...).Kept}
	for _, h := range c.Hazards {
		if h.Kind == DataLoss {
			report.Deleted = append(report.Deleted, object.Explain(h.Object, h.Text))
		}
	}
	return report
}
