package source

import (
	"cmp"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

// buildSource reads and builds the source whose definition is in file.
func (r *reader) buildSource(file string) (*definition, error) {
	doc, err := r.readDocument(file)
	if err != nil {
		return nil, err
	}
	if doc.version == v1beta1 {
		return r.buildBeta(doc)
	}
	def, err := doc.definition(false)
	if err != nil {
		return nil, err
	}
	if err := r.checkPackageSupported(def); err != nil {
		return nil, err
	}
	return def, r.build(def)
}

// build does to a source's definition what zarf package create does, in its
// order: it filters the components, resolves imports and fills build-time tokens.
func (r *reader) build(d *definition) error {
	tokens := &buildTokens{values: upperKeys(r.opts.CreateSet), architecture: runtime.GOARCH, unset: map[string]bool{}}
	written := cmp.Or(r.opts.Architecture, d.Metadata.Architecture, runtime.GOARCH)
	tokens.architecture = cmp.Or(tokens.fill(written, d.Metadata.at("architecture")), runtime.GOARCH)
	t := target{tokens.architecture, r.opts.Flavor}

	declared := d.Components
	kept, err := t.filter(declared)
	if err != nil {
		return err
	}
	d.Components = kept
	if err := d.checkTarget(t, declared); err != nil {
		return err
	}
	im := importer{reader: r, target: t, files: map[string]*definition{}}
	if err := im.flatten(d, nil); err != nil {
		return err
	}
	r.setTarget(d, t, declared)

	for i, c := range d.Components {
		d.Components[i] = rewrite(c, func(text string, _ position) string {
			return strings.ReplaceAll(text, "###ZARF_COMPONENT_NAME###", c.Name)
		})
	}
	filled := rewrite(*d, tokens.fill)
	// onCreate keeps its tokens until it runs, so that their values are not shown or recorded.
	for i, c := range d.Components {
		filled.Components[i].Actions.OnCreate = c.Actions.OnCreate
	}
	filled.tokens = tokens
	*d = filled
	return tokens.errs.err()
}

// checkTarget returns an error if none of the declared components has been kept for t, or none has its flavor.
func (d *definition) checkTarget(t target, declared []component) error {
	if len(d.Components) == 0 && len(declared) > 0 {
		return d.at("components").errorf("no component is for %s; %s", t, t.advice(declared))
	}
	// A misspelt flavor would drop every flavored component. A package with none may share a zarf-config with those that have.
	if flavors := flavorsOf(declared); t.flavor != "" && len(flavors) > 0 && !slices.Contains(flavors, t.flavor) {
		return d.at("components").errorf("no component has the flavor %q; %s", t.flavor, spelling.Suggest(t.flavor, flavors))
	}
	return nil
}

// setTarget records what a flattened definition has been built for.
func (r *reader) setTarget(d *definition, t target, declared []component) {
	if t.flavor != "" && !slices.Contains(flavorsOf(d.Components), t.flavor) {
		r.warnf(d.at("components"), "no component has the flavor %q; check --flavor", t.flavor)
	}
	d.declared = namesOf(declared)
	d.Metadata.Architecture, d.Build.Architecture, d.Build.Flavor = t.architecture, t.architecture, t.flavor
}

// advice tells the user how to select components that t filters out.
func (t target) advice(components []component) string {
	if flavors := flavorsOf(components); len(flavors) > 0 && !slices.Contains(flavors, t.flavor) {
		return "give --flavor with one of " + strings.Join(flavors, ", ")
	}
	return "set metadata.architecture to the cluster's, or give --architecture"
}

var buildToken = regexp.MustCompile(`###ZARF_PKG_(?:ARCH|(?:TMPL|VAR)_([A-Z0-9_]+))###`)

// buildTokens replaces the build-time tokens in a definition.
type buildTokens struct {
	values       map[string]string
	architecture string
	// unset holds the names already reported as having no value.
	unset map[string]bool
	errs  errorList
}

// fill replaces the tokens in a text. A nil b, which a v1beta1 source has, leaves them.
func (b *buildTokens) fill(text string, at position) string {
	if b == nil {
		return text
	}
	return buildToken.ReplaceAllStringFunc(text, func(token string) string {
		name := buildToken.FindStringSubmatch(token)[1]
		if name == "" {
			return b.architecture
		}
		value, ok := b.values[name]
		if !ok && !b.unset[name] {
			b.unset[name] = true
			b.errs.addf(at, "the token %s has no value; give --create-set %s=VALUE", token, name)
		}
		return value
	})
}

// upperKeys converts names to upper case. If two differ only in case, the one
// that sorts last wins.
func upperKeys(given map[string]string) map[string]string {
	upper := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		upper[strings.ToUpper(name)] = given[name]
	}
	return upper
}
