package source

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

// nameRule says which names are valid, to the program and to the user.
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
	releaseRule = nameRule{
		func(name string) bool { return len(name) <= 53 && len(validation.IsDNS1035Label(name)) == 0 },
		"give a releaseName of at most 53 lowercase letters, digits and hyphens, with a letter first and no hyphen last",
	}
)

// validate checks the rules that the schema's types do not express.
func (d *definition) validate() error {
	var f faults
	if d.Kind != packageKind {
		f.addf(d.at("kind"), "the package's kind is missing; write \"kind: %s\"", packageKind)
	}
	if d.Metadata.Name == "" {
		f.addf(d.at("metadata"), "the package has no name; set metadata.name")
	} else {
		f.checkName(d.Metadata.at("name"), "package name", d.Metadata.Name, labelRule)
	}
	f.checkVersion(d.Metadata.at("version"), d.Metadata.Version)
	if len(d.Components) == 0 {
		f.addf(d.at("components"), "the package has no components; list at least one under components")
	}
	names := map[string]position{}
	for _, c := range d.Components {
		f.checkUnique(c.at("name"), "component name", c.Name, names)
		f.checkComponent(c)
	}
	return f.err()
}

func (f *faults) checkComponent(c component) {
	f.checkName(c.at("name"), "component name", c.Name, componentRule)
	if c.Required && c.Default {
		f.addf(c.at("default"), "component %q is both required and default; keep one of the two", c.Name)
	}
	charts, manifests := map[string]position{}, map[string]position{}
	for _, ch := range c.Charts {
		f.checkUnique(ch.at("name"), "chart name", ch.Name, charts)
		f.checkChart(ch)
	}
	for _, m := range c.Manifests {
		f.checkUnique(m.at("name"), "manifest name", m.Name, manifests)
		f.checkManifest(m)
	}
	for _, a := range c.Actions.all() {
		f.checkAction(a)
	}
}

func (f *faults) checkChart(c chart) {
	f.checkName(c.at("name"), "chart name", c.Name, entryRule)
	f.checkName(c.at("namespace"), "chart's namespace", c.Namespace, labelRule)
	if c.ReleaseName != "" {
		f.checkName(c.at("releaseName"), "release name", c.ReleaseName, releaseRule)
	} else if c.Name != "" {
		f.checkName(c.at("name"), "release name", c.Name, releaseRule)
	}
	f.checkVersion(c.at("version"), c.Version)
	if c.LocalPath == "" {
		f.addf(c.at("localPath"), "chart %q has no localPath; name the chart's folder or .tgz file", c.Name)
	}
	f.checkPaths(c.origin, "valuesFiles", c.ValuesFiles)
}

func (f *faults) checkManifest(m manifest) {
	f.checkName(m.at("name"), "manifest name", m.Name, entryRule)
	f.checkName(m.at("namespace"), "manifest's namespace", m.namespace(), labelRule)
	if len(m.Files) == 0 {
		f.addf(m.at("files"), "manifest %q has no files; list at least one under files", m.Name)
	}
	f.checkPaths(m.origin, "files", m.Files)
}

func (f *faults) checkName(at position, what, name string, rule nameRule) {
	if name == "" {
		f.addf(at, "the %s is missing; add it", what)
	} else if !rule.valid(name) {
		f.addf(at, "the %s %q is not valid; %s", what, name, rule.advice)
	}
}

func (f *faults) checkUnique(at position, what, name string, seen map[string]position) {
	if first, ok := seen[name]; !ok {
		seen[name] = at
	} else if name != "" {
		f.addf(at, "the %s %q is already used on line %d; rename one of the two", what, name, first.line)
	}
}

func (f *faults) checkVersion(at position, version string) {
	if hasSlash(version) {
		f.addf(at, "the version %q is not valid; use no slashes", version)
	}
}

func (f *faults) checkPaths(from origin, key string, paths []string) {
	for i, path := range paths {
		if path == "" {
			f.addf(from.atItem(key, i), "an item of %s is empty; give a path or remove the item", key)
		}
	}
}

func hasSlash(s string) bool { return strings.ContainsAny(s, `/\`) }
