// Package diff describes how releases differ: from what a deploy would make them, from one
// generation to another, or from what was deployed. Every secret in it is masked. The JSON
// of its types is a contract, which docs/reference/changes.md describes.
package diff

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Action is what becomes of a release, an object or a field.
type Action string

// The actions. The first five are for releases.
const (
	Install Action = "install"
	Upgrade Action = "upgrade"
	Leave   Action = "leave"
	Prune   Action = "prune"
	Remove  Action = "remove"

	Add    Action = "add"
	Change Action = "change"
	Delete Action = "delete"
	// Keep is for an object that leaves its release, and stays in the cluster.
	Keep Action = "keep"
)

// Unknown stands for a value that only the deploy will tell.
const Unknown = "(unknown)"

// Package is the difference in each release of a package.
type Package struct {
	Name     string `json:"name"`
	Override string `json:"namespaceOverride,omitempty"`
	// From and To are set if generations are compared.
	From *Generation `json:"from,omitempty"`
	To   *Generation `json:"to,omitempty"`
	// Only names the components that a rollback is limited to.
	Only     []string  `json:"only,omitempty"`
	Releases []Release `json:"releases"`
	// Commands are the package's own actions that would run. What they do cannot be known.
	Commands []Command `json:"commands,omitempty"`
	// Pushes are the images and repositories that the cluster's servers lack.
	Pushes []Push `json:"pushes,omitempty"`
	// Warnings are those that concern no release. They consist of decklog's words and of names.
	Warnings []string `json:"warnings,omitempty"`
}

// The kinds of [Push].
const (
	Image      = "image"
	Repository = "repository"
)

// Push is an image or a git repository that a deploy would send, or a rollback put back.
type Push struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// As lists its names on the server.
	As []string `json:"as,omitempty"`
	// Digest and Bytes are for an image. The latter counts only the blobs that would be uploaded.
	Digest string       `json:"digest,omitempty"`
	Bytes  int64        `json:"bytes,omitempty"`
	Refs   []events.Ref `json:"refs,omitempty"`
	// Back is set if the server has the image or the commits, and only their names would move back to them.
	Back bool `json:"back,omitempty"`
	// Unknown is set if the server could not be asked, and may have it already.
	Unknown bool `json:"unknown,omitempty"`
	// Failure says why the push would fail, if that can be seen. It quotes no server.
	Failure string `json:"failure,omitempty"`
}

// Changed reports whether any release differs or anything would be pushed, or may.
func (p Package) Changed() bool {
	return len(p.Pushes) > 0 || slices.ContainsFunc(p.Releases, func(r Release) bool { return r.Action != Leave })
}

// Generation is one side of a comparison of generations.
type Generation struct {
	Number  int          `json:"generation"`
	Version string       `json:"version,omitempty"`
	Phase   events.Phase `json:"phase,omitempty"`
	Time    time.Time    `json:"time,omitzero"`
	// By is who made it, if that is known.
	By string `json:"by,omitempty"`
	// Sensitive is set if its package had sensitive variables.
	Sensitive bool `json:"sensitiveVariables,omitempty"`
}

// Command is one of a package's actions.
type Command struct {
	Step  string `json:"step"`
	Title string `json:"title"`
}

// Release is the difference in one release. A component without one has its name alone.
type Release struct {
	Action    Action         `json:"action"`
	Component string         `json:"component"`
	Release   events.Release `json:"release,omitzero"`
	Why       string         `json:"why,omitempty"`
	// Before and After are nil where there is no revision, or none is known.
	Before  *events.Content `json:"before,omitempty"`
	After   *events.Content `json:"after,omitempty"`
	Objects []Object        `json:"objects,omitempty"`
	// Values are the keys of the values that differ.
	Values []Field `json:"values,omitempty"`
	Hooks  []Hook  `json:"hooks,omitempty"`
	// ChangedHooks are the hooks that the chart renders otherwise than before, whether they would run or not. Why names their events.
	ChangedHooks []Object `json:"changedHooks,omitempty"`
	// Unknown says what the rest does not cover, and why.
	Unknown  string   `json:"unknown,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Failure is the error with which the step is certain to fail as the cluster stands. A warning tells of it too.
	Failure string `json:"failure,omitempty"`
	// Undecided is set if Unknown is about fields whose recorded digests cannot be compared. Helm's records can tell.
	Undecided bool `json:"-"`
}

// Object is the difference in one object.
type Object struct {
	Action Action        `json:"action"`
	Object events.Object `json:"object"`
	Why    string        `json:"why,omitempty"`
	Fields []Field       `json:"fields,omitempty"`
	// Warnings say that data would be lost, or that the server would refuse the change.
	Warnings []string `json:"warnings,omitempty"`
}

// Field is the difference in one field.
type Field struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
	// Before and After are absent where the field is, and where only paths are known.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Manager has set the value that the cluster has, if that is not the chart's. Time is its last write to the object.
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// Hook is a hook that would run.
type Hook struct {
	Event    string        `json:"event"`
	Object   events.Object `json:"object"`
	Warnings []string      `json:"warnings,omitempty"`
}

// ActionOf says what became of something, given whether it exists before and after.
func ActionOf(before, after bool) Action {
	switch {
	case !before:
		return Add
	case !after:
		return Delete
	}
	return Change
}

// Drift is an object or a release that is no longer as deployed. Its fields go from the deployed value to the live one.
type Drift struct {
	Kind    events.DriftKind `json:"kind"`
	Release events.Release   `json:"release"`
	Object  events.Object    `json:"object,omitzero"`
	Message string           `json:"message"`
	Fields  []Field          `json:"fields,omitempty"`
	// Since is when another tool last wrote the release's record.
	Since time.Time `json:"since,omitzero"`
	// Unrepairable says why a repair cannot undo it.
	Unrepairable string `json:"unrepairable,omitempty"`
	// Repaired is set once a repair has.
	Repaired bool `json:"repaired,omitempty"`
}

// Drifts is how a package's releases differ from what was deployed.
type Drifts struct {
	Name           string  `json:"name"`
	Override       string  `json:"namespaceOverride,omitempty"`
	StateNamespace string  `json:"stateNamespace"`
	Drift          []Drift `json:"drift"`
	// Skipped says what was not compared, and why.
	Skipped []string `json:"skipped,omitempty"`
	// Kept names the stored data that a repair has left in the cluster, and says why.
	Kept []string `json:"kept,omitempty"`
	// Charts counts the package's releases.
	Charts int `json:"-"`
}
