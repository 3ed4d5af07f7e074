// Package helmchart loads a lone chart, with the flags of `helm upgrade --install`, as a package of one component.
package helmchart

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Load returns a package of one component with one chart. The package and
// the component are named after the release.
func Load(ctx context.Context, release, chart string, opts Options) (*spec.Package, error) {
	if err := opts.check(release); err != nil {
		return nil, err
	}
	merged, err := mergeValues(ctx, opts.Values)
	if err != nil {
		return nil, err
	}
	if opts.Devel {
		opts.Version = cmp.Or(opts.Version, ">0.0.0-0")
	}
	loaded, err := opts.Download.Find(ctx, fetch.Lookup{Chart: chart, Repo: opts.Repo, Version: opts.Version, UpdateDependencies: opts.DependencyUpdate})
	if err != nil {
		return nil, err
	}
	if err := fetch.CheckInstallable(loaded.Chart); err != nil {
		return nil, err
	}
	if opts.Warn != nil {
		for _, warning := range fetch.Warnings(loaded.Chart) {
			opts.Warn(warning)
		}
	}
	if !opts.SkipSchema {
		if err := checkValueKeys(loaded.Chart, merged); err != nil {
			return nil, err
		}
	}

	namespace := cmp.Or(opts.Namespace, "default")
	c := spec.Chart{
		Name:    loaded.Name(),
		Version: loaded.Metadata.Version,
		Release: events.Release{Namespace: namespace, Name: release},
		NoWait:  !opts.Wait,
		Values:  merged,
		Options: opts.Install,

		Provenance: loaded.Provenance,
		ServerSide: opts.ServerSide, Labels: opts.Labels, SkipSchema: opts.SkipSchema,
	}
	if opts.PostRenderer != "" {
		c.PostRenderer, err = findPostRenderer(opts.PostRenderer, opts.PostRendererArgs)
		if err != nil {
			return nil, err
		}
	}
	for _, f := range loaded.Raw {
		c.Files = append(c.Files, spec.File{Name: f.Name, Data: f.Data})
	}
	definition, err := recordedDefinition(c, opts.Tool)
	if err != nil {
		return nil, err
	}
	return &spec.Package{
		Name:       release,
		Override:   namespace,
		Definition: definition,
		Provenance: loaded.Provenance,
		Components: []spec.Component{{Name: release, Selected: true, Charts: []spec.Chart{c}}},
	}, nil
}
