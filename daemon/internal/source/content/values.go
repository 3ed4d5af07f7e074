package content

import (
	"context"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// chartValues holds the sources of a chart's values.
type chartValues struct {
	chart zarfyaml.Chart
	// files are the values files, in rising order of precedence.
	files []valuesFile
	// overrides are a bundle's, and take precedence over all else.
	overrides spec.Values
}

// valuesFile holds either parsed values, or text that must be rendered during the deploy.
type valuesFile struct {
	values     spec.Values
	unrendered *Text
}

func (r Reader) readChartValues(ctx context.Context, component string, c zarfyaml.Chart) (chartValues, error) {
	all := chartValues{chart: c, overrides: r.Overrides[ChartName{component, c.Name}].Values}
	if all.overrides != nil {
		r.Inventory.Digest.AddValues(all.overrides)
	}
	for i, path := range slices.Concat(c.ValuesFiles, c.TemplatedValuesFiles) {
		at, template := c.AtItem("valuesFiles", i), i >= len(c.ValuesFiles)
		if template {
			at = c.AtItem("templatedValuesFiles", i-len(c.ValuesFiles))
		}
		in, err := r.Inventory.read(ctx, r.Store.locate(component, path, fmt.Sprintf("values/%s-%d", storedName(c), i)), at, template)
		if err != nil {
			return all, err
		}
		var file valuesFile
		if in.dependsOnScope() {
			file.unrendered = &in
			r.Inventory.deferred = append(r.Inventory.deferred, in)
			r.Inventory.Digest.Add("values", in.Data)
		} else {
			file.values, err = DecodeValues(ctx, in, r.Warnings)
			if err != nil {
				return all, err
			}
		}
		r.Inventory.Digest.AddValues(file.values)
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
				f.values, err = parseValues(f.unrendered.Name, text)
			}
			if err != nil {
				return nil, err
			}
		}
		merged = scope.Merge(merged, f.values)
	}
	mapped, err := mappedValues(v.chart, s)
	return scope.Merge(scope.Merge(merged, mapped), v.overrides), err
}

// mappedValues returns the variables and package values that a chart asks for.
func mappedValues(c zarfyaml.Chart, s *scope.Scope) (spec.Values, error) {
	mapped := spec.Values{}
	for _, m := range c.Variables {
		if variable, set := s.Variables[m.Name]; set {
			one, err := scope.With(nil, m.Path, variable.Value)
			if err != nil {
				return nil, m.At("path").Errorf("%w; correct the path", err)
			}
			scope.MergeInto(mapped, one)
		}
	}
	for _, m := range c.Values {
		from := s.Values
		for _, path := range m.ExcludePaths {
			from = scope.Without(from, path)
		}
		value, found := scope.At(from, m.SourcePath)
		if !found {
			return nil, m.At("sourcePath").Errorf("the package has no value at %s; add it to a values file, or give --set-values", m.SourcePath)
		}
		one, err := scope.With(nil, m.TargetPath, value)
		if err != nil {
			return nil, m.At("targetPath").Errorf("%w; name a key", err)
		}
		scope.MergeInto(mapped, scope.CloneValues(one))
	}
	return mapped, nil
}

// gapsOf returns marked with a marker at the path of each variable that a chart asks for, and that seems to hold a secret.
// Without the variable, the chart falls back to its own default.
func gapsOf(c zarfyaml.Chart, given map[string]string, marked spec.Values) spec.Values {
	gaps := spec.Values{}
	for _, m := range c.Variables {
		if _, isGiven := given[m.Name]; !isGiven && redact.SuggestsSecret(m.Name) {
			one, _ := scope.With(nil, m.Path, omitted.Marker(m.Name, "")) // mappedValues refuses a bad path
			scope.MergeInto(gaps, one)
		}
	}
	if len(gaps) == 0 {
		return marked
	}
	return scope.Merge(marked, gaps)
}

// CheckMappings checks the charts' mappings against the initial values. It stops at
// the first component with setValues, since later values are not known yet.
func CheckMappings(selected []zarfyaml.Component, s *scope.Scope) error {
	for _, c := range selected {
		if slices.ContainsFunc(c.Actions.OnDeploy.All(), func(a zarfyaml.Action) bool { return len(a.SetValues) > 0 }) {
			return nil
		}
		for _, ch := range c.Charts {
			if _, err := mappedValues(ch, s); err != nil {
				return err
			}
		}
	}
	return nil
}
