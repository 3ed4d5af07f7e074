package compose

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

// buildBeta converts a v1beta1 source, and merges what it imports. Whatever looks like a token stays as it is.
func buildBeta(ctx context.Context, im *importer, doc zarfyaml.Document, opts Options) (Source, error) {
	beta, err := doc.Beta()
	if err != nil {
		return Source{}, err
	}
	im.target = target{cmp.Or(opts.Architecture, beta.Metadata.Architecture, runtime.GOARCH), opts.Flavor}
	d := &zarfyaml.Definition{
		Origin: beta.Origin, APIVersion: zarfyaml.V1alpha1, Kind: beta.Kind, Metadata: beta.Metadata.Convert(),
		Values: beta.Values, Documentation: beta.Documentation,
	}
	var declared []zarfyaml.Component
	var imported []zarfyaml.PackageValues
	for _, b := range beta.Components {
		if err := b.Check(); err != nil {
			return Source{}, err
		}
		declared = append(declared, zarfyaml.Component{Name: b.Name, Only: b.Only()})
		if !im.target.allows(b.Only()) {
			continue
		}
		c, values, err := im.flattenSpec(ctx, b.BetaSpec, []string{doc.File})
		if err != nil {
			return Source{}, err
		}
		c.Name, c.Description, c.Required, c.Needs = b.Name, b.Description, !b.Optional, b.Needs
		d.Components = append(d.Components, c)
		imported = append(imported, values)
	}
	inheritValues(&d.Values, imported)
	if err := im.target.check(d, declared); err != nil {
		return Source{}, err
	}
	im.target.stamp(d, declared, im.warnings)
	return Source{Definition: d}, checkChartSources(d.Components)
}

// flattenSpec converts a component and merges what it imports. It also returns the
// values of the imported files. chain lists the files that led to the component.
func (im *importer) flattenSpec(ctx context.Context, s zarfyaml.BetaSpec, chain []string) (zarfyaml.Component, zarfyaml.PackageValues, error) {
	if s.Service != "" {
		return zarfyaml.Component{}, zarfyaml.PackageValues{}, s.At("service").Errorf("a service makes this an init package, which is not supported; run zarf init")
	}
	if len(s.Import.Local) == 0 {
		return s.Convert(), zarfyaml.PackageValues{}, nil
	}
	config, path, err := im.chooseVariant(ctx, s, chain)
	if err != nil {
		return zarfyaml.Component{}, zarfyaml.PackageValues{}, err
	}
	base, inherited, err := im.flattenSpec(ctx, config.Component, append(slices.Clip(chain), config.File))
	if err != nil {
		return zarfyaml.Component{}, zarfyaml.PackageValues{}, err
	}
	part := zarfyaml.Definition{Origin: config.Origin, Components: []zarfyaml.Component{base}, Values: config.Values}
	inheritValues(&part.Values, []zarfyaml.PackageValues{inherited})
	rebase(&part, filepath.Dir(path))
	return mergeBetaComponent(s, part.Components[0]), part.Values, nil
}

// chooseVariant returns the one of a component's local imports that is for the target, and its path as written.
func (im *importer) chooseVariant(ctx context.Context, s zarfyaml.BetaSpec, chain []string) (zarfyaml.BetaComponentFile, string, error) {
	var chosen zarfyaml.BetaComponentFile
	var path string
	for _, local := range s.Import.Local {
		config, err := im.readComponentFile(ctx, local, chain)
		switch {
		case err != nil:
			return chosen, "", err
		case !im.target.allows(config.Component.Only()):
		case path != "":
			return chosen, "", local.Errorf("both %s and %s are for %s; tell them apart with selector", path, local.Path, im.target)
		default:
			chosen, path = config, local.Path
		}
	}
	if path == "" {
		return chosen, "", s.At("import").Errorf("none of the imports is for %s; check their selectors, --flavor and --architecture", im.target)
	}
	return chosen, path, nil
}

func (im *importer) readComponentFile(ctx context.Context, local zarfyaml.BetaPath, chain []string) (config zarfyaml.BetaComponentFile, err error) {
	file := filepath.Join(filepath.Dir(local.File), local.Path)
	info, err := os.Stat(file)
	switch {
	case local.Path == "" || filepath.IsAbs(local.Path):
		return config, local.Errorf("the import needs a path that is relative to this file; name a file of kind %s", zarfyaml.ComponentKind)
	case err != nil:
		return config, localfile.ReadError(file, local.Position, err)
	case info.IsDir():
		return config, local.Errorf("%s is a folder; name a file of kind %s", file, zarfyaml.ComponentKind)
	case slices.ContainsFunc(chain, func(other string) bool { return localfile.Same(file, other) }):
		return config, local.Errorf("import cycle: %s leads back to itself; remove one of the imports", file)
	case len(chain) > maxImportDepth:
		return config, local.Errorf("imports nest deeper than the limit of %d levels; import the last file directly", maxImportDepth)
	}
	doc, err := im.readNewest(ctx, file)
	if err != nil {
		return config, err
	}
	if !doc.IsComponentFile() {
		return config, local.Errorf("%s is not of kind %s and apiVersion %s; a %[3]s package imports only such files", file, zarfyaml.ComponentKind, zarfyaml.V1beta1)
	}
	if err := im.countImport(local.Position, doc.Size); err != nil {
		return config, err
	}
	return doc.ComponentFile()
}

// mergeBetaComponent merges an importing component into the one that it imports, by the rules of v1beta1.
func mergeBetaComponent(s zarfyaml.BetaSpec, base zarfyaml.Component) zarfyaml.Component {
	c := s.Convert()
	c.Only.LocalOS, c.Only.Flavor = cmp.Or(c.Only.LocalOS, base.Only.LocalOS), cmp.Or(c.Only.Flavor, base.Only.Flavor)
	c.Only.Cluster.Architecture = cmp.Or(c.Only.Cluster.Architecture, base.Only.Cluster.Architecture)
	c.Charts = mergeByName(base.Charts, c.Charts, func(c zarfyaml.Chart) string { return c.Name }, mergeBetaChart)
	c.Manifests = mergeByName(base.Manifests, c.Manifests, func(m zarfyaml.Manifest) string { return m.Name }, mergeBetaManifest)
	c.Images = appendNew(base.Images, c.Images, func(image string) string { return image })
	c.Files = slices.Concat(base.Files, c.Files)
	c.ImageArchives = slices.Concat(base.ImageArchives, c.ImageArchives)
	c.Repos = slices.Concat(base.Repos, c.Repos)
	c.StateAccess = slices.Concat(base.StateAccess, c.StateAccess)
	c.Actions = zarfyaml.Actions{
		OnCreate: mergeBetaActions(s.Actions.OnCreate, base.Actions.OnCreate),
		OnDeploy: mergeBetaActions(s.Actions.OnDeploy, base.Actions.OnDeploy),
		OnRemove: mergeBetaActions(s.Actions.OnRemove, base.Actions.OnRemove),
	}
	return c
}

func mergeBetaActions(s zarfyaml.BetaActionSet, base zarfyaml.ActionSet) zarfyaml.ActionSet {
	merged := mergeActions(base, s.Convert())
	if s.Defaults == nil {
		merged.Defaults = base.Defaults
	}
	return merged
}

func mergeBetaChart(c *zarfyaml.Chart, over zarfyaml.Chart) {
	if over.URL != "" || over.LocalPath != "" {
		c.URL, c.LocalPath, c.Version, c.RepoName, c.GitPath = over.URL, over.LocalPath, over.Version, over.RepoName, over.GitPath
		c.SetPosition("localPath", over.At("localPath"))
	}
	mergeChart(c, over)
	c.Override("serverSideApply", &c.ServerSideApply, over.Origin, over.ServerSideApply)
	c.NoWait = c.NoWait || over.NoWait
	c.SchemaValidation = cmp.Or(over.SchemaValidation, c.SchemaValidation)
}

func mergeBetaManifest(m *zarfyaml.Manifest, over zarfyaml.Manifest) {
	mergeManifest(m, over)
	m.Override("serverSideApply", &m.ServerSideApply, over.Origin, over.ServerSideApply)
	m.NoWait = m.NoWait || over.NoWait
	m.Template = m.Template || over.Template
	m.KustomizeAllowAnyDirectory = m.KustomizeAllowAnyDirectory || over.KustomizeAllowAnyDirectory
	m.EnableKustomizePlugins = m.EnableKustomizePlugins || over.EnableKustomizePlugins
}

// checkChartSources reports a chart without a source in the keys of v1beta1.
func checkChartSources(components []zarfyaml.Component) error {
	var errs diag.Errors
	for _, c := range components {
		for _, ch := range c.Charts {
			if ch.URL == "" && ch.LocalPath == "" {
				errs.Addf(ch.Position, "chart %q has no source; give it a url under helmRepository, git or oci, or a path under local", ch.Name)
			}
		}
	}
	return errs.Err()
}
