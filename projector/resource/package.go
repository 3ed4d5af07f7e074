// Package resource shows a package's state the way kubectl sees it: as the
// Package custom resource and as Kubernetes Events. It is pure.
package resource

import (
	_ "embed"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const (
	// CRDName is the name of the CustomResourceDefinition.
	CRDName = "packages.decklog.dev"
	// Finalizer holds a deleted Package until the package is removed.
	Finalizer = "decklog.dev/removal"
)

// CRD is the CustomResourceDefinition, as YAML.
//
//go:embed crd.yaml
var CRD string

// CRDs returns the API resource of [CRD].
func CRDs() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
}

// Packages returns the API resource of [Package].
func Packages() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "decklog.dev", Version: "v1alpha1", Resource: "packages"}
}

// Package is the custom resource.
type Package struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

// Spec says which package a [Package] stands for.
type Spec struct {
	Package  string `json:"package"`
	Override string `json:"namespaceOverride,omitempty"`
	Version  string `json:"version,omitempty"`
}

// Status is the state of a package. crd.yaml describes its fields.
type Status struct {
	Phase              events.Phase       `json:"phase,omitempty"`
	Reason             events.Reason      `json:"reason,omitempty"`
	Message            string             `json:"message,omitempty"`
	Manual             []string           `json:"manualSteps,omitempty"`
	Generation         int                `json:"generation"`
	ObservedGeneration int64              `json:"observedGeneration"`
	RetryAttempt       int                `json:"retryAttempt"`
	Charts             []Chart            `json:"charts,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

// Chart is the state of one release.
type Chart struct {
	Component string        `json:"component"`
	Namespace string        `json:"namespace"`
	Release   string        `json:"release"`
	Revision  int           `json:"revision"`
	Status    events.Status `json:"status"`
	Dropped   bool          `json:"dropped,omitempty"`
	// Result is what the operation that has failed did with the chart.
	Result events.ChartResult `json:"result,omitempty"`
}

// Describe returns current, which may be zero, with the metadata and the spec
// that the package should have.
func Describe(p *projector.Package, current Package) Package {
	current.APIVersion, current.Kind = Packages().GroupVersion().String(), "Package"
	current.Name, current.Namespace = p.Key.Slug(), p.Key.StateNamespace
	current.Spec = Spec{Package: p.Key.Package, Override: p.Key.Override, Version: p.Definition.Version}
	if current.DeletionTimestamp == nil && !slices.Contains(current.Finalizers, Finalizer) {
		current.Finalizers = append(slices.Clone(current.Finalizers), Finalizer)
	}
	return current
}

// StatusOf returns the status that current should have.
func StatusOf(p *projector.Package, current Package) Status {
	status := Status{
		Phase: p.Phase, Reason: p.Reason, Message: p.Message, Manual: p.Manual, Generation: p.Generation,
		ObservedGeneration: current.Generation, Conditions: slices.Clone(current.Status.Conditions),
	}
	results := map[events.Release]events.ChartResult{}
	if failed := p.Phase == events.PhaseFailed || p.Phase == events.PhaseRemovalFailed; failed && p.Progress != nil {
		for _, chart := range p.Progress.Charts {
			results[chart.Release] = chart.Result
			if chart.Result.Done() && chart.Undo.Done() {
				results[chart.Release] = chart.Undo
			}
		}
	}
	for component, chart := range p.Charts() {
		status.Charts = append(status.Charts, Chart{
			component.Name, chart.Release.Namespace, chart.Release.Name, chart.Revision.Number, chart.Status, chart.Dropped, results[chart.Release],
		})
	}
	if p.Operation != nil {
		for _, step := range p.Operation.Steps {
			if !step.Done() {
				status.RetryAttempt = max(status.RetryAttempt, step.Tries-1)
			}
		}
	}

	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionFalse, Reason: string(p.Phase), Message: p.Message,
		ObservedGeneration: current.Generation, LastTransitionTime: metav1.NewTime(p.Changed).Rfc3339Copy(),
	}
	if p.Phase == events.PhaseReady {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	// Homes know of different drift, so only one that observes it changes this condition. Others would fight over it.
	if len(p.Drift) > 0 && meta.FindStatusCondition(status.Conditions, driftCondition) == nil {
		drifted := DriftCondition(p, current)
		drifted.LastTransitionTime = metav1.NewTime(p.Drift[0].Found).Rfc3339Copy()
		status.Conditions = append(status.Conditions, drifted)
	}
	return status
}
