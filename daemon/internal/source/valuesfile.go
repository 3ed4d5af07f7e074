package source

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/yaml12"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// decodeChartValues parses one of a chart's values files.
func (r *reader) decodeChartValues(in input) (spec.Values, error) {
	r.warnOfNoBreakSpace(in)
	return fetch.Await(r.ctx, func() (spec.Values, error) { return parseValues(in.name, in.text) })
}

// decodePackageValues parses a file of package values. Zarf reads only its first
// document and drops the others, so a second is an error.
func (r *reader) decodePackageValues(in input) (spec.Values, error) {
	r.warnOfNoBreakSpace(in)
	return fetch.Await(r.ctx, func() (values spec.Values, err error) {
		switch documents, err := valuesDocuments(in.name, in.text); {
		case err != nil || len(documents) == 0:
			return nil, err
		case len(documents) > 1:
			return nil, position{in.name, documents[1].Line}.errorf("a second document starts here; move it to a values file of its own")
		}
		err = checkData(in.name, in.text, func(text []byte) (err error) {
			values, err = readFirstDocument(text)
			return err
		})
		return values, err
	})
}

func (r *reader) warnOfNoBreakSpace(in input) {
	if at, found := findNoBreakSpace(in.name, in.text); found {
		r.warnf(at, "%s", noBreakSpaceAdvice)
	}
}

// parseValues reads a chart's values as Helm 4 does: by the rules of YAML 1.1,
// with the documents merged in order.
func parseValues(file string, text []byte) (values spec.Values, err error) {
	documents, err := valuesDocuments(file, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	err = checkData(file, text, func(text []byte) (err error) {
		values, err = mergeDocuments(text)
		return err
	})
	return values, err
}

// valuesDocuments returns the documents of a values file that have content. Each is a mapping.
func valuesDocuments(file string, text []byte) ([]*yaml.Node, error) {
	roots, err := parseYAML(file, text)
	if err != nil {
		return nil, err
	}
	roots = slices.DeleteFunc(roots, isNull)
	for i, root := range roots {
		if root.Kind == yaml.MappingNode {
			continue
		}
		what := "file"
		if i > 0 {
			what = "document"
		}
		return nil, position{file, root.Line}.errorf(`the %s is not a mapping; write "key: value" lines, with a space after the colon`, what)
	}
	return roots, nil
}

func mergeDocuments(text []byte) (spec.Values, error) {
	documents, err := fetch.SplitDocuments(text)
	if err != nil {
		return nil, err
	}
	merged := spec.Values{}
	for _, document := range documents {
		values, err := chartutil.ReadValues(document)
		if err != nil {
			return nil, err
		}
		merged = scope.Merge(merged, values)
	}
	return merged, nil
}

func readFirstDocument(text []byte) (spec.Values, error) {
	roots, err := parseDocuments(text)
	roots = slices.DeleteFunc(roots, isNull)
	if err != nil || len(roots) == 0 {
		return nil, err
	}
	value, err := yaml12.Decode(roots[0])
	values, _ := value.(spec.Values)
	return values, err
}
