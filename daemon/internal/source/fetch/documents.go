package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// ParseValues is [MergeDocuments] with an error that quotes no value.
func ParseValues(text []byte) (spec.Values, error) {
	values, err := MergeDocuments(text)
	if inDocument, ok := errors.AsType[*documentError](err); ok {
		return nil, fmt.Errorf("document %d: %s", inDocument.number, describeYAMLError(err.Error()))
	} else if err != nil {
		return nil, errors.New(describeYAMLError(err.Error()))
	}
	return values, nil
}

// documentError says which of several documents holds no values.
type documentError struct {
	error
	number int
}

// MergeDocuments reads a values file as Helm 4 does, with its documents merged in order. Its error may quote the text.
func MergeDocuments(text []byte) (spec.Values, error) {
	documents, err := decodeDocuments(text)
	if err != nil {
		return nil, err
	}
	merged := spec.Values{}
	for i, document := range documents {
		content, err := asJSON(document)
		next, isMap := content.(spec.Values)
		if content != nil && !isMap {
			err = errors.New("the document is not a mapping")
		}
		switch {
		case err != nil && len(documents) > 1:
			return nil, &documentError{err, i + 1}
		case err != nil:
			return nil, err
		}
		scope.MergeInto(merged, next)
	}
	return merged, nil
}

// decodeDocuments leaves it to the parser to part a YAML stream, as splitting at lines of dashes misreads directives and UTF-16.
func decodeDocuments(text []byte) (documents []any, err error) {
	// Files that were joined keep their byte order marks, which the parser takes for part of a key.
	decoder := yamlv2.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))))
	for {
		var content any
		if err := decoder.Decode(&content); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, content)
	}
}

// asJSON returns decoded YAML as Helm has it, which is after a trip through JSON. Only what that trip may change in more than its type takes it.
func asJSON(content any) (_ any, err error) {
	switch content := content.(type) {
	case nil, bool:
		return content, nil
	case int:
		return float64(content), nil
	case float64:
		if isFinite(content) {
			return content, nil
		}
	case string:
		if utf8.ValidString(content) {
			return content, nil
		}
	case []any:
		items := make([]any, len(content))
		for i, item := range content {
			if items[i], err = asJSON(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[any]any:
		values := make(spec.Values, len(content))
		for key, value := range content {
			name, err := asJSONKey(key)
			if err == nil {
				values[name], err = asJSON(value)
			}
			if err != nil {
				return nil, err
			}
		}
		return values, nil
	}
	return throughJSON[any](content)
}

func asJSONKey(key any) (string, error) {
	switch key := key.(type) {
	case int:
		return strconv.Itoa(key), nil
	case float64:
		if isFinite(key) {
			return strconv.FormatFloat(key, 'g', -1, 32), nil
		}
	case string:
		if utf8.ValidString(key) {
			return key, nil
		}
	}
	entry, err := throughJSON[spec.Values](map[any]any{key: nil})
	for name := range entry {
		return name, nil
	}
	return "", err
}

func isFinite(number float64) bool { return !math.IsInf(number, 0) && !math.IsNaN(number) }

func throughJSON[T any](content any) (converted T, err error) {
	text, err := yamlv2.Marshal(content)
	if err == nil {
		err = yaml.Unmarshal(text, &converted)
	}
	return converted, err
}

// mergeDefaults makes one document of each values.yaml that has several, in a chart
// and its subcharts. Helm 4 merges them, and Helm 3's loader reads only the first.
// It returns c itself if there is none.
func mergeDefaults(c *chart.Chart) (*chart.Chart, error) {
	changed, files := false, filesUnder("", c)
	subcharts := slices.Clone(c.Dependencies())
	for i, sub := range subcharts {
		merged, err := mergeDefaults(sub)
		if err != nil {
			return nil, fmt.Errorf("subchart %s: %w", sub.Name(), err)
		}
		subcharts[i], changed = merged, changed || merged != sub
	}
	if changed {
		files = withSubcharts(files, subcharts)
	}

	for _, f := range files {
		if f.Name != chartutil.ValuesfileName || !bytes.Contains(f.Data, []byte("\n---")) {
			continue
		}
		values, err := ParseValues(f.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if !maps.EqualFunc(values, c.Values, reflect.DeepEqual) {
			changed = true
			f.Data, err = yaml.Marshal(values)
		}
		if err != nil {
			return nil, err
		}
	}
	if !changed {
		return c, nil
	}
	return loader.LoadFiles(files)
}

// withSubcharts returns a chart's files with other subcharts, each as a folder.
func withSubcharts(files []*loader.BufferedFile, subcharts []*chart.Chart) []*loader.BufferedFile {
	files = slices.DeleteFunc(files, func(f *loader.BufferedFile) bool {
		return strings.HasPrefix(f.Name, "charts/") && path.Ext(f.Name) != ".prov"
	})
	// The loader gives them in no fixed order.
	slices.SortFunc(subcharts, func(a, b *chart.Chart) int { return strings.Compare(subchartFolder(a), subchartFolder(b)) })
	for _, sub := range subcharts {
		files = append(files, filesUnder(subchartFolder(sub), sub)...)
	}
	return files
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// withoutValues shortens the loader's error about a broken values.yaml, which may quote the file.
func withoutValues(err error) error {
	if err == nil {
		return nil
	}
	if before, cause, found := strings.Cut(err.Error(), "cannot load values.yaml: "); found {
		return fmt.Errorf("%svalues.yaml: %s", before, describeYAMLError(cause))
	}
	return err
}

// describeYAMLError keeps only the line of a YAML error.
func describeYAMLError(cause string) string {
	if match := yamlLine.FindStringSubmatch(cause); match != nil {
		return match[1] + ": not valid YAML"
	}
	return "not a YAML mapping of keys to values"
}
