package source

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// chartValues holds the sources of a chart's values.
type chartValues struct {
	chart chart
	// files are the values files, in rising order of precedence.
	files []valuesFile
	// overrides are a bundle's, and take precedence over all else.
	overrides spec.Values
}

// valuesFile holds either parsed values, or text that must be rendered during the deploy.
type valuesFile struct {
	values     spec.Values
	unrendered *input
}

func (r *reader) readChartValues(component string, c chart) (chartValues, error) {
	all := chartValues{chart: c, overrides: r.member.Overrides[ChartName{component, c.Name}].Values}
	if all.overrides != nil {
		r.sum.addValues(all.overrides)
	}
	for i, path := range slices.Concat(c.ValuesFiles, c.TemplatedValuesFiles) {
		at, template := c.atItem("valuesFiles", i), i >= len(c.ValuesFiles)
		if template {
			at = c.atItem("templatedValuesFiles", i-len(c.ValuesFiles))
		}
		in, err := r.readInput(r.locateContent(component, path, fmt.Sprintf("values/%s-%d", c.storedName(), i)), at, template)
		if err != nil {
			return all, err
		}
		var file valuesFile
		if in.dependsOnScope() {
			file.unrendered, r.withTokens = &in, append(r.withTokens, in)
			r.sum.add("values", in.text)
		} else {
			file.values, err = r.decodeChartValues(in)
			if err != nil {
				return all, err
			}
		}
		r.sum.addValues(file.values)
		all.files = append(all.files, file)
	}
	return all, nil
}

// dependsOnScope reports whether the values depend on the deploy's variables or package values.
func (v chartValues) dependsOnScope() bool {
	return len(v.chart.Variables)+len(v.chart.Values) > 0 || slices.ContainsFunc(v.files, func(f valuesFile) bool { return f.unrendered != nil })
}

// render merges the files as Helm's -f does, then the chart's mappings, and then any overrides.
func (v chartValues) render(s *scope.Scope) (spec.Values, error) {
	merged := spec.Values{}
	for _, f := range v.files {
		if f.unrendered != nil {
			text, err := f.unrendered.render(s)
			if err == nil {
				f.values, err = parseValues(f.unrendered.name, text)
			}
			if err != nil {
				return nil, err
			}
		}
		merged = scope.Merge(merged, f.values)
	}
	mapped, err := v.chart.mappings(s)
	return scope.Merge(scope.Merge(merged, mapped), v.overrides), err
}

// mappings returns the variables and package values that a chart asks for.
func (c chart) mappings(s *scope.Scope) (mapped spec.Values, err error) {
	for _, m := range c.Variables {
		if variable, set := s.Variables[m.Name]; set {
			mapped, err = scope.With(mapped, m.Path, variable.Value)
			if err != nil {
				return nil, m.at("path").errorf("%w; correct the path", err)
			}
		}
	}
	for _, m := range c.Values {
		from := s.Values
		for _, path := range m.ExcludePaths {
			from = scope.Without(from, path)
		}
		value, found := scope.At(from, m.SourcePath)
		if !found {
			return nil, m.at("sourcePath").errorf("the package has no value at %s; add it to a values file, or give --set-values", m.SourcePath)
		}
		one, err := scope.With(nil, m.TargetPath, value)
		if err != nil {
			return nil, m.at("targetPath").errorf("%w; name a key", err)
		}
		mapped = scope.Merge(mapped, one)
	}
	return mapped, nil
}

// gaps returns marked with a marker at the path of each variable that a chart asks for, and that seems to hold a secret.
// Without the variable, the chart falls back to its own default.
func (c chart) gaps(given map[string]string, marked spec.Values) spec.Values {
	for _, m := range c.Variables {
		if _, isGiven := given[m.Name]; !isGiven && redact.SuggestsSecret(m.Name) {
			one, _ := scope.With(nil, m.Path, omitted.Marker(m.Name, "")) // mappings refuses a bad path
			marked = scope.Merge(marked, one)
		}
	}
	return marked
}

// checkMappings checks the charts' mappings against the initial values. It stops at
// the first component with setValues, since later values are not known yet.
func checkMappings(selected []component, s *scope.Scope) error {
	for _, c := range selected {
		if slices.ContainsFunc(c.Actions.OnDeploy.all(), func(a action) bool { return len(a.SetValues) > 0 }) {
			return nil
		}
		for _, ch := range c.Charts {
			if _, err := ch.mappings(s); err != nil {
				return err
			}
		}
	}
	return nil
}
