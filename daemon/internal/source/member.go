package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Member is a package in a bundle, with what the bundle makes of it.
type Member struct {
	// Name replaces the package's own.
	Name   string
	Bundle events.Bundle
	// Source is how messages call it.
	Source   string
	Blobs    spec.Blobs
	Manifest archive.Manifest
	// Signer has signed the bundle, and counts unless the package has one of its own.
	Signer    string
	Overrides map[content.ChartName]content.Override
	// Sensitive names the variables that are so, whatever the package says.
	Sensitive []string
	// Omitted names those that an earlier package has exported without having been given them.
	Omitted []string
	// Awaited names those that earlier packages have yet to export.
	Awaited []string
}

// Outline is what a bundle has to know of a package before it deploys any.
type Outline struct {
	// Init is set for one of the kind that `zarf init` deploys. It has nothing else.
	Init    bool
	Version string
	// Pushes is set if it has images or repositories to push, unless its deploy is a connected one.
	Pushes bool
	// Variables are those that it declares or refers to. TakesOthers is set if it may take more, as a program that it runs can.
	Variables   []string
	TakesOthers bool
}

// LoadMember is [Load] for a package in a bundle.
func LoadMember(ctx context.Context, m Member, opts Options) (pkg *spec.Package, err error) {
	w := newWorkspace(opts)
	opened, err := m.open(ctx, w.temp)
	if err == nil {
		pkg, err = loadOpened(ctx, w, opened, m, opts)
	}
	return w.handOver(ctx, pkg, err)
}

// CheckMember verifies a package in a bundle, all that the bundle says of it apart from values, and that its tokens will be filled.
func CheckMember(ctx context.Context, m Member, opts Options) (Outline, error) {
	w := newWorkspace(opts)
	defer w.close()
	opened, err := m.open(ctx, w.temp)
	if err != nil {
		return Outline{}, w.outcome(ctx, err)
	}
	if opened.IsInit() {
		return Outline{Init: true}, nil
	}
	if err := opened.VerifyMember(opts.Signature); err != nil {
		return Outline{}, err
	}
	outline, err := readOutline(ctx, w, opened, m, opts)
	return outline, opened.NameInError(w.outcome(ctx, err))
}

// readOutline reads as much of a member as tells which variables it takes.
func readOutline(ctx context.Context, w *workspace, opened *built.Package, m Member, opts Options) (Outline, error) {
	d, err := draftOpened(ctx, w, opened, m, opts)
	if err != nil {
		return Outline{}, err
	}
	withText := slices.DeleteFunc(slices.Clone(d.selected), func(c zarfyaml.Component) bool { return len(c.Charts)+len(c.Manifests)+len(c.Files) == 0 })
	if err := opened.Unpack(ctx, withText); err != nil {
		return Outline{}, err
	}
	reader := d.reader(content.Store{Dir: opened.Dir(), Built: true, Temp: w.temp})
	for _, c := range withText {
		c.DataInjections = nil
		if _, err := reader.Component(ctx, d.pkg.Name, events.Provenance{}, c); err != nil {
			return Outline{}, err
		}
	}

	// No variable has its value yet, so each that is given or declared counts as one to come.
	uses := d.usage()
	uses.Awaited = slices.AppendSeq(slices.Clip(uses.Awaited), maps.Keys(d.variables.All))
	for _, v := range d.def.Variables {
		uses.Awaited = append(uses.Awaited, v.Name)
	}
	variables := uses.Variables()
	return Outline{
		Version: d.def.Metadata.Version, Pushes: d.pkg.Mirrored && !d.pkg.AlwaysConnected,
		Variables: slices.Sorted(maps.Keys(variables.Names)), TakesOthers: variables.Incomplete,
	}, uses.CheckFilled(opts.Prompt != nil)
}

func (m Member) open(ctx context.Context, temp *tempdir.Lazy) (*built.Package, error) {
	dir, err := temp.Path()
	if err != nil {
		return nil, err
	}
	return built.OpenMember(ctx, m.Source, m.Blobs, m.Manifest, dir)
}

// rename makes a definition the member's, as UDS CLI records it.
func (m Member) rename(d *zarfyaml.Definition) {
	if m.Name == "" {
		return
	}
	if d.Metadata.Annotations == nil {
		d.Metadata.Annotations = map[string]string{}
	}
	d.Metadata.Name = m.Name
	d.Metadata.Annotations[events.BundleNameAnnotation] = m.Bundle.Name
	d.Metadata.Annotations[events.BundleVersionAnnotation] = m.Bundle.Version
}

// moveCharts applies the overrides' namespaces.
func (m Member) moveCharts(d *zarfyaml.Definition) error {
	return d.MoveCharts(func(component, chart string) string {
		return m.Overrides[content.ChartName{Component: component, Chart: chart}].Namespace
	})
}

// warnOfUnusedOverrides warns of each override that names no chart.
func (m Member) warnOfUnusedOverrides(d *zarfyaml.Definition, warnings *diag.Warnings) {
	unused := maps.Clone(m.Overrides)
	for _, c := range d.Components {
		for _, ch := range c.Charts {
			delete(unused, content.ChartName{Component: c.Name, Chart: ch.Name})
		}
	}
	var names []string
	for name := range unused {
		names = append(names, name.Component+"."+name.Chart)
	}
	if slices.Sort(names); len(names) > 0 {
		warnings.Addf(diag.Position{File: m.Source}, "the bundle's overrides of %s have no effect, as the package has no such chart", strings.Join(names, ", "))
	}
}
