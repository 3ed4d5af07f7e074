package zarfyaml

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/spelling"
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

// Validate checks the rules that the schema's types do not express.
func (d *Definition) Validate() error {
	var errs diag.Errors
	if d.Kind != packageKind {
		errs.Addf(d.At("kind"), "the package's kind is missing; write \"kind: %s\"", packageKind)
	}
	if d.Metadata.Name == "" {
		errs.Addf(d.At("metadata"), "the package has no name; set metadata.name")
	} else {
		checkName(&errs, d.Metadata.At("name"), "package name", d.Metadata.Name, labelRule)
	}
	checkVersion(&errs, d.Metadata.At("version"), d.Metadata.Version)
	if len(d.Components) == 0 {
		errs.Addf(d.At("components"), "the package has no components; list at least one under components")
	}
	names, charts := map[string]diag.Position{}, 0
	for _, c := range d.Components {
		checkUnique(&errs, c.At("name"), "component name", c.Name, names)
		checkComponent(&errs, c)
		charts += len(c.Charts) + len(c.Manifests)
		if charts > maxCharts {
			return c.Errorf("this component takes the package past the limit of %d charts and manifests; split the package", maxCharts)
		}
	}
	checkGroups(&errs, d.Components)
	checkNeeds(&errs, d)
	checkVariables(&errs, d)
	checkPaths(&errs, d.Values.Origin, "files", d.Values.Files)
	return errs.Err()
}

func checkComponent(errs *diag.Errors, c Component) {
	checkName(errs, c.At("name"), "component name", c.Name, componentRule)
	if c.Required && c.Default {
		errs.Addf(c.At("default"), "component %q is both required and default; keep one of the two", c.Name)
	}
	charts, manifests := map[string]diag.Position{}, map[string]diag.Position{}
	for _, ch := range c.Charts {
		checkUnique(errs, ch.At("name"), "chart name", ch.Name, charts)
		checkChart(errs, ch)
	}
	for _, m := range c.Manifests {
		checkUnique(errs, m.At("name"), "manifest name", m.Name, manifests)
		checkManifest(errs, m)
	}
	for _, file := range c.Files {
		checkHostFile(errs, file)
	}
	for _, h := range c.HealthChecks {
		if h.APIVersion == "" || h.Kind == "" || h.Name == "" {
			errs.Addf(h.Position, "the health check is incomplete; give it an apiVersion, a kind and a name")
		}
	}
	for _, access := range c.StateAccess {
		checkChoice(errs, c.At("stateAccess"), "stateAccess", access, zarfstate.RegistryCredentials, zarfstate.GitCredentials, zarfstate.AgentCerts)
	}
	checkInjections(errs, c)
	checkActions(errs, c.Actions)
}

func checkHostFile(errs *diag.Errors, file HostFile) {
	if file.Source == "" || file.Target == "" {
		errs.Addf(file.Position, "the file is incomplete; give it a source and a target")
	}
	checkPaths(errs, file.Origin, "symlinks", file.Symlinks)
}

// pinnedURL matches a chart's URL that has a git ref or a digest.
var pinnedURL = regexp.MustCompile(`\.git@.|@sha256:`)

func checkChart(errs *diag.Errors, c Chart) {
	checkName(errs, c.At("name"), "chart name", c.Name, entryRule)
	checkName(errs, c.At("namespace"), "chart's namespace", c.Namespace, labelRule)
	if c.ReleaseName != "" {
		checkName(errs, c.At("releaseName"), "release name", c.ReleaseName, releaseRule)
	} else if c.Name != "" {
		checkName(errs, c.At("name"), "release name", c.Name, releaseRule)
	}
	checkVersion(errs, c.At("version"), c.Version)
	switch {
	case c.URL == "" && c.LocalPath == "":
		errs.Addf(c.Position, "chart %q has no localPath and no url; name its folder or .tgz file, or where to fetch it", c.Name)
	case c.URL != "" && c.LocalPath != "":
		errs.Addf(c.At("url"), "chart %q has both url and localPath; keep one of the two", c.Name)
	case c.URL != "" && c.Version == "" && !pinnedURL.MatchString(c.URL):
		errs.Addf(c.At("url"), "chart %q has a url but no version; add the version to fetch", c.Name)
	case IsURL(c.LocalPath):
		errs.Addf(c.At("localPath"), "the localPath of chart %q is a URL; write it as url", c.Name)
	}
	checkPaths(errs, c.Origin, "valuesFiles", c.ValuesFiles)
	checkPaths(errs, c.Origin, "templatedValuesFiles", c.TemplatedValuesFiles)
	checkChoice(errs, c.At("serverSideApply"), "serverSideApply", c.ServerSideApply, "auto", "true", "false")
	checkMappings(errs, c)
}

// checkMappings checks how variables and package values reach a chart.
func checkMappings(errs *diag.Errors, c Chart) {
	for _, v := range c.Variables {
		checkName(errs, v.At("name"), "variable name", v.Name, variableRule)
		if v.Path == "" || strings.HasPrefix(v.Path, ".") {
			errs.Addf(v.At("path"), "variable %s needs a path without a leading dot; write it as in db.password", v.Name)
		}
	}
	for _, v := range c.Values {
		checkValuePath(errs, v.At("sourcePath"), "sourcePath", v.SourcePath)
		checkValuePath(errs, v.At("targetPath"), "targetPath", v.TargetPath)
		for i, path := range v.ExcludePaths {
			if !strings.HasPrefix(path, strings.TrimSuffix(v.SourcePath, ".")+".") {
				errs.Addf(v.AtItem("excludePaths", i), "%q is not below the sourcePath %q; write the whole path, from its leading dot", path, v.SourcePath)
			}
		}
	}
}

func checkManifest(errs *diag.Errors, m Manifest) {
	checkName(errs, m.At("name"), "manifest name", m.Name, entryRule)
	checkName(errs, m.At("namespace"), "manifest's namespace", m.namespace(), labelRule)
	if len(m.Files)+len(m.Kustomizations) == 0 {
		errs.Addf(m.At("files"), "manifest %q has no files; list at least one under files or kustomizations", m.Name)
	}
	checkPaths(errs, m.Origin, "files", m.Files)
	checkPaths(errs, m.Origin, "kustomizations", m.Kustomizations)
	checkChoice(errs, m.At("serverSideApply"), "serverSideApply", m.ServerSideApply, "auto", "true", "false")
}

func checkName(errs *diag.Errors, at diag.Position, what, name string, rule nameRule) {
	if name == "" {
		errs.Addf(at, "the %s is missing; add it", what)
	} else if !rule.valid(name) {
		errs.Addf(at, "the %s %q is not valid; %s", what, name, rule.advice)
	}
}

func checkUnique(errs *diag.Errors, at diag.Position, what, name string, seen map[string]diag.Position) {
	if first, ok := seen[name]; !ok {
		seen[name] = at
	} else if name != "" {
		errs.Addf(at, "the %s %q is already used %s; rename one of the two", what, name, first.RelativeTo(at))
	}
}

func checkVersion(errs *diag.Errors, at diag.Position, version string) {
	if hasSlash(version) {
		errs.Addf(at, "the version %q is not valid; use no slashes", version)
	}
}

func checkPaths(errs *diag.Errors, from Origin, key string, paths []string) {
	for i, path := range paths {
		if path == "" {
			errs.Addf(from.AtItem(key, i), "an item of %s is empty; give a path or remove the item", key)
		}
	}
}

// checkChoice checks an optional key that takes one of a few words.
func checkChoice(errs *diag.Errors, at diag.Position, key, word string, choices ...string) {
	if word != "" && !slices.Contains(choices, word) {
		errs.Addf(at, "%s cannot be %q; %s", key, word, spelling.Suggest(word, choices))
	}
}

var valuePathPattern = regexp.MustCompile(`^(\.|(\.[^.]+)+)$`)

func checkValuePath(errs *diag.Errors, at diag.Position, key, path string) {
	if !valuePathPattern.MatchString(path) {
		errs.Addf(at, "the %s %q is not a path of values; write it with a leading dot, as in .web.replicas", key, path)
	}
}

func hasSlash(s string) bool { return strings.ContainsAny(s, `/\`) }

func checkInjections(errs *diag.Errors, c Component) {
	for i, injection := range c.DataInjections {
		at, t := c.AtItem("dataInjections", i), injection.Target
		if injection.Source == "" || t.Namespace == "" || t.Container == "" || t.Path == "" {
			errs.Addf(at, "the data injection is incomplete; give it a source, and a target with a namespace, a selector, a container and a path")
		} else if _, err := labels.Parse(t.Selector); err != nil {
			errs.Addf(at, "the selector %q is not valid; write it as kubectl's --selector takes it, such as app=web", t.Selector)
		}
	}
}

func checkVariables(errs *diag.Errors, d *Definition) {
	for _, v := range d.Variables {
		checkVariable(errs, v.SetVariable)
	}
	for _, c := range d.Constants {
		checkName(errs, c.At("name"), "constant name", c.Name, variableRule)
		valid := checkPattern(errs, c.At("pattern"), c.Pattern)
		if valid && !MatchesPattern(c.Pattern, c.Value) {
			errs.Addf(c.At("value"), "constant %s does not match its pattern %#q; change one of the two", c.Name, c.Pattern)
		}
	}
}

func checkVariable(errs *diag.Errors, v SetVariable) {
	checkName(errs, v.At("name"), "variable name", v.Name, variableRule)
	checkPattern(errs, v.At("pattern"), v.Pattern)
	checkChoice(errs, v.At("type"), "type", v.Type, "raw", "file")
}

func checkPattern(errs *diag.Errors, at diag.Position, pattern string) (valid bool) {
	_, err := regexp.Compile(pattern)
	if err != nil {
		errs.Addf(at, "%w; write the pattern as a Go regular expression", err)
	}
	return err == nil
}

// MatchesPattern reports whether a value matches a pattern, which must be valid.
func MatchesPattern(pattern, value string) bool {
	matched, err := regexp.MatchString(pattern, value)
	return err == nil && matched
}

// CheckOnly checks the conditions under which a component is built and deployed.
func CheckOnly(errs *diag.Errors, c Component) {
	checkChoice(errs, c.At("only"), "only.localOS", c.Only.LocalOS, "linux", "darwin", "windows")
	checkChoice(errs, c.At("only"), "only.cluster.architecture", c.Only.Cluster.Architecture, "amd64", "arm64")
}

// CheckComponentName checks the name of a component before it becomes part of a path.
func CheckComponentName(at diag.Position, name string) error {
	if !componentRule.valid(name) {
		return at.Errorf("the component name %q is not valid; %s", name, componentRule.advice)
	}
	return nil
}
