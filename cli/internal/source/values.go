package source

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/decklog/decklog/daemon/spec"
)

// readValues merges a chart's values files as Helm's -f does.
func (r *reader) readValues(c chart) (spec.Values, error) {
	merged := spec.Values{}
	for i, path := range c.ValuesFiles {
		file := r.resolve(path)
		text, err := readText(file, c.atItem("valuesFiles", i))
		if err != nil {
			return nil, err
		}
		values, unread, err := parseValues(file, text)
		if err != nil {
			return nil, err
		}
		if len(unread) > 0 {
			r.warnf(position{file, unread[0].Line}, "as in Helm, only the first document of a values file is read; move this one to a file of its own")
		}
		if at, found := findNoBreakSpace(file, text); found {
			r.warnf(at, "%s", noBreakSpaceAdvice)
		}
		mergeValues(merged, values)
	}
	return merged, nil
}

// parseValues returns the values in the first document of text, and any further
// documents that have content.
func parseValues(file string, text []byte) (values spec.Values, unread []*yaml.Node, err error) {
	roots, err := parseYAML(file, text)
	if err != nil || len(roots) == 0 {
		return nil, nil, err
	}
	if first := roots[0]; first.Kind != yaml.MappingNode && !isNull(first) {
		return nil, nil, position{file, first.Line}.errorf(`the file is not a mapping; write "key: value" lines, with a space after the colon`)
	}
	err = checkData(file, text, func(text []byte) (err error) {
		values, err = chartutil.ReadValues(text)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return values, slices.DeleteFunc(roots[1:], isNull), nil
}

// mergeValues merges maps and replaces all else. A null stays, since to Helm it
// means that the chart's default is to be dropped.
func mergeValues(into, from spec.Values) {
	for key, value := range from {
		old, wasMap := into[key].(spec.Values)
		if next, isMap := value.(spec.Values); wasMap && isMap {
			mergeValues(old, next)
		} else {
			into[key] = value
		}
	}
}
