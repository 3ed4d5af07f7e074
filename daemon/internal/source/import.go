package source

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

const maxImportDepth = 32

// importer resolves the imports of one package.
type importer struct {
	reader *reader
	target target
	// files holds each imported definition as it was read.
	files map[string]*definition
}

// importRef names one component in a chain of imports.
type importRef struct{ file, component string }

func (l importRef) String() string { return l.component + " in " + l.file }

// flatten merges what d's components import into them, and into d the variables,
// constants and values of the packages that they come from. chain lists the
// imports that led to d.
func (im *importer) flatten(d *definition, chain []importRef) error {
	var imported []packageValues
	for i, c := range d.Components {
		if c.Import == (componentImport{}) {
			continue
		}
		part, err := im.resolve(c, append(slices.Clip(chain), importRef{d.file, c.Name}))
		if err != nil {
			return err
		}
		d.Components[i], err = mergeComponent(part.Components[0], c)
		if err != nil {
			return err
		}
		d.Variables = appendNew(d.Variables, part.Variables, func(v variable) string { return v.Name })
		d.Constants = appendNew(d.Constants, part.Constants, func(c constant) string { return c.Name })
		imported = append(imported, part.Values)
	}
	d.Values.inherit(imported)
	return nil
}

// resolve returns the package that c imports from, flattened, with only the
// component that c names and with paths that start where c's do. chain ends with c.
func (im *importer) resolve(c component, chain []importRef) (*definition, error) {
	if c.Import.URL != "" {
		return im.resolveSkeleton(c)
	}
	at := c.at("import")
	file, err := c.Import.locate(at)
	if err != nil {
		return nil, err
	}
	next := importRef{file, cmp.Or(c.Import.Name, c.Name)}
	if err := checkChain(at, chain, next); err != nil {
		return nil, err
	}
	whole, err := im.read(file)
	if err != nil {
		return nil, err
	}
	part, err := im.extract(at, whole, next.component)
	if err != nil {
		return nil, err
	}
	if err := im.flatten(part, chain); err != nil {
		return nil, err
	}
	dir, err := filepath.Rel(filepath.Dir(at.file), filepath.Dir(file))
	if err != nil {
		return nil, at.errorf("%w; give a path relative to this file", err)
	}
	part.rebase(dir)
	return part, nil
}

// locate returns the definition that an import written at a position names.
func (i componentImport) locate(at position) (string, error) {
	switch {
	case isURL(i.Path):
		return "", at.errorf("the import's path is a URL; write it as url")
	case i.Path == "":
		return "", at.errorf("the import has no path; name the folder or file of the package to import from")
	case filepath.IsAbs(i.Path):
		return "", at.errorf("the import's path is absolute; make it relative to this file")
	case strings.Contains(i.Path, "###ZARF_"):
		return "", at.errorf("the import's path has a token, and tokens are filled after imports; choose between imports with only.flavor")
	}
	path := filepath.Join(filepath.Dir(at.file), i.Path)
	info, err := os.Stat(path)
	if err != nil {
		return "", readError(path, at, err)
	}
	if !info.IsDir() {
		return path, nil
	}
	file, err := locateIn(path)
	if err != nil {
		return "", at.errorf("cannot import from %w", err)
	}
	return file, nil
}

func checkChain(at position, chain []importRef, next importRef) error {
	start := slices.IndexFunc(chain, func(l importRef) bool { return l.component == next.component && sameFile(l.file, next.file) })
	switch {
	case start >= 0:
		var cycle strings.Builder
		for _, l := range chain[start:] {
			cycle.WriteString(l.String() + " -> ")
		}
		return at.errorf("import cycle: %s%s; remove one of these imports", &cycle, next)
	case len(chain) > maxImportDepth:
		return at.errorf("imports nest deeper than the limit of %d levels; import the last package directly", maxImportDepth)
	}
	return nil
}

// extract returns a copy of a package with only the component of a name.
func (im *importer) extract(at position, whole *definition, name string) (*definition, error) {
	from := importRef{whole.file, name}
	named := slices.DeleteFunc(slices.Clone(whole.Components), func(c component) bool { return c.Name != from.component })
	matches, err := im.target.filter(named)
	switch {
	case err != nil:
		return nil, err
	case len(whole.Components) == 0:
		return nil, at.errorf("%s has no components; import from another package", from.file)
	case len(named) == 0:
		return nil, at.errorf("%s has no component %q for import.name; %s", from.file, from.component, spelling.Suggest(from.component, namesOf(whole.Components)))
	case len(matches) == 0:
		return nil, at.errorf("component %s is not for %s; %s", from, im.target, im.target.advice(named))
	case len(matches) > 1:
		return nil, at.errorf("component %s is defined twice, on lines %d and %d; rename one, or tell them apart with only", from, matches[0].line, matches[1].line)
	}

	part := clone(definition{origin: whole.origin, Components: matches, Variables: whole.Variables, Constants: whole.Constants, Values: whole.Values})
	text, err := json.Marshal(part)
	if err != nil {
		return nil, at.errorf("cannot measure the import: %w", err)
	}
	return &part, im.reader.countImport(at, len(text))
}

// countImport adds to the size of the imports, and fails over the limit.
func (r *reader) countImport(at position, size int) error {
	r.imported += size
	if r.imported > maxFileSize {
		return at.errorf("with its imports written out, the definition is larger than the limit of %d MiB; split the package", maxFileSize>>20)
	}
	return nil
}

func (im *importer) read(file string) (*definition, error) {
	if d, ok := im.files[file]; ok {
		return d, nil
	}
	all, err := im.reader.readDocuments(file)
	if err != nil {
		return nil, err
	}
	doc, err := all.v1alpha1(file)
	if err != nil {
		return nil, err
	}
	d, err := doc.definition(false)
	if err != nil {
		return nil, err
	}
	im.files[file] = d
	return d, nil
}
