// Package spec describes a package that is ready to deploy, whatever it was
// read from. It lives in memory only: unlike events, it holds values and secrets.
package spec

import (
	"context"
	"iter"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// Package is the desired state that a deploy applies. Package load makes one from a source.
type Package struct {
	Name string
	// Override is the namespace that replaced the package's own, if any.
	Override string
	// Definition is stored in the ledger and the package secret. The components'
	// actions are read from it.
	Definition events.Definition
	// Provenance says where the source came from.
	Provenance events.Provenance
	// Components lists all that the package declares, in order of deployment.
	Components []Component
	// Scope holds the variables and values that the deploy starts with.
	Scope scope.Scope
	// Secrets says which secrets in the scope are the user's.
	Secrets Secrets
	// Mirrored is set if a selected component lists images or repositories.
	Mirrored bool
	// Built is set for a package that Zarf has built. Only such a one holds what it lists.
	Built *Built
	// AlwaysConnected is Zarf's metadata.yolo.
	AlwaysConnected bool
	// TempDir is the folder in which the package's temporary one is.
	TempDir string
	// TakeOwnership adopts the objects that exist already, whoever owns them. With
	// [ChartOptions.ManageNamespaces], it also adopts their namespaces.
	TakeOwnership bool
	// ResetValues forgets the values that another tool gave the releases. Otherwise they stay beneath the package's.
	ResetValues bool
	// Close, if set, deletes the package's temporary files. Package load always sets it.
	Close func()
}

// Secrets names a deploy's secrets: a variable by its name, and a package value by its path, as in .db.password.
type Secrets struct {
	// Given have a value of the user's own. Reset were given as empty, or as the package's default.
	Given, Reset []string
	// Needed lists what the selected components read: variables that are not given, and paths with all that is below them.
	Needed []string
}

// DryRun holds the flags that only a dry run has.
type DryRun struct {
	// Client makes a template's lookups find nothing, and sends the server no object to try.
	Client bool
	// HideSecrets leaves Secrets out of the manifests, and masks the secrets in the other objects.
	HideSecrets bool
}

// Selected yields the charts to apply, in order, each with its component's name.
func (p *Package) Selected() iter.Seq2[string, Chart] {
	return func(yield func(string, Chart) bool) {
		for _, component := range p.Components {
			for _, chart := range component.Charts {
				if component.Selected && !yield(component.Name, chart) {
					return
				}
			}
		}
	}
}

// Component is a group of charts that is deployed as a whole or not at all.
type Component struct {
	Name     string
	Selected bool
	// Charts lists the component's charts, then its manifests. Those of a
	// component that is not selected have no files and no values.
	Charts []Chart
	// OnDeploy is as its author wrote it, whereas the definition's lacks the credentials in URLs.
	OnDeploy events.ActionSet
	// Checks are the objects of the component's health checks.
	Checks []events.Object
	// PlaceFiles, if set, writes the component's files to this machine.
	PlaceFiles func(*scope.Scope) error
	// Images and Repositories are those that a built package holds for the component.
	Images       []Image
	Repositories []Repository
	Injections   []Injection
}

// Chart is one Helm release to install or upgrade.
type Chart struct {
	// Name is as the package's definition gives it, and Version as the chart does.
	Name    string
	Version string
	Release events.Release
	NoWait  bool
	Options ChartOptions
	// MovedFrom is the namespace that the package's override has replaced, if any. No object may name it.
	MovedFrom string
	// Provenance is the chart's own if it was downloaded, and otherwise the package's.
	Provenance events.Provenance
	// Files is the chart's content, subcharts included.
	Files  []File
	Values Values
	// Bind, if set, returns the files and values to use in their place. It is
	// called just before the chart is applied, with the variables and values as
	// they are then, and may be called earlier as a check. It has no side effects.
	Bind func(*scope.Scope) ([]File, Values, error)
	// SkipSchema turns off the check against the chart's values schema.
	SkipSchema bool
	ServerSide ServerSide
	// Labels are added to those of Helm's record. The value "null" takes one away.
	Labels map[string]string
	// PostRenderer, if set, changes the chart's output.
	PostRenderer *PostRenderer
}

// PostRenderer changes the objects that a chart has rendered.
type PostRenderer struct {
	// Run is given YAML documents and returns those to use. It may be called earlier as a check.
	Run func(ctx context.Context, manifest string) (string, error)
	// Hooks is set if it is given the hooks too, as in Helm 4.
	Hooks bool
}

// ServerSide says whether a chart's objects are merged by the server or by the client.
type ServerSide string

// The values of Helm's --server-side and of Zarf's serverSideApply. The zero value means auto.
const (
	// ServerSideAuto applies a new release on the server, and any other as its newest revision was.
	ServerSideAuto  ServerSide = "auto"
	ServerSideTrue  ServerSide = "true"
	ServerSideFalse ServerSide = "false"
)

// Bound returns the chart with the files and values that Bind gives for a scope.
func (c Chart) Bound(s *scope.Scope) (bound Chart, err error) {
	if c.Bind != nil {
		c.Files, c.Values, err = c.Bind(s)
	}
	return c, err
}

// File is a file of a chart, named by its slash-separated path in the chart.
type File struct {
	Name string
	Data []byte
}

// Values are a chart's values. They have no fixed schema.
type Values = scope.Values
