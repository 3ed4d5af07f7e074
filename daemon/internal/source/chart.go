package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/yamlalias"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// readChart loads a chart, and sets the files, version and values of entry.
func (r *reader) readChart(component string, c chart, entry *spec.Chart) error {
	loaded, err := r.loadChart(component, c)
	if err != nil {
		return err
	}
	r.noteChart(loaded.Chart)
	r.noteDefaults(c, loaded.Values)
	entry.Provenance = cmp.Or(loaded.Provenance, r.provenance)
	for _, f := range loaded.Raw {
		entry.Files = append(entry.Files, spec.File{Name: f.Name, Data: f.Data})
		r.sum.add(f.Name, f.Data)
	}
	entry.Version, entry.SkipSchema = loaded.Metadata.Version, c.SchemaValidation != nil && !*c.SchemaValidation

	r.gaps[entry.Release] = c.gaps(r.opts.Variables, r.member.Overrides[ChartName{component, c.Name}].Gaps)
	values, err := r.readChartValues(component, c)
	if err != nil {
		return err
	}
	if !values.dependsOnScope() {
		entry.Values, err = values.render(&scope.Scope{})
		return err
	}
	files := entry.Files
	entry.Bind = func(s *scope.Scope) ([]spec.File, spec.Values, error) {
		bound, err := values.render(s)
		return files, bound, err
	}
	return nil
}

// storedName is the prefix of the names under which an archive stores a chart and its values files.
func (c chart) storedName() string {
	if c.Version == "" {
		return c.Name
	}
	return c.Name + "-" + c.Version
}

// loadChart downloads a chart, or reads it from the source or the unpacked archive.
func (r *reader) loadChart(component string, c chart) (fetch.Fetched, error) {
	if c.URL != "" && !r.built() {
		return r.downloadChart(c)
	}
	path, at := r.locateContent(component, c.LocalPath, "charts/"+c.storedName()+".tgz"), c.at("localPath")
	loaded, err := r.loadLocalChart(path, at)
	if err != nil {
		return loaded, err
	}
	if c.URL == "" && c.Version != "" && c.Version != loaded.Metadata.Version {
		r.warnf(c.at("version"), "chart %q is listed as version %s, but %s holds version %s, which is what gets deployed",
			c.Name, c.Version, path, loaded.Metadata.Version)
	}
	return loaded, checkInstallable(loaded.Chart, at)
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (r *reader) downloadChart(c chart) (fetch.Fetched, error) {
	ref := fetch.Ref{URL: c.URL, Name: cmp.Or(c.RepoName, c.Name), Version: c.Version, GitPath: c.GitPath}
	if strings.HasSuffix(c.URL, ".git") && commitHash.MatchString(c.Version) {
		ref.URL += "@" + c.Version
	}
	loaded, err := r.fetchChart(ref)
	if err != nil {
		return loaded, c.at("url").errorf("%w; check the url and the version", err)
	}
	return loaded, checkInstallable(loaded.Chart, c.at("url"))
}

// fetchChart gets a chart and its dependencies. As in Zarf, --plain-http allows
// HTTP, and leaves the registries that speak HTTPS within reach.
func (r *reader) fetchChart(ref fetch.Ref) (fetch.Fetched, error) {
	client := fetch.Client{InsecureSkipTLSVerify: r.opts.InsecureSkipTLSVerify}
	if r.opts.CacheDir != "" {
		client.ContentCache = filepath.Join(r.opts.CacheDir, "helm", "content")
	}
	loaded, err := client.Fetch(r.ctx, ref)
	if err == nil || !r.opts.PlainHTTP {
		return loaded, err
	}
	client.PlainHTTP = true
	loaded, plainErr := client.Fetch(r.ctx, ref)
	if plainErr == nil || plainErr.Error() == err.Error() {
		return loaded, plainErr
	}
	return loaded, fmt.Errorf("%w, and over plain HTTP: %w", err, plainErr)
}

func checkInstallable(c *helmchart.Chart, at position) error {
	if err := fetch.CheckInstallable(c); err != nil {
		return at.errorf("%w", err)
	}
	return nil
}

func (r *reader) loadLocalChart(path string, at position) (fetch.Fetched, error) {
	if info, err := os.Stat(path); err != nil {
		return fetch.Fetched{}, readError(path, at, err)
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		return fetch.Fetched{}, at.errorf("%s is not a chart; name the chart's folder or .tgz file", path)
	}
	loaded, err := r.fetchChart(fetch.Ref{Path: path})
	if err != nil {
		return loaded, explainLoadError(path, at, loaded.Chart, err)
	}
	return loaded, nil
}

// parsedByLoader matches the YAML files that Helm parses when it loads a chart and its subcharts.
var parsedByLoader = regexp.MustCompile(`^(charts/[^/]+/)*(Chart|values)\.yaml$`)

// explainLoadError names the line of a broken file, if Helm got as far as reading
// it. Helm's error about values.yaml may quote the file, so that part is dropped.
func explainLoadError(path string, at position, partial *helmchart.Chart, err error) error {
	if errors.Is(err, yamlalias.ErrExcessive) {
		return at.errorf("chart %s does not load: %w", path, err)
	}
	if partial != nil {
		for _, f := range partial.Raw {
			if !parsedByLoader.MatchString(f.Name) {
				continue
			}
			if _, err := parseValues(filepath.Join(path, f.Name), f.Data); err != nil {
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
