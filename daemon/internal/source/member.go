package source

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/archive"
	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/signature"
	"github.com/decklog/decklog/daemon/scope"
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
	Overrides map[ChartName]Override
	// Sensitive names the variables that are so, whatever the package says.
	Sensitive []string
	// Omitted names those that an earlier package has exported without having been given them.
	Omitted []string
	// Awaited names those that earlier packages have yet to export.
	Awaited []string
}

// ChartName names a chart in a package.
type ChartName struct{ Component, Chart string }

// Override is what a bundle changes of a chart.
type Override struct {
	Namespace string
	Values    spec.Values
	// Gaps is as in [scope.Scope].
	Gaps spec.Values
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
func LoadMember(ctx context.Context, m Member, opts Options) (*spec.Package, []string, error) {
	r := newReader(ctx, opts)
	opened, err := r.openMember(m)
	if err != nil {
		return r.finish(nil, err)
	}
	return r.finish(r.loadOpened(opened))
}

// CheckMember verifies a package in a bundle, all that the bundle says of it apart from values, and that its tokens will be filled.
func CheckMember(ctx context.Context, m Member, opts Options) (Outline, error) {
	r := newReader(ctx, opts)
	defer r.close()
	opened, err := r.openMember(m)
	if err != nil {
		return Outline{}, r.outcome(err)
	} else if opened.Init {
		return Outline{Init: true}, nil
	}
	// As in UDS CLI, a bundle must name the signer of a signed package.
	at := position{file: r.name}
	if _, err := opts.Signature.Check(signedPart(opened)); errors.Is(err, signature.ErrUnverified) {
		return Outline{}, at.errorf("it is signed, and the bundle gives it neither publicKey nor keylessVerification; add one and build the bundle again, or give --verify=never")
	} else if err != nil {
		return Outline{}, at.errorf("%w", err)
	}

	r.dir, r.archive = opened.Dir, opened
	outline, err := r.outline(filepath.Join(opened.Dir, "zarf.yaml"))
	return outline, archiveName{folder: opened.Dir, archive: r.name}.inError(r.outcome(err))
}

// outline reads as much of a member as tells which variables it takes.
func (r *reader) outline(file string) (Outline, error) {
	def, err := r.resolveDefinition(file)
	if err != nil {
		return Outline{}, err
	}
	selected, err := def.selectComponents(r.opts.Components)
	if err != nil {
		return Outline{}, err
	}
	chosen := slices.DeleteFunc(slices.Clone(def.Components), func(c component) bool { return !selected[c.Name] })
	withText := slices.DeleteFunc(slices.Clone(chosen), func(c component) bool { return len(c.Charts)+len(c.Manifests)+len(c.Files) == 0 })
	if _, err := r.fetchBuilt(def, withText); err != nil {
		return Outline{}, err
	}
	for _, c := range withText {
		c.Images, c.ImageArchives, c.Repos, c.DataInjections = nil, nil, nil, nil
		if _, err := r.readComponent(def.Metadata.Name, c, true); err != nil {
			return Outline{}, err
		}
	}

	s := scope.Scope{Constants: def.constants()}
	uses := r.knownVariables(def, chosen, &s)
	known := slices.Collect(maps.Keys(r.opts.Variables))
	for _, v := range def.Variables {
		known = append(known, v.Name)
	}
	ahead := s.Awaiting(known)
	return Outline{
		Version: def.Metadata.Version, Pushes: !def.Metadata.YOLO && slices.ContainsFunc(chosen, component.needsMirroring),
		Variables: slices.Sorted(maps.Keys(uses.names)), TakesOthers: uses.mayTakeOthers(chosen),
	}, errors.Join(r.checkTokens(chosen, ahead), r.checkCommands(def, chosen, ahead))
}

func (r *reader) openMember(m Member) (*archive.Package, error) {
	r.member, r.name = m, m.Source
	dir, err := r.tempDir()
	if err != nil {
		return nil, err
	}
	opened, err := archive.OpenLayers(r.ctx, m.Blobs, m.Manifest, filepath.Join(dir, "package"))
	if err != nil {
		return nil, position{file: r.name}.errorf("%s", fetch.RedactURLs(err.Error()))
	}
	return opened, nil
}

// rename makes a definition the member's, as UDS CLI records it.
func (m Member) rename(d *definition) {
	if m.Name == "" {
		return
	}
	if d.Metadata.Annotations == nil {
		d.Metadata.Annotations = map[string]string{}
	}
	d.Metadata.Name = m.Name
	d.Metadata.Annotations[events.BundleNameAnnotation], d.Metadata.Annotations[events.BundleVersionAnnotation] = m.Bundle.Name, m.Bundle.Version
}

// moveCharts applies the overrides' namespaces.
func (m Member) moveCharts(d *definition) error {
	var errs errorList
	moves := map[string][]string{}
	for _, c := range d.Components {
		for i, ch := range c.Charts {
			if namespace := m.Overrides[ChartName{c.Name, ch.Name}].Namespace; namespace != "" {
				errs.checkName(ch.at("namespace"), "namespace of the bundle's override", namespace, labelRule)
				c.Charts[i].Namespace = namespace
				moves[ch.Namespace] = append(moves[ch.Namespace], namespace)
			}
		}
	}
	d.followCharts(moves)
	return errs.err()
}

// warnOfUnusedOverrides warns of each override that names no chart.
func (r *reader) warnOfUnusedOverrides(d *definition) {
	unused := maps.Clone(r.member.Overrides)
	for _, c := range d.Components {
		for _, ch := range c.Charts {
			delete(unused, ChartName{c.Name, ch.Name})
		}
	}
	var names []string
	for name := range unused {
		names = append(names, name.Component+"."+name.Chart)
	}
	if slices.Sort(names); len(names) > 0 {
		r.warnf(position{file: r.name}, "the bundle's overrides of %s have no effect, as the package has no such chart", strings.Join(names, ", "))
	}
}
