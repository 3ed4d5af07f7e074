package events

// StepKind says what a step does.
type StepKind string

// The kinds of step.
const (
	// StepApply installs or upgrades a release.
	StepApply StepKind = "apply"
	// StepRollback returns a release to an earlier revision.
	StepRollback StepKind = "rollback"
	// StepUninstall deletes a release's objects and waits until they are gone.
	StepUninstall StepKind = "uninstall"
	// StepPurge deletes Helm's records of an uninstalled release, and takes
	// the release off the package's record.
	StepPurge StepKind = "purge"
	// StepDeleteData deletes the stored data that stayed when a release went from the package.
	StepDeleteData StepKind = "delete-data"
	// StepSettle ends a revision that an earlier operation left pending.
	StepSettle StepKind = "settle"
	// StepAction runs one of the package's own commands or waits.
	StepAction StepKind = "action"
	// StepFiles writes a component's files to the deploying machine.
	StepFiles StepKind = "files"
	// StepHealth waits until the objects of a component's health checks are ready.
	StepHealth StepKind = "health"
	// StepRepair gives drifted objects the content of their release's deployed revision again.
	StepRepair StepKind = "repair"
	// StepImages pushes a package's images to the cluster's registry.
	StepImages StepKind = "images"
	// StepRepository pushes a git repository to the cluster's git server.
	StepRepository StepKind = "repository"
	// StepRestore puts back the tags and branches that a deploy has overwritten.
	StepRestore StepKind = "restore"
	// StepInject copies the files of a component's data injections into pods.
	StepInject StepKind = "inject"
)

// Outcome is how a try of a step, or an operation, ended.
type Outcome string

// The outcomes. An operation only succeeds or fails.
const (
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
	// Skipped is a step that a user waived or that had nothing to do.
	Skipped Outcome = "Skipped"
	// Undetermined is a try whose owner died before it could tell.
	Undetermined Outcome = "Unknown"
)

// StepRef names a step. Every event about a step repeats it, so that each can
// be read without the others.
type StepRef struct {
	ID        string   `json:"step"`
	Kind      StepKind `json:"kind"`
	Component string   `json:"component,omitempty"`
	Release   Release  `json:"release,omitzero"`
	// Chart is the name of the chart or manifest in the package.
	Chart string `json:"chart,omitempty"`
}

// Ref returns the step that a payload is about.
func (r StepRef) Ref() StepRef { return r }

// Step is one unit of an operation's plan.
type Step struct {
	StepRef
	// Needs lists the steps that must be done before this one starts.
	Needs []string `json:"needs,omitempty"`
	// Overlaps is only read, from older ledgers: the uninstall may have run before its needs were done.
	Overlaps bool `json:"overlaps,omitempty"`
	// Cleanup marks a step that runs only after the operation has gone wrong.
	Cleanup bool `json:"cleanup,omitempty"`
	// Retries is how often the step is tried again after a failure.
	Retries int `json:"retries,omitempty"`

	Version string `json:"version,omitempty"`
	NoWait  bool   `json:"noWait,omitempty"`
	// Overrides are the chart's own options; see [Policy.For].
	Overrides PolicyOverrides `json:"overrides,omitzero"`
	// Expect is the release's newest revision when the step was planned.
	Expect Revision `json:"expect,omitzero"`
	// To is the revision that a rollback step restores.
	To     Revision `json:"to,omitzero"`
	Action *Action  `json:"action,omitempty"`
	// Checks are the objects that a health step waits for.
	Checks []Object `json:"checks,omitempty"`
	// Repairs are the objects that a repair step restores.
	Repairs []Object `json:"repairs,omitempty"`
	// Images, Repository and Injections are what the steps of those kinds send.
	Images     []Image     `json:"images,omitempty"`
	Repository *Repository `json:"repository,omitempty"`
	Injections []Injection `json:"injections,omitempty"`
	// Moves are those that a restore step makes.
	Moves Moves `json:"moves,omitzero"`
}

// Found is what Helm held for a release just before a step acted on it.
type Found struct {
	Latest   Revision `json:"latest,omitzero"`
	Deployed Revision `json:"deployed,omitzero"`
	// Healthy is set if the step replaces the deployed revision, and that was seen to be ready, now or earlier.
	Healthy bool `json:"healthy,omitempty"`
}

// StepStarted announces one try of a step, before it touches anything.
type StepStarted struct {
	Step
	Try   int   `json:"try"`
	Found Found `json:"found,omitzero"`
	// Values is a keyed digest of the chart's values. For an action of a deploy, it is [FinishedAction.Inputs].
	Values string `json:"values,omitempty"`
	// Resumed is set if the try runs nothing, since an earlier deploy has finished the action.
	Resumed bool `json:"resumed,omitempty"`
}

// StepWaiting says what a slow step is waiting for.
type StepWaiting struct {
	StepRef
	Message string `json:"message"`
}

// DeletionsRequested is only read, from older ledgers. It says that an
// uninstall had asked for all its deletions, and it changes no state.
type DeletionsRequested struct{ StepRef }

// StepFinished is the outcome of one try, or the waiver of a step.
type StepFinished struct {
	StepRef
	Try     int     `json:"try,omitempty"`
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason,omitempty"`
	Message string  `json:"message,omitempty"`
	// Manual lists what a person can do in place of the step.
	Manual []string `json:"manual,omitempty"`
	// Output is the end of what a command printed, redacted.
	Output string `json:"output,omitempty"`

	// Revision is the one that the try wrote, if any.
	Revision Revision           `json:"revision,omitzero"`
	Connect  map[string]Connect `json:"connect,omitempty"`
	// Gone lists recorded objects that were seen to be gone, or to have
	// passed to another release. An uninstall that succeeds accounts for them all, and lists none.
	Gone []Object `json:"gone,omitempty"`
	// Kept says what the step left in place that the release is done with, and why.
	Kept []string `json:"kept,omitempty"`
	// Images are those of the revision that the try found unchanged, as in [RevisionImages].
	Images []string `json:"images,omitzero"`
	// Hooks lists those that were running when the try was cut short. It is empty, and not nil, if none was.
	Hooks []Hook `json:"hooks,omitzero"`
}

// RetriesExpired fails an action that has tries left, but no time to start one.
type RetriesExpired struct {
	StepRef
	// Message takes the place of the last try's.
	Message string `json:"message"`
}

// Type implements [Payload].
func (RetriesExpired) Type() Type { return TypeRetriesExpired }

// Type implements [Payload].
func (StepStarted) Type() Type { return TypeStepStarted }

// Type implements [Payload].
func (StepWaiting) Type() Type { return TypeStepWaiting }

// Type implements [Payload].
func (StepFinished) Type() Type { return TypeStepFinished }

// Type implements [Payload].
func (DeletionsRequested) Type() Type { return TypeDeletionsRequested }
