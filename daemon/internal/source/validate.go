package source

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/internal/zarfstate"
)

// maxCharts limits a package's charts and manifests together: each is a release.
const maxCharts = 2000

// nameRule is a test of a name, and the advice to give when it fails.
type nameRule struct {
	valid  func(string) bool
	advice string
}

var (
	// labelRule is for namespaces, and for packages, whose name becomes a label's value.
	labelRule = nameRule{
		func(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 },
		"use at most 63 lowercase letters, digits and hyphens, with no hyphen first or last",
	}
	componentRule = nameRule{
		regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`).MatchString,
		"use lowercase letters, digits and hyphens, with no hyphen first",
	}
	// entryRule is for charts and manifests.
	entryRule = nameRule{
		func(name string) bool { return utf8.RuneCountInString(name) <= 40 && !hasSlash(name) },
		"use at most 40 characters and no slashes",
	}
	// variableRule is for variables and constants.
	variableRule = nameRule{
		regexp.MustCompile(`^[A-Z0-9_]+$`).MatchString,
		"use capital letters, digits and underscores",
	}
	releaseRule = nameRule{
		func(name string) bool { return len(name) <= 53 && len(validation.IsDNS1035Label(name)) == 0 },
		"give a releaseName of at most 53 lowercase letters, digits and hyphens, with a letter first and no hyphen last",
	}
)

// validate checks the rules that the schema's types do not express.
func (d *definition) validate() error {
	var errs errorList
	if d.Kind != packageKind {
		errs.addf(d.at("kind"), "the package's kind is missing; write \"kind: %s\"", packageKind)
	}
	if d.Metadata.Name == "" {
		errs.addf(d.at("metadata"), "the package has no name; set metadata.name")
	} else {
		errs.checkName(d.Metadata.at("name"), "package name", d.Metadata.Name, labelRule)
	}
	errs.checkVersion(d.Metadata.at("version"), d.Metadata.Version)
	if len(d.Components) == 0 {
		errs.addf(d.at("components"), "the package has no components; list at least one under components")
	}
	names, charts := map[string]position{}, 0
	for _, c := range d.Components {
		errs.checkUnique(c.at("name"), "component name", c.Name, names)
		errs.checkComponent(c)
		charts += len(c.Charts) + len(c.Manifests)
		if charts > maxCharts {
			return c.errorf("this component takes the package past the limit of %d charts and manifests; split the package", maxCharts)
		}
	}
	errs.checkGroups(d.Components)
	errs.checkNeeds(d)
	errs.checkVariables(d)
	errs.checkPaths(d.Values.origin, "files", d.Values.Files)
	return errs.err()
}

func (errs *errorList) checkComponent(c component) {
	errs.checkName(c.at("name"), "component name", c.Name, componentRule)
	if c.Required && c.Default {
		errs.addf(c.at("default"), "component %q is both required and default; keep one of the two", c.Name)
	}
	charts, manifests := map[string]position{}, map[string]position{}
	for _, ch := range c.Charts {
		errs.checkUnique(ch.at("name"), "chart name", ch.Name, charts)
		errs.checkChart(ch)
	}
	for _, m := range c.Manifests {
		errs.checkUnique(m.at("name"), "manifest name", m.Name, manifests)
		errs.checkManifest(m)
	}
	for _, file := range c.Files {
		errs.checkHostFile(file)
	}
	for _, h := range c.HealthChecks {
		if h.APIVersion == "" || h.Kind == "" || h.Name == "" {
			errs.addf(h.position, "the health check is incomplete; give it an apiVersion, a kind and a name")
		}
	}
	for _, access := range c.StateAccess {
		errs.checkChoice(c.at("stateAccess"), "stateAccess", access, zarfstate.RegistryCredentials, zarfstate.GitCredentials, zarfstate.AgentCerts)
	}
	errs.checkInjections(c)
	errs.checkActions(c.Actions)
}

func (errs *errorList) checkHostFile(file hostFile) {
	if file.Source == "" || file.Target == "" {
		errs.addf(file.position, "the file is incomplete; give it a source and a target")
	}
	errs.checkPaths(file.origin, "symlinks", file.Symlinks)
}

// pinnedURL matches a chart's URL that has a git ref or a digest.
var pinnedURL = regexp.MustCompile(`\.git@.|@sha256:`)

func (errs *errorList) checkChart(c chart) {
	errs.checkName(c.at("name"), "chart name", c.Name, entryRule)
	errs.checkName(c.at("namespace"), "chart's namespace", c.Namespace, labelRule)
	if c.ReleaseName != "" {
		errs.checkName(c.at("releaseName"), "release name", c.ReleaseName, releaseRule)
	} else if c.Name != "" {
		errs.checkName(c.at("name"), "release name", c.Name, releaseRule)
	}
	errs.checkVersion(c.at("version"), c.Version)
	switch {
	case c.URL == "" && c.LocalPath == "":
		errs.addf(c.position, "chart %q has no localPath and no url; name its folder or .tgz file, or where to fetch it", c.Name)
	case c.URL != "" && c.LocalPath != "":
		errs.addf(c.at("url"), "chart %q has both url and localPath; keep one of the two", c.Name)
	case c.URL != "" && c.Version == "" && !pinnedURL.MatchString(c.URL):
		errs.addf(c.at("url"), "chart %q has a url but no version; add the version to fetch", c.Name)
	case isURL(c.LocalPath):
		errs.addf(c.at("localPath"), "the localPath of chart %q is a URL; write it as url", c.Name)
	}
	errs.checkPaths(c.origin, "valuesFiles", c.ValuesFiles)
	errs.checkPaths(c.origin, "templatedValuesFiles", c.TemplatedValuesFiles)
	errs.checkChoice(c.at("serverSideApply"), "serverSideApply", c.ServerSideApply, "auto", "true", "false")
	errs.checkMappings(c)
}

// checkMappings checks how variables and package values reach a chart.
func (errs *errorList) checkMappings(c chart) {
	for _, v := range c.Variables {
		errs.checkName(v.at("name"), "variable name", v.Name, variableRule)
		if v.Path == "" || strings.HasPrefix(v.Path, ".") {
			errs.addf(v.at("path"), "variable %s needs a path without a leading dot; write it as in db.password", v.Name)
		}
	}
	for _, v := range c.Values {
		errs.checkValuePath(v.at("sourcePath"), "sourcePath", v.SourcePath)
		errs.checkValuePath(v.at("targetPath"), "targetPath", v.TargetPath)
		for i, path := range v.ExcludePaths {
			if !strings.HasPrefix(path, strings.TrimSuffix(v.SourcePath, ".")+".") {
				errs.addf(v.atItem("excludePaths", i), "%q is not below the sourcePath %q; write the whole path, from its leading dot", path, v.SourcePath)
			}
		}
	}
}

func (errs *errorList) checkManifest(m manifest) {
	errs.checkName(m.at("name"), "manifest name", m.Name, entryRule)
	errs.checkName(m.at("namespace"), "manifest's namespace", m.namespace(), labelRule)
	if len(m.Files)+len(m.Kustomizations) == 0 {
		errs.addf(m.at("files"), "manifest %q has no files; list at least one under files or kustomizations", m.Name)
	}
	errs.checkPaths(m.origin, "files", m.Files)
	errs.checkPaths(m.origin, "kustomizations", m.Kustomizations)
	errs.checkChoice(m.at("serverSideApply"), "serverSideApply", m.ServerSideApply, "auto", "true", "false")
}

func (errs *errorList) checkName(at position, what, name string, rule nameRule) {
	if name == "" {
		errs.addf(at, "the %s is missing; add it", what)
	} else if !rule.valid(name) {
		errs.addf(at, "the %s %q is not valid; %s", what, name, rule.advice)
	}
}

func (errs *errorList) checkUnique(at position, what, name string, seen map[string]position) {
	if first, ok := seen[name]; !ok {
		seen[name] = at
	} else if name != "" {
		errs.addf(at, "the %s %q is already used %s; rename one of the two", what, name, first.relativeTo(at))
	}
}

func (errs *errorList) checkVersion(at position, version string) {
	if hasSlash(version) {
		errs.addf(at, "the version %q is not valid; use no slashes", version)
	}
}

func (errs *errorList) checkPaths(from origin, key string, paths []string) {
	for i, path := range paths {
		if path == "" {
			errs.addf(from.atItem(key, i), "an item of %s is empty; give a path or remove the item", key)
		}
	}
}

// checkChoice checks an optional key that takes one of a few words.
func (errs *errorList) checkChoice(at position, key, word string, choices ...string) {
	if word != "" && !slices.Contains(choices, word) {
		errs.addf(at, "%s cannot be %q; %s", key, word, spelling.Suggest(word, choices))
	}
}

var valuePathPattern = regexp.MustCompile(`^(\.|(\.[^.]+)+)$`)

func (errs *errorList) checkValuePath(at position, key, path string) {
	if !valuePathPattern.MatchString(path) {
		errs.addf(at, "the %s %q is not a path of values; write it with a leading dot, as in .web.replicas", key, path)
	}
}

func hasSlash(s string) bool { return strings.ContainsAny(s, `/\`) }
