package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// reuse returns the values of an upgrade from the current revision, which is empty in a first install. Under --reuse-values it also gives the chart that revision's
// defaults. Helm mixes the old values into those, so that nothing can take one away again.
func reuse(current *release.Release, given spec.Values, opts spec.ChartOptions, loaded *chart.Chart) spec.Values {
	switch {
	case opts.ResetValues, opts.CompleteValues:
		return given
	case opts.ReuseValues, opts.ResetThenReuseValues:
		if opts.ReuseValues && current.Chart != nil {
			loaded.Values = scope.CloneValues(current.Chart.Values)
		}
		return override(current.Config, given, loaded, nil)
	case len(given) == 0 && len(current.Config) > 0:
		return current.Config
	}
	return given
}

// override merges the values that are given over the old ones at a path. A null takes the old value away, and stays only where it
// has a default to take away too, or was there before. Any other would reach the templates as a key with no value.
func override(old, given spec.Values, loaded *chart.Chart, path []string) spec.Values {
	merged := spec.Values{}
	maps.Copy(merged, old)
	for key, value := range given {
		at := append(slices.Clip(path), key)
		before, existed := old[key]
		wasNull := existed && before == nil
		if inner, isMap := value.(spec.Values); isMap {
			innerOld, _ := before.(spec.Values)
			value = override(innerOld, inner, loaded, at)
		}
		merged[key] = value
		if value == nil && !wasNull && !hasDefault(loaded, at) {
			delete(merged, key)
		}
	}
	return merged
}

// hasDefault reports whether a chart, or a subchart whether enabled or not, gives a value to a path.
func hasDefault(c *chart.Chart, path []string) bool {
	var value any = c.Values
	for _, key := range path {
		inner, _ := value.(spec.Values)
		value = inner[key]
	}
	return value != nil || slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool {
		return slices.ContainsFunc(pathsInSubchart(c, sub, path), func(inSub []string) bool { return hasDefault(sub, inSub) })
	})
}

// pathsInSubchart returns the paths of a subchart's values that a path of its parent's stands for.
func pathsInSubchart(parent, sub *chart.Chart, path []string) (paths [][]string) {
	// link says that the values beneath one path of the parent's are those beneath another of the subchart's.
	link := func(inParent, inSub string) {
		prefix := splitPath(inParent)
		if len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix) {
			paths = append(paths, slices.Concat(splitPath(inSub), path[len(prefix):]))
		}
	}
	link(chartutil.GlobalKey, chartutil.GlobalKey)
	link(sub.Name(), "")
	for _, d := range parent.Metadata.Dependencies {
		if d.Name != sub.Name() {
			continue
		}
		if d.Alias != "" {
			link(d.Alias, "")
		}
		for _, imported := range d.ImportValues {
			switch imported := imported.(type) {
			case string:
				link("", "exports."+imported)
			case spec.Values:
				link(fmt.Sprint(imported["parent"]), fmt.Sprint(imported["child"]))
			}
		}
	}
	// Helm refuses a null in the place of a whole subchart's values.
	return slices.DeleteFunc(paths, func(inSub []string) bool { return len(inSub) == 0 })
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
}
