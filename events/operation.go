package events

import (
	"cmp"
	"time"
)

// OperationKind says what an operation is for.
type OperationKind string

// The kinds of operation. A prune is a removal of what the package dropped, a settling
// ends the revisions that another ledger's operation abandoned or carries out its failure policy, and a repair undoes drift.
const (
	Deploy   OperationKind = "deploy"
	Remove   OperationKind = "remove"
	Prune    OperationKind = "prune"
	Rollback OperationKind = "rollback"
	Settle   OperationKind = "settle"
	Repair   OperationKind = "repair"
)

// Removes reports whether the operation consists of finalizer steps alone.
func (k OperationKind) Removes() bool { return k == Remove || k == Prune }

// FailurePolicy says what a deploy undoes when it does not succeed.
type FailurePolicy string

// The failure policies.
const (
	// Keep undoes nothing.
	Keep FailurePolicy = "keep"
	// Revert returns a chart whose upgrade failed to its last deployed revision.
	Revert FailurePolicy = "revert"
	// RollBack undoes every chart of the deploy, after a cancel or a crash too.
	RollBack FailurePolicy = "rollback"
)

// Reason says, in one word, why something stands or ended as it did.
type Reason string

// The reasons.
const (
	ReasonDeployed        Reason = "Deployed"
	ReasonRolledBack      Reason = "RolledBack"
	ReasonRemoved         Reason = "Removed"
	ReasonSettled         Reason = "Settled"
	ReasonRemovedOutside  Reason = "RemovedOutside"
	ReasonAdopted         Reason = "Adopted"
	ReasonInProgress      Reason = "InProgress"
	ReasonUnchanged       Reason = "Unchanged"
	ReasonChartFailed     Reason = "ChartFailed"
	ReasonActionFailed    Reason = "ActionFailed"
	ReasonPushFailed      Reason = "PushFailed"
	ReasonInjectionFailed Reason = "InjectionFailed"
	ReasonUnhealthy       Reason = "Unhealthy"
	ReasonTimeout         Reason = "Timeout"
	ReasonUnrecorded      Reason = "Unrecorded"
	ReasonUnconfirmed     Reason = "Unconfirmed"
	ReasonCancelled       Reason = "Cancelled"
	ReasonInterrupted     Reason = "Interrupted"
	ReasonSuperseded      Reason = "Superseded"
	ReasonAbandoned       Reason = "Abandoned"
	ReasonReleaseFailed   Reason = "ReleaseFailed"
	ReasonReleaseStuck    Reason = "ReleaseStuck"
	ReasonUninstalled     Reason = "Uninstalled"
	ReasonRepaired        Reason = "Repaired"
	ReasonFinished        Reason = "Finished"
	ReasonForbidden       Reason = "Forbidden"
	ReasonResumed         Reason = "Resumed"
)

// Duration is a [time.Duration] that is encoded as text, such as "15m0s".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Policy is how an operation treats time and failure.
type Policy struct {
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
	// Timeout limits each try of a step on a release.
	Timeout Duration `json:"timeout"`
	// Grace is how long a pod may be in trouble that can pass before its step
	// fails. With none, no trouble in a pod fails a step before its timeout.
	Grace Duration `json:"grace,omitempty"`
	// MinReady is how long the pods that a step waits for must have stayed ready, without a restart.
	MinReady Duration `json:"minReady,omitempty"`
	// Parallel is how many components may be deployed or removed at once. If it is zero, a
	// deploy goes in the definition's order, whatever its components need.
	Parallel int `json:"parallel,omitempty"`
	// Force gives even an unchanged chart a new revision.
	Force bool `json:"force,omitempty"`
	// Retries is how often a failing finalizer step is tried again, unless it
	// is an action with a number of its own. A push repeats a request as often.
	Retries    int      `json:"retries,omitempty"`
	RetryDelay Duration `json:"retryDelay,omitempty"`
	// HistoryMax is how many revisions of a release a successful step leaves. Zero
	// means [DefaultHistoryMax], and a negative number all.
	HistoryMax int `json:"historyMax,omitempty"`
	// ForceConflicts makes server-side apply overwrite the fields that others have changed.
	ForceConflicts bool `json:"forceConflicts,omitempty"`
	// ForceReplace makes client-side apply replace objects, and not patch them.
	ForceReplace bool `json:"forceReplace,omitempty"`
	// NoHooks leaves out the charts' hooks, in the steps that undo a failure too.
	NoHooks bool `json:"noHooks,omitempty"`
	// DeleteData lets the operation delete claims and volumes, and the objects that would take those
	// with them. Without it they stay on record. A removal deletes them in any case.
	DeleteData bool `json:"deleteData,omitempty"`
}

// PolicyOverrides are a chart's own options, which take the place of its operation's. A zero field overrides nothing.
type PolicyOverrides struct {
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
	Timeout   Duration      `json:"timeout,omitempty"`
	NoHooks   bool          `json:"noHooks,omitempty"`
}

// For returns the policy that holds for one step.
func (p Policy) For(s Step) Policy {
	p.OnFailure = cmp.Or(s.Overrides.OnFailure, p.OnFailure)
	p.Timeout = cmp.Or(s.Overrides.Timeout, p.Timeout)
	p.NoHooks = s.Overrides.NoHooks || p.NoHooks
	return p
}

// DefaultHistoryMax is how many revisions Helm and Zarf keep of a release.
const DefaultHistoryMax = 10

// RevisionsKept returns HistoryMax as Helm counts it, where zero means all.
func (p Policy) RevisionsKept() int { return max(0, cmp.Or(p.HistoryMax, DefaultHistoryMax)) }

// Origin identifies an [Actor] by sources other than its own machine.
type Origin struct {
	// KubernetesUser is as the API server reports it, and empty if it would not.
	KubernetesUser string `json:"kubernetesUser,omitempty"`
	// CIRun is the URL of the CI job that the actor ran in.
	CIRun string `json:"ciRun,omitempty"`
}

// OperationStarted opens an operation. It holds all that is needed to end it.
type OperationStarted struct {
	Kind   OperationKind `json:"kind"`
	Origin Origin        `json:"origin,omitzero"`
	Target Target        `json:"target"`
	Policy Policy        `json:"policy"`
	Steps  []Step        `json:"steps"`
	// Deploys and Removes name the components that the operation puts on the
	// record and takes off it, each once all its steps are done.
	Deploys []string `json:"deploys,omitempty"`
	Removes []string `json:"removes,omitempty"`
	// Generation is the one that a deploy or a rollback makes, or that a repair restores.
	Generation int `json:"generation,omitempty"`
	// Restores is the generation that a rollback returns to.
	Restores int `json:"restores,omitempty"`
	// Only names the components that a rollback is limited to.
	Only []string `json:"only,omitempty"`
	// Source is the digest of the source that the operation puts on record.
	Source string `json:"source,omitempty"`
	// Provenance is that of a deploy's source, and Plan the saved plan that it follows.
	Provenance Provenance `json:"provenance,omitzero"`
	Plan       SavedPlan  `json:"plan,omitzero"`
	// Bundle is the one that a deploy's package is in, or that a removed package was deployed from.
	Bundle Bundle `json:"bundle,omitzero"`
	// Settles is the abandoned operation that a settling is for.
	Settles string `json:"settles,omitempty"`
	// Finishes is set in the operation that follows a settling, to do what the abandoned operation still owed.
	Finishes *Finishing `json:"finishes,omitempty"`
	// Resumable is set in a deploy that has actions. It lists those that the deploy takes over as finished.
	Resumable *Resumable `json:"resumable,omitempty"`
	// Deletion is the UID of the Package resource whose deletion a removal serves.
	Deletion string `json:"deletion,omitempty"`
	Message  string `json:"message,omitempty"`
}

// CancelRequested asks the operation's owner, or whoever recovers it, to stop.
type CancelRequested struct {
	// Via is a signal's name, or "decklog cancel".
	Via string `json:"via"`
	// Origin is that of an actor who asked through the cluster.
	Origin Origin `json:"origin,omitzero"`
	// Owner and Target are set in that actor's own ledger, which does not have the operation.
	Owner  string `json:"owner,omitempty"`
	Target Target `json:"target,omitzero"`
}

// OperationResumed says that the owner is gone and the actor has taken over.
// The outcome of every step then in flight is unknown until it is resolved.
type OperationResumed struct {
	Origin Origin `json:"origin,omitzero"`
}

// OperationSuperseded says that another writer has moved the package on. The
// operation then ends the pending revisions that it wrote itself, and does no more.
type OperationSuperseded struct {
	Message string `json:"message"`
}

// OperationFinished is an operation's final event.
type OperationFinished struct {
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason"`
	Message string  `json:"message,omitempty"`
	// Manual lists what a person can do about a failure.
	Manual []string `json:"manual,omitempty"`
	// Undone is set when a failed deploy was rolled back in full.
	Undone bool `json:"undone,omitempty"`
	// HandsOver is set when the operation leaves its [Handover] for a later one to take up.
	HandsOver bool `json:"handsOver,omitempty"`
}

// RecoveryBlocked says why unfinished work on a package cannot go on for now.
type RecoveryBlocked struct {
	Message string `json:"message"`
}

// Type implements [Payload].
func (OperationStarted) Type() Type { return TypeOperationStarted }

// Type implements [Payload].
func (CancelRequested) Type() Type { return TypeCancelRequested }

// Type implements [Payload].
func (OperationResumed) Type() Type { return TypeOperationResumed }

// Type implements [Payload].
func (OperationSuperseded) Type() Type { return TypeOperationSuperseded }

// Type implements [Payload].
func (OperationFinished) Type() Type { return TypeOperationFinished }

// Type implements [Payload].
func (RecoveryBlocked) Type() Type { return TypeRecoveryBlocked }
