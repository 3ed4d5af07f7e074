package source

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/decklog/decklog/daemon/spec"
)

// readChart returns the files and the version of a chart that Helm can install.
func (r *reader) readChart(c chart) ([]spec.File, string, error) {
	path, at := r.resolve(c.LocalPath), c.at("localPath")
	if info, err := os.Stat(path); err != nil {
		return nil, "", unreadable(path, at, err)
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, "", at.errorf("%s is not a chart; name the chart's folder or .tgz file", path)
	}
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, "", explainLoadError(path, at, loaded, err)
	}
	if loaded.Metadata.Type == "library" {
		return nil, "", at.errorf("%s is a library chart, which cannot be installed; name a chart that depends on it", path)
	}
	if missing := missingDependencies(loaded); len(missing) > 0 {
		return nil, "", at.errorf("chart %s lacks dependencies in its charts folder: %s; run helm dependency build on its source",
			path, strings.Join(missing, ", "))
	}
	if err := refuseChartTokens(path, loaded); err != nil {
		return nil, "", err
	}
	if c.Version != "" && c.Version != loaded.Metadata.Version {
		r.warnf(c.at("version"), "chart %q is listed as version %s, but %s holds version %s, which is what gets deployed",
			c.Name, c.Version, path, loaded.Metadata.Version)
	}

	files := make([]spec.File, len(loaded.Raw))
	for i, f := range loaded.Raw {
		files[i] = spec.File{Name: f.Name, Data: f.Data}
	}
	return files, loaded.Metadata.Version, nil
}

// parsedByLoader matches the YAML files that Helm parses when it loads a chart and its subcharts.
var parsedByLoader = regexp.MustCompile(`^(charts/[^/]+/)*(Chart|values)\.yaml$`)

// explainLoadError names the line of a broken file, if Helm got as far as reading
// it. Helm's own words about values.yaml may quote it, so they are cut.
func explainLoadError(path string, at position, partial *helmchart.Chart, err error) error {
	if partial != nil {
		for _, f := range partial.Raw {
			if !parsedByLoader.MatchString(f.Name) {
				continue
			}
			if _, _, err := parseValues(filepath.Join(path, f.Name), f.Data); err != nil {
				return err
			}
		}
	}
	cause := err.Error()
	if before, _, found := strings.Cut(cause, "values.yaml: "); found {
		cause = before + "values.yaml"
	}
	return at.errorf("chart %s does not load: %s; localPath names a chart's folder or .tgz file, which helm lint can check", path, cause)
}

func missingDependencies(c *helmchart.Chart) []string {
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	return missing
}

// refuseChartTokens looks in subcharts too, since Raw holds the packed ones unopened.
func refuseChartTokens(path string, c *helmchart.Chart) error {
	for _, f := range c.Raw {
		if strings.HasSuffix(f.Name, ".tgz") {
			continue
		}
		if err := refuseTokens(filepath.Join(path, f.Name), f.Data); err != nil {
			return err
		}
	}
	for _, sub := range c.Dependencies() {
		if err := refuseChartTokens(filepath.Join(path, "charts", sub.Name()), sub); err != nil {
			return err
		}
	}
	return nil
}
