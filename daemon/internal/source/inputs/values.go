package inputs

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/scope"
)

// ValueOptions are the package values that the user gives, in rising order of precedence.
type ValueOptions struct {
	// Files are paths or URLs.
	Files []string
	// Shared holds texts by their key.path.
	Shared map[string]string
	// Set holds the arguments of --set-values.
	Set []string
	// SkipSchema turns off the check against the package's schema.
	SkipSchema bool
}

// Values are a deploy's package values, and where they come from.
type Values struct {
	// Merged is Own, with all of Given laid over it.
	Merged scope.Values
	Own    scope.Values
	Given  []GivenValues
	// Texts are the package's own files of values, and its schemas.
	Texts []content.Text
}

// GivenValues are the package values that the user gives in one place.
type GivenValues struct {
	// Origin is how messages call that place.
	Origin string
	Values scope.Values
	// Shared is set if they may be meant for another package.
	Shared bool
}

// ReadValues merges the package's values with the user's, and checks the result against the package's schema.
func ReadValues(ctx context.Context, store content.Store, declared zarfyaml.PackageValues, opts ValueOptions, warnings *diag.Warnings) (v Values, err error) {
	files, schemas := valueFiles(store, declared)
	if v.Own, v.Texts, err = mergeFiles(ctx, files, decodePackageValues, warnings); err != nil {
		return v, err
	}
	if v.Given, err = readGiven(ctx, opts, warnings); err != nil {
		return v, err
	}
	v.Merged = v.Own
	for _, given := range v.Given {
		v.Merged = scope.Merge(v.Merged, given.Values)
	}
	if len(schemas) == 0 || opts.SkipSchema {
		return v, nil
	}
	schema, texts, err := mergeFiles(ctx, schemas, content.DecodeValues, warnings)
	if err != nil {
		return v, err
	}
	v.Texts = append(v.Texts, texts...)
	return v, checkSchema(v.Merged, schema, schemas[len(schemas)-1].From)
}

// valueFiles lists the package's values files and schemas. A build has merged each list into one file.
func valueFiles(store content.Store, declared zarfyaml.PackageValues) (files, schemas []zarfyaml.FileRef) {
	if store.Built {
		stored := func(name string) []zarfyaml.FileRef {
			if path := filepath.Join(store.Dir, name); localfile.MayExist(path) {
				return []zarfyaml.FileRef{{Path: path, From: diag.Position{File: path}}}
			}
			return nil
		}
		return stored("values.yaml"), stored("values.schema.json")
	}
	for i, path := range declared.Files {
		files = append(files, zarfyaml.FileRef{Path: store.Resolve(path), From: declared.AtItem("files", i)})
	}
	for _, schema := range declared.Schemas() {
		schemas = append(schemas, zarfyaml.FileRef{Path: store.Resolve(schema.Path), From: schema.From})
	}
	return files, schemas
}

// readGiven returns the values that the user gives, in rising order of precedence.
func readGiven(ctx context.Context, opts ValueOptions, warnings *diag.Warnings) (all []GivenValues, err error) {
	for _, path := range opts.Files {
		text, err := content.ReadText(ctx, path, diag.Position{File: "--values"}, false)
		if err != nil {
			return nil, err
		}
		values, err := decodePackageValues(ctx, text, warnings)
		if err != nil {
			return nil, err
		}
		all = append(all, GivenValues{Origin: text.Name + ": key", Values: values})
	}
	shared, sharedErr := parseSharedValues(opts.Shared)
	set, setErr := parseSetValues(opts.Set, warnings)
	all = append(all, GivenValues{Origin: SharedSource + " value", Values: shared, Shared: true}, GivenValues{Origin: "--set-values", Values: set})
	return slices.DeleteFunc(all, func(given GivenValues) bool { return len(given.Values) == 0 }), errors.Join(sharedErr, setErr)
}

type decodeFunc func(context.Context, content.Text, *diag.Warnings) (scope.Values, error)

func mergeFiles(ctx context.Context, files []zarfyaml.FileRef, decode decodeFunc, warnings *diag.Warnings) (scope.Values, []content.Text, error) {
	merged := scope.Values{}
	var texts []content.Text
	for _, file := range files {
		text, err := content.ReadText(ctx, file.Path, file.From, false)
		if err != nil {
			return nil, nil, err
		}
		values, err := decode(ctx, text, warnings)
		if err != nil {
			return nil, nil, err
		}
		scope.MergeInto(merged, values)
		texts = append(texts, text)
	}
	return merged, texts, nil
}

// decodePackageValues parses a file of package values. Zarf reads only its first
// document and drops the others, so a second is an error.
func decodePackageValues(ctx context.Context, in content.Text, warnings *diag.Warnings) (scope.Values, error) {
	yamldoc.WarnOfNoBreakSpace(in.Name, in.Data, warnings)
	return stall.Await(ctx, func() (values scope.Values, err error) {
		documents, err := yamldoc.Mappings(in.Name, in.Data)
		switch {
		case err != nil || len(documents) == 0:
			return nil, err
		case len(documents) > 1:
			return nil, diag.Position{File: in.Name, Line: documents[1].Line}.Errorf("a second document starts here; move it to a values file of its own")
		}
		if values, err = decodeMapping(documents[0]); err == nil {
			return values, nil
		}
		return nil, yamldoc.CheckData(in.Name, in.Data, checkFirstDocument) // which finds the line
	})
}

func decodeMapping(root *yaml.Node) (scope.Values, error) {
	value, err := yamldoc.Decode12(root)
	values, _ := value.(scope.Values)
	return values, err
}

func checkFirstDocument(text []byte) error {
	roots, err := yamldoc.Roots(text)
	if err == nil && len(roots) > 0 {
		_, err = decodeMapping(roots[0])
	}
	return err
}
