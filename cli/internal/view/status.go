package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// Package is the full report on a package.
type Package struct {
	Summary
	Manual     []string    `json:"manualSteps,omitempty"`
	Components []Component `json:"components"`
	// Operation is the open operation, or else the last.
	Operation *Operation   `json:"operation,omitempty"`
	Good      []Generation `json:"goodGenerations"`
	// Abandoned is another machine's operation that is still to be settled.
	Abandoned string `json:"abandoned,omitempty"`
	// Bundle is the one that it was deployed from, if any.
	Bundle events.Bundle `json:"bundle,omitzero"`
	// NotPushed is set if it lists images or repositories, and its deploy was a connected one.
	NotPushed *NotPushed `json:"notPushed,omitempty"`
	// KeptData is the stored data that its releases are done with.
	KeptData []events.KeptData `json:"keptData,omitempty"`
	// Drift is what a daemon or a refresh has recorded, and has not seen clear.
	Drift []projector.Drift `json:"drift,omitempty"`
	// Health is set only if the cluster was asked.
	Health *Health `json:"health,omitempty"`
	// Mirror is about the whole ledger, and is set only for its present state.
	Mirror *mirror.Lag `json:"mirror,omitempty"`
	// Progress is set while the package is not Ready, if its record has one.
	Progress *Progress `json:"progress,omitempty"`
	// Hooks and NextSteps are set only by status. NextSteps includes the manual steps.
	Hooks     *Hooks   `json:"hooks,omitempty"`
	NextSteps []string `json:"nextSteps,omitempty"`

	// lastSucceeded is set if the package's own operations have left it Ready, whatever another tool has done since.
	lastSucceeded bool
	// unchangedSinceGeneration is set if the package runs just what its newest good generation had.
	unchangedSinceGeneration bool
	// askedHelm is set once [Package.AddImages] has been called.
	askedHelm bool
}

// Component is a component in a [Package].
type Component struct {
	Name    string        `json:"name"`
	Status  events.Status `json:"status"`
	Dropped bool          `json:"dropped"`
	Message string        `json:"message,omitempty"`
	Charts  []Chart       `json:"charts"`
}

// Chart is a release in a [Component].
type Chart struct {
	Name       string        `json:"name"`
	Version    string        `json:"version"`
	Namespace  string        `json:"namespace"`
	Release    string        `json:"release"`
	Status     events.Status `json:"status"`
	Revision   int           `json:"revision"`
	HelmStatus string        `json:"helmStatus"`
	Dropped    bool          `json:"dropped"`
	Reason     events.Reason `json:"reason,omitempty"`
	Message    string        `json:"message,omitempty"`
	// Images are those that the objects of Revision name. The list is nil if they are not known.
	Images       []string          `json:"images,omitzero"`
	LastDeployed *DeployedRevision `json:"lastDeployed,omitempty"`

	revision events.Revision
}

// Operation is an operation in a [Package].
type Operation struct {
	ID      string               `json:"id"`
	Kind    events.OperationKind `json:"kind"`
	Actor   events.Actor         `json:"actor"`
	Started time.Time            `json:"started"`
	Open    bool                 `json:"open"`
	// Orphaned is set if it is open and no process is working on it.
	Orphaned bool   `json:"orphaned"`
	Step     string `json:"step,omitempty"`
	Try      int    `json:"try,omitempty"`
	Waiting  string `json:"waitingFor,omitempty"`
	// UnderWay lists the steps that have begun and are not done. The fields above repeat the last.
	UnderWay []RunningStep `json:"underWay,omitempty"`
}

// RunningStep is a step of an open [Operation].
type RunningStep struct {
	ID       string           `json:"step"`
	Try      int              `json:"try"`
	Waiting  string           `json:"waitingFor,omitempty"`
	Troubles []events.Trouble `json:"troubles,omitempty"`
}

// NewPackage reports on a package. Owned says whether a live process has it.
func NewPackage(p *projector.Package, owned bool) Package {
	report := Package{Summary: NewSummary(p.Summary()), Manual: p.Manual, Abandoned: p.Abandoned, Drift: p.Drift, Components: []Component{}, Good: newGenerations(p)}
	report.ClusterName = cmp.Or(p.Target.Label(), report.ClusterName)
	report.Bundle, report.KeptData = p.Definition.Bundle(), p.KeptData
	if images, repositories := p.NotPushed(); len(images)+len(repositories) > 0 {
		report.NotPushed = &NotPushed{images, repositories}
	}
	for _, c := range p.Components {
		component := Component{Name: c.Name, Status: c.Status, Dropped: c.Dropped, Charts: []Chart{}}
		if c.Status == events.StatusFailed && c.Failure != nil {
			component.Message = c.Failure.Message
		}
		for _, chart := range c.Charts {
			component.Charts = append(component.Charts, newChart(chart, p.DriftOf(events.Drift{Release: chart.Release})))
		}
		report.Components = append(report.Components, component)
	}
	report.Progress = newProgress(p, p.Open() && !owned)
	report.lastSucceeded = p.Phase == events.PhaseReady
	report.unchangedSinceGeneration = len(p.Good) > 0 && p.Runs(p.Good[len(p.Good)-1])
	if op := p.Operation; op != nil {
		report.Operation = &Operation{ID: op.ID, Kind: op.Kind, Actor: op.Actor, Started: op.Started, Open: p.Open(), Orphaned: p.Open() && !owned}
		for _, step := range op.Steps {
			if p.Open() && step.Tries > 0 && !step.Done() {
				report.Operation.Step, report.Operation.Try, report.Operation.Waiting = step.ID, step.Tries, step.Waiting
				report.Operation.UnderWay = append(report.Operation.UnderWay, RunningStep{step.ID, step.Tries, step.Waiting, step.Troubles})
			}
		}
	}
	return report
}

// newChart shows Helm's revision as it was last seen, which is another tool's if the release has a drift.
func newChart(c events.Chart, drift *projector.Drift) Chart {
	chart := Chart{
		Name: c.Name, Version: c.Version, Namespace: c.Release.Namespace, Release: c.Release.Name,
		Status: c.Status, Revision: c.Revision.Number, HelmStatus: c.HelmStatus, Dropped: c.Dropped,
		Images: c.ImagesOf(c.Revision), LastDeployed: lastDeployed(c), revision: c.Revision,
	}
	if c.Status == events.StatusFailed && c.Failure != nil {
		chart.Reason, chart.Message = c.Failure.Reason, c.Failure.Message
	}
	if drift != nil {
		chart.Revision, chart.HelmStatus = drift.Revision.Number, cmp.Or(drift.Status, "uninstalled")
		chart.Images, chart.LastDeployed, chart.revision = c.ImagesOf(drift.Revision), nil, drift.Revision
	}
	return chart
}

// PrintStatus prints all of a report.
func PrintStatus(w io.Writer, p Package) error {
	var out console.Buffer
	out.Linef("Package:    %s", strings.TrimSpace(phrase.Label(p.Name, p.Override)+" "+p.Version))
	if p.Bundle.Name != "" {
		out.Linef("Bundle:     %s", p.Bundle)
	}
	if p.Cluster == events.LocalCluster {
		out.Linef("Cluster:    none; only this home's ledger has it on record")
	} else if p.ClusterName != "" && p.ClusterName != p.Cluster && p.ClusterName != p.Server {
		out.Linef("Cluster:    %s (%s)", p.ClusterName, p.Server)
	}
	if p.Stale != "" {
		out.Linef("Stale:      in the cluster, %s; what follows is older", p.Stale)
	}
	out.Linef("Phase:      %s (%s), since %s", p.Phase, p.Reason, phrase.Time(p.LastChanged))
	if p.Message != "" {
		out.Linef("Message:    %s", p.Message)
	}
	writeHealthLine(&out, p.Health)
	if p.NotPushed != nil {
		out.Linef("Not pushed: %s", p.NotPushed)
	}
	if p.Phase != events.PhaseRemoved {
		out.Linef("Generation: %d%s", p.Generation, formatGenerations(p.Good))
	}
	if op := p.Operation; op != nil {
		out.Linef("Operation:  %s %s by %s, started %s", op.Kind, op.ID, op.Actor, phrase.Time(op.Started))
		for _, step := range op.UnderWay {
			out.Linef("Step:       %s, try %d", step.ID, step.Try)
			if step.Waiting != "" {
				out.Linef("Waiting:    for %s", step.Waiting)
			}
			for _, trouble := range step.Troubles {
				out.Linef("Trouble:    %s", trouble)
			}
		}
		if op.Orphaned && p.Blocked == "" {
			out.Linef("Owner:      gone; no process works on the operation")
		}
	}
	if p.Blocked != "" {
		out.Linef("Blocked:    %s", p.Blocked)
	}
	if p.Abandoned != "" {
		out.Linef("Abandoned:  operation %s is not settled yet", p.Abandoned)
	}
	writeHookLines(&out, p.Hooks)
	if lag := p.Mirror; lag != nil && lag.Events == 0 {
		out.Linef("Mirror:     up to date at %s", lag.Server)
	} else if lag != nil {
		out.Linef("Mirror:     %s behind at %s", phrase.Count(lag.Events, "event"), lag.Server)
	}
	writeCharts(&out, p)
	writeUnhealthy(&out, p.Health)
	writeImages(&out, p)
	writeGenerations(&out, p)
	var kept []string
	for _, data := range p.KeptData {
		kept = append(kept, fmt.Sprintf("%s, of release %s", data.Object, data.Release))
	}
	out.List("\nStored data that was kept:", kept)
	var drift []string
	for _, d := range p.Drift {
		drift = append(drift, d.String()+" (seen "+phrase.Time(d.Found)+")")
	}
	out.List("\nDrift on record (`decklog drift` compares now):", drift)
	out.Instructions("\nWhat to do:", p.NextSteps)
	return out.PrintTo(w)
}

func formatGenerations(good []Generation) string {
	var numbers []string
	for _, g := range good {
		numbers = append(numbers, fmt.Sprint(g.Number))
	}
	if len(numbers) == 0 {
		return ""
	}
	return " (ended Ready: " + strings.Join(numbers, ", ") + ")"
}

// PrintPhase prints a package's phase in a sentence, and any manual steps.
func PrintPhase(w io.Writer, p Package) error { return PrintPhases(w, []Package{p}) }

// PrintPhases is [PrintPhase] for several packages.
func PrintPhases(w io.Writer, packages []Package) error {
	var out console.Buffer
	for _, p := range packages {
		writePhase(&out, p)
		out.Instructions("What to do:", p.Manual)
	}
	return out.PrintTo(w)
}

func writePhase(b *console.Buffer, pkg Package) {
	switch name := phrase.Label(pkg.Name, pkg.Override); {
	case pkg.Phase == "": // it is another home's, and could not be read
	case pkg.Phase == events.PhaseReady:
		b.Linef("%s is Ready at generation %d.", name, pkg.Generation)
	case pkg.Message == "":
		b.Linef("%s is %s.", name, pkg.Phase)
	default:
		b.Linef("%s is %s (%s): %s", name, pkg.Phase, pkg.Reason, pkg.Message)
	}
}

// NotPushed lists what a connected deploy has left for the cluster to fetch.
type NotPushed struct {
	Images       []string `json:"images,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
}

func (n NotPushed) String() string {
	var parts []string
	if len(n.Images) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", phrase.Count(len(n.Images), "image"), phrase.FirstOf(n.Images, strings.Clone)))
	}
	if len(n.Repositories) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", phrase.Count(len(n.Repositories), "git repo"), phrase.FirstOf(n.Repositories, strings.Clone)))
	}
	return strings.Join(parts, " and ") + "; the deploy was a connected one, so the cluster must reach them where they are"
}
