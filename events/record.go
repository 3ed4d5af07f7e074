package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
)

// Phase is where a package stands.
type Phase string

// The phases.
const (
	PhaseDeploying     Phase = "Deploying"
	PhaseReady         Phase = "Ready"
	PhaseFailed        Phase = "Failed"
	PhaseRemoving      Phase = "Removing"
	PhaseRemovalFailed Phase = "RemovalFailed"
	PhaseRemoved       Phase = "Removed"
)

// Status is where a component or a chart stands, in Zarf's words.
type Status string

// The statuses.
const (
	StatusDeploying Status = "Deploying"
	StatusSucceeded Status = "Succeeded"
	StatusFailed    Status = "Failed"
	StatusRemoving  Status = "Removing"
)

// Record is what is known to be deployed of a package.
type Record struct {
	Phase   Phase  `json:"phase"`
	Reason  Reason `json:"reason"`
	Message string `json:"message,omitempty"`
	// Manual lists what a person can do about a failure.
	Manual     []string `json:"manual,omitempty"`
	Generation int      `json:"generation"`
	// LaterOperations counts those that followed the one which made the generation, such as a prune.
	LaterOperations int         `json:"laterOperations,omitempty"`
	Components      []Component `json:"components"`
	// KeptData lists the stored data that releases have left, even those that have gone from Components.
	KeptData []KeptData `json:"keptData,omitempty"`
	// Finalized lists the finalizer actions done since the last deploy.
	Finalized []string `json:"finalized,omitempty"`
	// Deletion is the UID of the Package resource whose deletion a removal has
	// answered, so that no daemon answers it again.
	Deletion string `json:"deletion,omitempty"`
	// Progress is that of the last operation that left the package other than Ready. In a record
	// that was read from another ledger's secret, that operation may still be open.
	Progress *Progress `json:"progress,omitempty"`
	// Handover is what an operation whose owner has died still owes. Here too, that operation may still be open.
	Handover *Handover `json:"handover,omitempty"`
	// Resumable is that of the last deploy, unless that has succeeded, or a removal or a rollback has followed it.
	Resumable *Resumable `json:"resumable,omitempty"`
}

// Component is a component on record.
type Component struct {
	Name       string `json:"name"`
	Status     Status `json:"status"`
	Generation int    `json:"generation"`
	// Dropped is set when the package's definition no longer has the component.
	Dropped bool     `json:"dropped,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	Charts  []Chart  `json:"charts,omitempty"`
}

// Chart is a release on record.
type Chart struct {
	Release Release `json:"release"`
	Name    string  `json:"name,omitempty"`
	Version string  `json:"version,omitempty"`
	Status  Status  `json:"status"`
	// Revision is the newest one seen, and HelmStatus its status.
	Revision   Revision `json:"revision,omitzero"`
	HelmStatus string   `json:"helmStatus,omitempty"`
	NoWait     bool     `json:"noWait,omitempty"`
	// Repeats is the UID of the first revision with the same inputs or the same objects, if that is an earlier one.
	Repeats string `json:"repeats,omitempty"`
	// Healthy lists contents that no deploy waited for, and that a later step found ready.
	Healthy []string `json:"healthy,omitempty"`
	// Dropped is set when the package's definition no longer has the release.
	Dropped bool `json:"dropped,omitempty"`
	// TakenOver is set when the release existed before the package listed it.
	TakenOver bool               `json:"takenOver,omitempty"`
	Failure   *Failure           `json:"failure,omitempty"`
	Connect   map[string]Connect `json:"connect,omitempty"`
	// Objects lists what any revision made and nobody has seen go.
	Objects []Object `json:"objects,omitempty"`
	// Adopted lists those of them that existed before the release had them.
	Adopted []Object `json:"adopted,omitempty"`
	// Images are those of the newest revision and of the last deployed one, as far as they are known.
	Images []RevisionImages `json:"images,omitempty"`
}

// RevisionImages lists the container images that a revision's objects name. Its hooks do not count.
type RevisionImages struct {
	Revision Revision `json:"revision"`
	// Images is empty, and not nil, if they name none.
	Images []string `json:"images"`
}

// ImagesOf returns the images of one of the chart's revisions, or nil if they are not known.
func (c Chart) ImagesOf(revision Revision) []string {
	for _, known := range c.Images {
		if known.Revision == revision {
			return known.Images
		}
	}
	return nil
}

// Content names what the chart's revision holds. Revisions that repeat each other have the same.
func (c Chart) Content() string { return cmp.Or(c.Repeats, c.Revision.UID) }

// Connect is one of Zarf's connect strings.
type Connect struct {
	Description string `json:"description"`
	URL         string `json:"url"`
}

// Failure is why a chart or a component is failed.
type Failure struct {
	Step    string    `json:"step,omitempty"`
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
	Manual  []string  `json:"manual,omitempty"`
	Time    time.Time `json:"time"`
	// Since is when the unbroken run of failures began.
	Since time.Time `json:"since"`
	// Removal is set when the failure came in removing, not in deploying.
	Removal bool `json:"removal,omitempty"`
}

// Definition is a package's zarf.yaml. It is kept as JSON, so that fields
// which decklog does not read survive. [Concealment] says what becomes of its secrets.
type Definition struct {
	Version string `json:"version,omitempty"`
	// Digest identifies the source's content.
	Digest string `json:"digest,omitempty"`
	// Tool is the version of the program that deployed it.
	Tool string `json:"tool,omitempty"`
	// Connectivity is Zarf's packageConnectivity: [Connected] or [AirGapped].
	Connectivity string `json:"connectivity,omitempty"`
	// Package holds every top-level key but components.
	Package    map[string]json.RawMessage `json:"package"`
	Components []ComponentDefinition      `json:"components"`
	// GivenSecrets names the secrets that the user has given the package's deploys: variables, and the paths of package values.
	GivenSecrets []string `json:"givenSecrets,omitempty"`
	// Concealment is that of Package.
	Concealment
}

// Component returns a component's text, which is zero if the definition lacks it.
func (d Definition) Component(name string) ComponentDefinition {
	for _, c := range d.Components {
		if c.Name == name {
			return c
		}
	}
	return ComponentDefinition{}
}

// Ranks returns the place of each component, by its name.
func (d Definition) Ranks() map[string]int {
	ranks := make(map[string]int, len(d.Components))
	for i, c := range d.Components {
		ranks[c.Name] = i
	}
	return ranks
}

// WithForeign returns the definition with each component's Foreign set to a value.
func (d Definition) WithForeign(foreign bool) Definition {
	d.Components = slices.Clone(d.Components)
	for i := range d.Components {
		d.Components[i].Foreign = foreign
	}
	return d
}

// WithVersion returns the definition with another version, in its metadata too.
func (d Definition) WithVersion(version string) (Definition, error) {
	var metadata map[string]json.RawMessage
	err := json.Unmarshal(d.Package["metadata"], &metadata)
	if err != nil || metadata == nil {
		return d, errors.New("the definition has no metadata")
	}
	metadata["version"], _ = json.Marshal(version)
	d.Version, d.Package = version, maps.Clone(d.Package)
	d.Package["metadata"], err = json.Marshal(metadata)
	return d, err
}

// MadeByInstall reports whether the definition stands for a lone chart that was
// installed as Helm would. Unlike any in a zarf.yaml, that chart has no source.
func (d Definition) MadeByInstall() bool {
	var component struct {
		Charts []struct{ URL, LocalPath string }
	}
	return len(d.Components) == 1 && json.Unmarshal(d.Components[0].Spec, &component) == nil &&
		len(component.Charts) == 1 && component.Charts[0].URL+component.Charts[0].LocalPath == ""
}

// HasSensitiveVariables reports whether the definition declares one, or has an action that sets one.
func (d Definition) HasSensitiveVariables() bool { return len(d.SensitiveVariables()) > 0 }

// SensitiveVariables names those that the definition declares, or that its actions set.
func (d Definition) SensitiveVariables() (names []string) {
	for _, v := range d.variables() {
		if v.Sensitive {
			names = append(names, v.Name)
		}
	}
	return names
}

// VariableNames names the variables that the definition declares, or that its actions set.
func (d Definition) VariableNames() (names []string) {
	for _, v := range d.variables() {
		names = append(names, v.Name)
	}
	return names
}

func (d Definition) variables() []SetVariable {
	var variables []SetVariable
	_ = json.Unmarshal(d.Package["variables"], &variables) // it may have none
	for _, component := range d.Components {
		actions, _ := component.Actions()
		for _, action := range slices.Concat(actions.OnDeploy.Before, actions.OnDeploy.After, actions.OnDeploy.OnSuccess) {
			variables = append(variables, action.SetVariables...)
		}
	}
	return variables
}

// ComponentDefinition is one entry of a definition's components.
type ComponentDefinition struct {
	Name string          `json:"name"`
	Spec json.RawMessage `json:"spec"`
	// Foreign marks text read from the cluster. Its commands need consent.
	Foreign bool `json:"foreign,omitempty"`
	// Pushed is what its images' tags and its repositories' branches stand for in an air gap.
	Pushed Pushed `json:"pushed,omitzero"`
	// Removal is nil if it has no onRemove actions, or if an earlier decklog recorded it.
	Removal *RemovalInputs `json:"removal,omitempty"`
	Concealment
}

// Needs reads from the component's text which components it needs.
func (c ComponentDefinition) Needs() []string {
	var component struct {
		Needs []string `json:"x-needs"`
	}
	_ = json.Unmarshal(c.Spec, &component) // another writer's text need not have a list there
	return component.Needs
}

// DefinitionRecorded replaces the package's definition, and says which parts
// of the record the package no longer has. Dropped components stay in the
// definition, since removing them needs their text.
type DefinitionRecorded struct {
	Definition        Definition `json:"definition"`
	DroppedComponents []string   `json:"droppedComponents,omitempty"`
	DroppedReleases   []Release  `json:"droppedReleases,omitempty"`
}

// RecordAdopted replaces the record with what was found in the cluster.
type RecordAdopted struct {
	Target Target `json:"target"`
	// Writer is "zarf", "ledger ID", or empty if the secret was missing and
	// the record was taken from Helm's releases.
	Writer string `json:"writer,omitempty"`
	// Predecessor is the last event of another ledger's that the secret shows, even if Zarf has written it since.
	Predecessor Mark `json:"predecessor,omitzero"`
	// Fingerprint identifies the content of the secret that was read.
	Fingerprint string `json:"fingerprint,omitempty"`
	Message     string `json:"message"`
	Record      Record `json:"record"`
	// Instance is a digest of the secret's UID, which no other cluster has, even one that a backup was restored into.
	Instance string `json:"instance,omitempty"`
	// FirstDeployed and Changed are as the cluster tells them, if it does.
	FirstDeployed time.Time `json:"firstDeployed,omitzero"`
	Changed       time.Time `json:"changed,omitzero"`
	// Abandoned is the operation that the writer began and never ended.
	Abandoned string `json:"abandoned,omitempty"`
}

// RemovalObserved says that another tool or home removed the package: its secret and
// all its releases are gone.
type RemovalObserved struct{}

// SecretProjected says that the package secret matches the record again, or is
// gone if the package is.
type SecretProjected struct {
	// Restored is set when the secret had been lost or damaged.
	Restored bool `json:"restored,omitempty"`
	// Instance is as in [RecordAdopted], and empty if the secret is gone.
	Instance string `json:"instance,omitempty"`
}

// ProjectionAbandoned says that the user has given up on the cluster, so that
// recovery no longer tries to write the package secret.
type ProjectionAbandoned struct{}

// Type implements [Payload].
func (ProjectionAbandoned) Type() Type { return TypeProjectionAbandoned }

// Type implements [Payload].
func (DefinitionRecorded) Type() Type { return TypeDefinitionRecorded }

// Type implements [Payload].
func (RecordAdopted) Type() Type { return TypeRecordAdopted }

// Type implements [Payload].
func (RemovalObserved) Type() Type { return TypeRemovalObserved }

// Type implements [Payload].
func (SecretProjected) Type() Type { return TypeSecretProjected }
