package zarfyaml

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// Convert returns the v1alpha1 form, which is the one that Zarf too deploys and records.
func (m betaMetadata) Convert() Metadata {
	out := Metadata{
		Origin: m.Origin, Name: m.Name, Description: m.Description, Version: m.Version, Uncompressed: m.Uncompressed,
		Architecture: m.Architecture, Annotations: maps.Clone(m.Annotations), AllowNamespaceOverride: new(!m.PreventNamespaceOverride),
	}
	out.SetPosition("allowNamespaceOverride", m.At("preventNamespaceOverride"))
	for key, field := range map[string]*string{
		"metadata.url": &out.URL, "metadata.image": &out.Image, "metadata.authors": &out.Authors,
		"metadata.documentation": &out.Documentation, "metadata.source": &out.Source, "metadata.vendor": &out.Vendor,
	} {
		*field = m.Annotations[key]
		delete(out.Annotations, key)
	}
	return out
}

// Only returns the selector and the target in their v1alpha1 form.
func (s BetaSpec) Only() Only {
	return Only{LocalOS: s.Target.OS, Flavor: s.Selector.Flavor, Cluster: OnlyCluster{Architecture: s.Selector.Architecture}}
}

// Convert returns the v1alpha1 form, without the import.
func (s BetaSpec) Convert() Component {
	return Component{
		Origin: s.Origin, Only: s.Only(), ImageArchives: s.ImageArchives, StateAccess: s.StateAccess,
		Manifests: convertAll(s.Manifests, betaManifest.convert),
		Charts:    convertAll(s.Charts, betaChart.convert),
		Files:     convertAll(s.Files, betaFile.convert),
		Images:    convertAll(s.Images, func(i betaImage) string { return i.Name }),
		Repos:     convertAll(s.Repositories, func(r repository) string { return withGitRef(r.URL, r.Ref.String()) }),
		Actions:   Actions{OnCreate: s.Actions.OnCreate.Convert(), OnDeploy: s.Actions.OnDeploy.Convert(), OnRemove: s.Actions.OnRemove.Convert()},
	}
}

func (m betaManifest) convert() Manifest {
	out := Manifest{
		Origin: m.Origin, Name: m.Name, Namespace: m.Namespace, Files: m.Files, NoWait: m.SkipWait, ServerSideApply: m.ServerSideApply,
		Template: m.EnableTemplating, KustomizeAllowAnyDirectory: m.Kustomize.AllowAnyDirectory, EnableKustomizePlugins: m.Kustomize.EnablePlugins,
	}
	for i, path := range m.Kustomize.Files {
		out.Add("kustomizations", &out.Kustomizations, path, m.Kustomize.AtItem("files", i))
	}
	return out
}

func (c betaChart) convert() Chart {
	out := Chart{
		Origin: c.Origin, Name: c.Name, Namespace: c.Namespace, ReleaseName: c.ReleaseName, NoWait: c.SkipWait,
		Values: c.Values, ServerSideApply: c.ServerSideApply,
	}
	if c.SkipSchemaValidation {
		out.SchemaValidation = new(false)
	}
	for _, f := range c.ValuesFiles {
		if f.EnableTemplating {
			out.Add("templatedValuesFiles", &out.TemplatedValuesFiles, f.Path, f.Position)
		} else {
			out.Add("valuesFiles", &out.ValuesFiles, f.Path, f.Position)
		}
	}
	switch {
	case c.HelmRepository != nil:
		out.URL, out.RepoName, out.Version = c.HelmRepository.URL, c.HelmRepository.Name, c.HelmRepository.Version
	case c.OCI != nil && c.OCI.Ref.Digest != "":
		out.URL = strings.TrimSuffix(c.OCI.URL, "/") + "@" + c.OCI.Ref.Digest
	case c.OCI != nil:
		out.URL, out.Version = c.OCI.URL, c.OCI.Ref.Tag
	case c.Git != nil && strings.HasPrefix(c.Git.Ref.String(), "refs/"):
		out.URL, out.GitPath = withGitRef(c.Git.URL, c.Git.Ref.String()), c.Git.Path
	case c.Git != nil:
		out.URL, out.GitPath, out.Version = withoutGitRef(c.Git.URL), c.Git.Path, c.Git.Ref.String()
	case c.Local != nil:
		out.LocalPath = c.Local.Path
		out.SetPosition("localPath", c.Local.Position)
	}
	return out
}

func (r gitRef) String() string {
	if r.Branch != "" {
		return "refs/heads/" + r.Branch
	}
	return cmp.Or(r.Tag, r.Commit)
}

func withoutGitRef(url string) string {
	if i := strings.LastIndex(url, ".git@"); i >= 0 {
		return url[:i+len(".git")]
	}
	return url
}

func withGitRef(url, ref string) string {
	if ref == "" {
		return url
	}
	return withoutGitRef(url) + "@" + ref
}

func (f betaFile) convert() HostFile {
	out := HostFile{
		Origin: f.Origin, Source: f.Source, Target: f.Destination, Shasum: strings.TrimPrefix(f.Checksum, "sha256:"),
		Executable: f.Executable, Symlinks: f.Symlinks, ExtractPath: f.ExtractPath, Template: f.EnableTemplating,
	}
	out.SetPosition("shasum", f.At("checksum"))
	return out
}

// Convert returns the v1alpha1 form.
func (s BetaActionSet) Convert() ActionSet {
	d := cmp.Or(s.Defaults, &betaDefaults{})
	return ActionSet{
		Defaults:  ActionDefaults{Mute: d.Silent, MaxTotalSeconds: d.MaxTotalSeconds, MaxRetries: d.Retries, Dir: d.Dir, Env: d.Env, Shell: d.Shell},
		Before:    convertAll(s.Before, betaAction.convert),
		OnSuccess: convertAll(s.OnSuccess, betaAction.convert),
		OnFailure: convertAll(s.OnFailure, betaAction.convert),
	}
}

func (a betaAction) convert() Action {
	return Action{
		Origin: a.Origin, Description: a.Description, Cmd: a.Cmd, Wait: a.Wait, Mute: a.Silent, MaxTotalSeconds: a.MaxTotalSeconds,
		MaxRetries: a.Retries, Dir: a.Dir, Env: a.Env, Shell: a.Shell, SetValues: a.SetValues, Template: a.EnableTemplating,
	}
}

func convertAll[From, To any](list []From, convert func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

// Check finds the errors that the conversion would hide, or report under another key.
func (s BetaSpec) Check() error {
	var errs diag.Errors
	checkChoice(&errs, s.At("target"), "target.os", s.Target.OS, "linux", "darwin", "windows")
	checkChoice(&errs, s.At("selector"), "selector.architecture", s.Selector.Architecture, "amd64", "arm64")
	if len(s.Import.Remote) > 0 {
		errs.Addf(s.At("import"), "import.remote is not supported, as in Zarf; import a local file")
	}
	for _, c := range s.Charts {
		switch {
		case countTrue(c.HelmRepository != nil, c.Git != nil, c.Local != nil, c.OCI != nil) > 1:
			errs.Addf(c.Position, "chart %q has several sources; keep one of helmRepository, git, oci and local", c.Name)
		case c.Git != nil && countTrue(c.Git.Ref.Tag != "", c.Git.Ref.Branch != "", c.Git.Ref.Commit != "") != 1:
			errs.Addf(c.At("git"), "the ref of chart %q is not valid; give one of tag, branch and commit", c.Name)
		case c.OCI != nil && countTrue(c.OCI.Ref.Tag != "", c.OCI.Ref.Digest != "") != 1:
			errs.Addf(c.At("oci"), "the ref of chart %q is not valid; give one of tag and digest", c.Name)
		}
	}
	for _, f := range s.Files {
		if f.Source == "" || f.Destination == "" {
			errs.Addf(f.Position, "the file is incomplete; give it a source and a destination")
		}
	}
	return errs.Err()
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}
