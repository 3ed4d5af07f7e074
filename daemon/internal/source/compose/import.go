package compose

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// importer resolves the imports of one package.
type importer struct {
	target    target
	skeletons *Skeletons
	warnings  *diag.Warnings
	// files holds each imported definition as it was read.
	files map[string]*zarfyaml.Definition
	// size is that of all imports written out, in bytes.
	size       int
	tokenNames []string
}

const maxImportDepth = 32

// importRef names one component in a chain of imports.
type importRef struct{ file, component string }

func (l importRef) String() string { return l.component + " in " + l.file }

// flatten merges what d's components import into them, and into d the variables,
// constants and values of the packages that they come from. chain lists the
// imports that led to d.
func (im *importer) flatten(ctx context.Context, d *zarfyaml.Definition, chain []importRef) error {
	var imported []zarfyaml.PackageValues
	for i, c := range d.Components {
		if c.Import == (zarfyaml.Import{}) {
			continue
		}
		part, err := im.resolve(ctx, c, append(slices.Clip(chain), importRef{d.File, c.Name}))
		if err != nil {
			return err
		}
		d.Components[i], err = mergeComponent(part.Components[0], c)
		if err != nil {
			return err
		}
		d.Variables = appendNew(d.Variables, part.Variables, func(v zarfyaml.Variable) string { return v.Name })
		d.Constants = appendNew(d.Constants, part.Constants, func(c zarfyaml.Constant) string { return c.Name })
		imported = append(imported, part.Values)
	}
	inheritValues(&d.Values, imported)
	return nil
}

// resolve returns the package that c imports from, flattened, with only the
// component that c names and with paths that start where c's do. chain ends with c.
func (im *importer) resolve(ctx context.Context, c zarfyaml.Component, chain []importRef) (*zarfyaml.Definition, error) {
	if c.Import.URL != "" {
		return im.resolveSkeleton(ctx, c)
	}
	at := c.At("import")
	file, err := locateImport(c.Import, at)
	if err != nil {
		return nil, err
	}
	next := importRef{file, cmp.Or(c.Import.Name, c.Name)}
	if err := checkChain(at, chain, next); err != nil {
		return nil, err
	}
	whole, err := im.read(ctx, file)
	if err != nil {
		return nil, err
	}
	part, err := im.extract(at, whole, next.component)
	if err != nil {
		return nil, err
	}
	if err := im.flatten(ctx, part, chain); err != nil {
		return nil, err
	}
	dir, err := filepath.Rel(filepath.Dir(at.File), filepath.Dir(file))
	if err != nil {
		return nil, at.Errorf("%w; give a path relative to this file", err)
	}
	rebase(part, dir)
	return part, nil
}

// locateImport returns the definition that an import written at a position names.
func locateImport(i zarfyaml.Import, at diag.Position) (string, error) {
	switch {
	case zarfyaml.IsURL(i.Path):
		return "", at.Errorf("the import's path is a URL; write it as url")
	case i.Path == "":
		return "", at.Errorf("the import has no path; name the folder or file of the package to import from")
	case filepath.IsAbs(i.Path):
		return "", at.Errorf("the import's path is absolute; make it relative to this file")
	case strings.Contains(i.Path, "###ZARF_"):
		return "", at.Errorf("the import's path has a token, and tokens are filled after imports; choose between imports with only.flavor")
	}
	path := filepath.Join(filepath.Dir(at.File), i.Path)
	info, err := os.Stat(path)
	if err != nil {
		return "", localfile.ReadError(path, at, err)
	}
	if !info.IsDir() {
		return path, nil
	}
	file, err := Locate(path)
	if err != nil {
		return "", at.Errorf("cannot import from %w", err)
	}
	return file, nil
}

func checkChain(at diag.Position, chain []importRef, next importRef) error {
	start := slices.IndexFunc(chain, func(l importRef) bool { return l.component == next.component && localfile.Same(l.file, next.file) })
	switch {
	case start >= 0:
		var cycle strings.Builder
		for _, l := range chain[start:] {
			cycle.WriteString(l.String() + " -> ")
		}
		return at.Errorf("import cycle: %s%s; remove one of these imports", &cycle, next)
	case len(chain) > maxImportDepth:
		return at.Errorf("imports nest deeper than the limit of %d levels; import the last package directly", maxImportDepth)
	}
	return nil
}

// extract returns a copy of a package with only the component of a name.
func (im *importer) extract(at diag.Position, whole *zarfyaml.Definition, name string) (*zarfyaml.Definition, error) {
	from := importRef{whole.File, name}
	named := slices.DeleteFunc(slices.Clone(whole.Components), func(c zarfyaml.Component) bool { return c.Name != from.component })
	matches, err := im.target.filter(named)
	switch {
	case err != nil:
		return nil, err
	case len(whole.Components) == 0:
		return nil, at.Errorf("%s has no components; import from another package", from.file)
	case len(named) == 0:
		return nil, at.Errorf("%s has no component %q for import.name; %s", from.file, from.component, spelling.Suggest(from.component, zarfyaml.Names(whole.Components)))
	case len(matches) == 0:
		return nil, at.Errorf("component %s is not for %s; %s", from, im.target, im.target.advice(named))
	case len(matches) > 1:
		return nil, at.Errorf("component %s is defined twice, on lines %d and %d; rename one, or tell them apart with only", from, matches[0].Line, matches[1].Line)
	}

	part := zarfyaml.Clone(zarfyaml.Definition{Origin: whole.Origin, Components: matches, Variables: whole.Variables, Constants: whole.Constants, Values: whole.Values})
	text, err := json.Marshal(part)
	if err != nil {
		return nil, at.Errorf("cannot measure the import: %w", err)
	}
	return &part, im.countImport(at, len(text))
}

// countImport adds to the size of the imports, and fails over the limit.
func (im *importer) countImport(at diag.Position, size int) error {
	im.size += size
	if im.size > localfile.MaxSize {
		return at.Errorf("with its imports written out, the definition is larger than the limit of %d MiB; split the package", localfile.MaxSize>>20)
	}
	return nil
}

// Locate returns the definition in a folder.
func Locate(path string) (string, error) {
	at := diag.Position{File: path}
	for _, name := range []string{"zarf.yaml", "zarf.gen.yaml"} {
		if file := filepath.Join(path, name); localfile.MayExist(file) {
			return file, nil
		}
	}
	if localfile.MayExist(filepath.Join(path, "Chart.yaml")) {
		return "", at.Errorf("this is a Helm chart, not a package; use decklog install, or write a zarf.yaml that names it as a chart's localPath")
	}
	if localfile.MayExist(filepath.Join(path, zarfyaml.BundleFile)) {
		return "", at.Errorf("this is the source of a bundle; %s", zarfyaml.UseBundleArchive)
	}
	return "", at.Errorf("this folder has no zarf.yaml; give the folder that has one, or the definition's file if it has another name")
}

// read returns the v1alpha1 definition in a file, which it reads only once.
func (im *importer) read(ctx context.Context, file string) (*zarfyaml.Definition, error) {
	if d, ok := im.files[file]; ok {
		return d, nil
	}
	all, err := im.readDocuments(ctx, file)
	if err != nil {
		return nil, err
	}
	doc, err := all.Alpha(file)
	if err != nil {
		return nil, err
	}
	d, err := doc.Definition(false)
	if err != nil {
		return nil, err
	}
	im.files[file] = d
	return d, nil
}

func (im *importer) readNewest(ctx context.Context, file string) (zarfyaml.Document, error) {
	all, err := im.readDocuments(ctx, file)
	if err != nil {
		return zarfyaml.Document{}, err
	}
	return all.Newest(file)
}

func (im *importer) readDocuments(ctx context.Context, file string) (zarfyaml.Documents, error) {
	text, err := localfile.ReadText(file, diag.Position{File: file})
	if err != nil {
		return nil, err
	}
	im.tokenNames = append(im.tokenNames, tokenNamesIn(text)...)
	return zarfyaml.Split(ctx, file, text, im.warnings)
}
