// Package history reads and writes Helm's records of a release, and says what they mean: which revision is deployed,
// who wrote it, which revisions are the same state, and which may be trimmed. Only [Store] talks to the cluster.
package history

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Method is how a revision's objects were applied.
type Method string

// Helm 3 knows only the client's side, and writes no method.
const (
	ClientSide Method = "csa"
	ServerSide Method = "ssa"
)

// manifestFile stands in errors for the template of a document that names none.
const manifestFile = "a manifest"

// Revision is one revision of a release. Its JSON is the payload of Helm's record.
type Revision struct {
	*release.Release
	Extras

	// record is the metadata of its Secret, and nil until it is stored.
	record *metav1.ObjectMeta
	parser *manifest.Parser
	// These are each worked out once, for the revision and its clones. fixed is the start of its payload.
	fixed  [compressions]func() (gzipStream, error)
	output func() output
	images func() []string
}

// Extras is the part of a record's payload that Helm 3's driver would drop.
type Extras struct {
	Method    Method          `json:"apply_method,omitempty"`
	Sensitive Places          `json:"decklog_sensitive,omitzero"`
	Inherited InheritedValues `json:"decklog_inherited,omitzero"`
	// Inputs is a digest of all that the user gave to the render. It has no key, so that every
	// home gets the same. It may therefore be kept only here, beside the values.
	Inputs string `json:"decklog_inputs,omitempty"`
	// Adopted lists the objects that the revision took over, for a home that finds it before the package secret has them.
	Adopted []events.Object `json:"decklog_adopted,omitempty"`
	// Earlier outlines the revisions before a deployed one.
	Earlier []Outline `json:"decklog_earlier,omitempty"`
	// Receipts holds, sorted, the [object.Target.Receipt] of each object as the revision has applied it.
	Receipts []string `json:"decklog_receipts,omitempty"`
	// ExtraKeys holds, for each Secret by its NAMESPACE/NAME, the keys that it had beyond the revision's once that was applied.
	ExtraKeys map[string][]string `json:"decklog_extra_keys,omitempty"`
	// CRDs says how the cluster's CRDs compared with the chart's crds folders.
	CRDs ComparedCRDs `json:"decklog_crds,omitzero"`
}

// ComparedCRDs is the result of comparing some files with the cluster's CRDs. It holds for as long as both stay the same. To
// compare them again would take longer than all the rest of most deploys, as the CRDs of one chart can have megabytes.
type ComparedCRDs struct {
	// Files is the digest of the files.
	Files string        `json:"files"`
	Live  []ComparedCRD `json:"live"`
}

// ComparedCRD is one state of a CRD in the cluster, and whether that differs from a chart's.
type ComparedCRD struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	// Defines is the kind, as KIND.GROUP.
	Defines string `json:"defines"`
	Differs bool   `json:"differs,omitempty"`
}

// NewRevision returns a revision whose manifest and hooks have their final text. The record is nil unless it is stored.
func NewRevision(rel *release.Release, extras Extras, record *metav1.ObjectMeta, parser *manifest.Parser) *Revision {
	r := &Revision{Release: rel, Extras: extras, record: record, parser: parser}
	r.output = sync.OnceValue(func() output { return outputOf(r) })
	for how := range compressions {
		r.fixed[how] = sync.OnceValues(func() (gzipStream, error) { return compressFixed(rel, how) })
	}
	r.images = sync.OnceValue(func() []string { return compare.Images(object.Bodies(r.Objects().Mentioning(`"image"`))...) })
	return r
}

// Clone returns a copy whose status, labels and runs of hooks may be changed.
func (r *Revision) Clone() *Revision {
	clone := *r
	clone.Release = new(*r.Release)
	clone.Info = new(*r.Info)
	clone.Labels = maps.Clone(r.Labels)
	clone.Hooks = slices.Clone(r.Hooks)
	for i, hook := range clone.Hooks {
		clone.Hooks[i] = new(*hook)
	}
	return &clone
}

// ObjectsOnly returns a copy that keeps nothing else in memory: no chart, no hook, no value and no other revision.
func (r *Revision) ObjectsOnly() *Revision {
	bare := &release.Release{Name: r.Name, Namespace: r.Namespace, Version: r.Version, Info: new(*r.Info), Manifest: r.Manifest}
	return NewRevision(bare, Extras{Method: r.Method}, r.record, r.parser.Keeping(manifestFile, r.Manifest))
}

// ID identifies the revision. It is zero for nil, and has no UID until the revision is stored.
func (r *Revision) ID() (id events.Revision) {
	if r != nil {
		id.Number = r.Version
	}
	if r != nil && r.record != nil {
		id.UID = string(r.record.UID)
	}
	return id
}

// Is reports whether the revision, which may be nil, has one of some statuses.
func (r *Revision) Is(statuses ...release.Status) bool {
	return r != nil && slices.Contains(statuses, r.Info.Status)
}

// Succeeded reports whether the revision is deployed, or was.
func (r *Revision) Succeeded() bool { return r.Is(release.StatusDeployed, release.StatusSuperseded) }

// Created returns when the revision was stored, by the server's clock.
func (r *Revision) Created() time.Time { return r.record.CreationTimestamp.Time }

// IsServerSide reports whether the revision's objects are merged by the server.
func (r *Revision) IsServerSide() bool { return r.Method == ServerSide }

// Objects returns the objects of the revision, which may be nil, less its hooks.
func (r *Revision) Objects() manifest.Manifest {
	if r == nil {
		return manifest.Manifest{}
	}
	return r.parser.Parse(manifestFile, r.Manifest)
}

// ObjectsOf returns the objects of one of the revision's hooks.
func (r *Revision) ObjectsOf(hook *release.Hook) manifest.Manifest {
	return r.parser.Parse(hook.Path, hook.Manifest)
}

// WithHooks returns the revision's objects, and then those of its hooks.
func (r *Revision) WithHooks() manifest.Manifest {
	all := []manifest.Manifest{r.Objects()}
	for _, hook := range r.Hooks {
		all = append(all, r.ObjectsOf(hook))
	}
	return manifest.Join(all...)
}

// Listed names the objects of the revision, which may be nil, less its hooks.
func (r *Revision) Listed(namer object.Namer) object.Set {
	if r == nil {
		return nil
	}
	return object.SetOf(r.Objects().Names(namer, r.Namespace))
}

// ShippedCRDs returns the files in the crds folders of the revision's chart. Those of subcharts are not stored.
func (r *Revision) ShippedCRDs() manifest.Files { return ShippedCRDs(r.Chart, r.parser) }

// ShippedCRDs returns the files in the crds folders of a chart, which may be nil, and of its subcharts.
func ShippedCRDs(loaded *chart.Chart, parser *manifest.Parser) (files manifest.Files) {
	if loaded == nil {
		return nil
	}
	for _, crd := range loaded.CRDObjects() {
		files = append(files, parser.File(crd.Filename, crd.File.Data))
	}
	return files
}

// Metadata returns the metadata of the revision's chart, which is empty if the record has none.
func (r *Revision) Metadata() *chart.Metadata {
	if r.Chart == nil || r.Chart.Metadata == nil {
		return &chart.Metadata{}
	}
	return r.Chart.Metadata
}

// Text returns a release's manifest and hooks as one text.
func Text(rel *release.Release) string {
	var text strings.Builder
	text.WriteString(rel.Manifest)
	for _, hook := range rel.Hooks {
		text.WriteString("\n" + hook.Manifest)
	}
	return text.String()
}
