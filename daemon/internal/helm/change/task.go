package change

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Task is a step on a release, with all else that decides its change and is neither in Helm's records nor in the cluster.
type Task struct {
	Package   events.Key
	Operation events.OperationKind
	Step      events.Step
	// Policy is the operation's, with the chart's own options laid over it.
	Policy  events.Policy
	Options spec.ChartOptions
	// Sensitive is set if the package has sensitive variables, or had them.
	Sensitive bool
	Recorded  Recorded
	// Following, if set, returns the same for each release that the operation will uninstall later.
	Following func() map[events.Release]Recorded
	// Sibling reports whether a release is on the package's record, and whether the package has dropped it.
	Sibling func(events.Release) (onRecord, dropped bool)
	// Originals are the objects that the operation has adopted so far.
	Originals []Original
	// Charts holds the objects of the deploy's charts. It may be nil.
	Charts *Charts
	// Preview is set if the steps before this one have not run.
	Preview bool
	// NoData is set if the release is known to have no stored data.
	NoData bool
}

// Recorded is what the ledger has on record for a release.
type Recorded struct {
	Objects []events.Object
	// Adopted lists those that existed before the release had them.
	Adopted []events.Object
	// KeptData lists those that the release is done with, and that stayed because they hold stored data.
	KeptData []events.Object
}

// Original is an object as it was before a release adopted it. It may hold secrets.
type Original struct {
	Object events.Object   `json:"object"`
	Body   json.RawMessage `json:"body"`
}

func (t Task) following() map[events.Release]Recorded {
	if t.Following == nil {
		return nil
	}
	return t.Following()
}

// isUndo reports whether the step takes back earlier ones.
func (t Task) isUndo() bool {
	return t.Step.Cleanup || t.Operation == events.Rollback || t.Operation == events.Repair
}

// undo says how the step's writes spare others. A failure policy does so even if its deploy has forced conflicts.
func (t Task) undo() merge.Undo {
	switch {
	case t.Step.Cleanup:
		return merge.AfterFailure
	case t.Step.Kind == events.StepRollback && !t.Policy.ForceConflicts:
		return merge.ByUser
	}
	return merge.NoUndo
}

// MayGoByOutlines reports whether a step does without the old revisions that a history has outlines of, until
// it asks for one. Those that return to an earlier state go by what each revision made and adopted.
func MayGoByOutlines(operation events.OperationKind, step events.Step) bool {
	isForward := step.Kind == events.StepApply || step.Kind == events.StepUninstall
	return isForward && !Task{Operation: operation, Step: step}.isUndo()
}

// AllowsDataLoss reports whether the user lets stored data go. That does not extend to undoing a failed deploy.
func (t Task) AllowsDataLoss() bool {
	return t.Operation == events.Remove || t.Policy.DeleteData && !t.Step.Cleanup
}

// postponesDataLoss reports whether stored data is left to the delete-data step
// at the end of the operation, so that an operation which fails has lost none.
func (t Task) postponesDataLoss() bool {
	return t.Operation != events.Remove && t.Operation != events.Prune && t.Step.Kind != events.StepDeleteData
}

// TakesOwnership reports whether the step adopts existing objects, whoever owns them.
func (t Task) TakesOwnership() bool {
	return t.Step.Kind == events.StepApply && t.Options.TakeOwnership
}

// FieldManager is the name under which the step writes objects.
func (t Task) FieldManager() string { return cmp.Or(t.Options.FieldManager, "helm") }

// WriteOptions says how the step writes objects, by one of the two methods.
func (t Task) WriteOptions(serverSide bool) object.WriteOptions {
	return object.WriteOptions{
		ServerSide: serverSide, FieldManager: t.FieldManager(), ForceConflicts: t.Policy.ForceConflicts, Replace: t.Policy.ForceReplace,
		// An undo has to go on, and must not overwrite what the failed upgrade was kept from overwriting.
		YieldConflicts: t.Step.Cleanup,
		// A rollback has to go on with what its revision had.
		Strict: t.Step.Kind == events.StepApply,
		Warn:   func(string) {},
	}
}

// Readiness returns the judge of whether the step's objects are ready.
func (t Task) Readiness() health.Judge {
	return health.Applied(func(obj *unstructured.Unstructured) (string, error) {
		switch {
		case t.Options.LegacyWait && object.IsCustom(object.NameOf(obj)):
			return "", nil
		case t.Options.WaitForJobs:
			return health.ReadyWithJobs(obj)
		}
		return health.Ready(obj)
	})
}

// Original returns an object as it was before the operation adopted it, or nil.
func (t Task) Original(o events.Object) json.RawMessage {
	for _, original := range t.Originals {
		if original.Object == o {
			return original.Body
		}
	}
	return nil
}
