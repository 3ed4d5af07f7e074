package zarfyaml

import (
	"cmp"
	"context"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/stall"
)

// The API versions that decklog reads.
const (
	V1alpha1 = "zarf.dev/v1alpha1"
	V1beta1  = "zarf.dev/v1beta1"
)

const (
	packageKind = "ZarfPackageConfig"
	// ComponentKind is that of a file which a v1beta1 package imports.
	ComponentKind = "ZarfComponentConfig"
)

// Document is one YAML document of a definition's file.
type Document struct {
	File    string
	Version string
	root    *yaml.Node
	top     yamldoc.TopLevel
	// Size is that of the file, in bytes.
	Size int
}

// decode fills one of the schema's structs. If lenient, it skips unknown keys.
func (doc Document) decode(into any, lenient bool) error {
	d := decoder{Walker: yamldoc.Walker{File: doc.File}, lenient: lenient}
	return d.decode(doc.root, reflect.ValueOf(into).Elem(), "", doc.root.Line)
}

// Definition decodes a v1alpha1 document and brings its deprecated keys up to date. If lenient, it skips unknown keys.
func (doc Document) Definition(lenient bool) (*Definition, error) {
	if err := checkKind(doc.top); err != nil {
		return nil, err
	}
	var def Definition
	if err := doc.decode(&def, lenient); err != nil {
		return nil, err
	}
	def.migrate()
	return &def, nil
}

// Documents holds a file's documents by their API versions.
type Documents map[string]Document

// Alpha returns the v1alpha1 document.
func (all Documents) Alpha(file string) (Document, error) {
	if doc, ok := all[V1alpha1]; ok {
		return doc, nil
	}
	if doc, ok := all[V1beta1]; ok {
		return doc, doc.top.Errorf("the file has no %s document; a package can import only from its own API version", V1alpha1)
	}
	return Document{}, diag.Position{File: file}.Errorf("the file defines no package; start it with \"kind: %s\", then metadata and components", packageKind)
}

// checkKind runs before decoding, so that a file of another kind is not reported as
// having unknown keys. It accepts a missing kind, since that key may be misspelt.
func checkKind(top yamldoc.TopLevel) error {
	switch kind, at := top.Lookup("kind"); kind {
	case packageKind, "":
		return nil
	case "ZarfInitConfig":
		return at.Errorf("init packages (kind %s) are not supported; run zarf init", kind)
	case "UDSBundle":
		return at.Errorf("this is the source of a bundle (kind %s); %s", kind, UseBundleArchive)
	default:
		return at.Errorf("kind %q is not that of a package; write \"kind: %s\"", kind, packageKind)
	}
}

// Newest returns the document of the newest version, which is the one that Zarf builds.
func (all Documents) Newest(file string) (Document, error) {
	if doc, ok := all[V1beta1]; ok {
		return doc, nil
	}
	return all.Alpha(file)
}

// Beta decodes a v1beta1 package.
func (doc Document) Beta() (beta BetaDefinition, err error) {
	if err := checkKind(doc.top); err != nil {
		return beta, err
	}
	err = doc.decode(&beta, false)
	return beta, err
}

// IsComponentFile reports whether the document is a v1beta1 component to import.
func (doc Document) IsComponentFile() bool {
	kind, _ := doc.top.Lookup("kind")
	return kind == ComponentKind && doc.Version == V1beta1
}

// ComponentFile decodes and checks a v1beta1 component to import.
func (doc Document) ComponentFile() (file BetaComponentFile, err error) {
	if err := doc.decode(&file, false); err != nil {
		return file, err
	}
	return file, file.Component.Check()
}

// ParseBuilt decodes a definition that Zarf has written, which has a v1alpha1 conversion beside any later version.
func ParseBuilt(ctx context.Context, file string, text []byte) (*Definition, error) {
	all, err := Split(ctx, file, text, new(diag.Warnings)) // a later Zarf may have added a version
	if err != nil {
		return nil, err
	}
	doc, err := all.Alpha(file)
	if err != nil {
		return nil, err
	}
	return doc.Definition(true)
}

// Split parses a file that may hold one document for each API version. It skips unknown versions with a warning.
func Split(ctx context.Context, file string, text []byte, warnings *diag.Warnings) (Documents, error) {
	roots, err := stall.Await(ctx, func() ([]*yaml.Node, error) { return yamldoc.Parse(file, text) })
	if err != nil {
		return nil, err
	}
	all := Documents{}
	for _, root := range roots {
		top, err := yamldoc.ReadTopLevel(file, root)
		if err != nil {
			return nil, err
		}
		version, at := top.Lookup("apiVersion")
		version = cmp.Or(version, V1alpha1)
		_, repeated := all[version]
		switch {
		case repeated:
			return nil, at.Errorf("a second %s document starts here; keep one package in a file", version)
		case version == V1alpha1 || version == V1beta1:
			all[version] = Document{File: file, Version: version, Size: len(text), root: root, top: top}
		case len(roots) == 1:
			return nil, at.Errorf("apiVersion %q is not that of a package; give a zarf.yaml with apiVersion %s, %s or none", version, V1alpha1, V1beta1)
		default:
			warnings.Addf(at, "skipping the document with the unknown apiVersion %q", version)
		}
	}
	return all, nil
}
