package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// ParseValues merges the documents of a values file in order. Its error quotes no value.
func ParseValues(text []byte) (spec.Values, error) {
	documents, err := SplitDocuments(text)
	if err != nil {
		return nil, errors.New(describeYAMLError(err.Error()))
	}
	merged := spec.Values{}
	for i, document := range documents {
		var next spec.Values
		err := yaml.Unmarshal(document, &next)
		switch {
		case err != nil && len(documents) > 1:
			return nil, fmt.Errorf("document %d: %s", i+1, describeYAMLError(err.Error()))
		case err != nil:
			return nil, errors.New(describeYAMLError(err.Error()))
		}
		merged = scope.Merge(merged, next)
	}
	return merged, nil
}

// SplitDocuments returns each document of a YAML stream as a text of its own. It leaves
// that to the parser, as splitting at lines of dashes misreads directives and UTF-16.
func SplitDocuments(text []byte) (documents [][]byte, err error) {
	// Files that were joined keep their byte order marks, which the parser takes for part of a key.
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	for {
		var content any
		err := decoder.Decode(&content)
		switch {
		case errors.Is(err, io.EOF) && len(documents) == 1:
			return [][]byte{text}, nil
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		}
		document, err := yamlv2.Marshal(content)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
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
