package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// readChart loads a chart, and sets the files, version, provenance and values of entry.
func (r Reader) readChart(ctx context.Context, component string, c zarfyaml.Chart, entry *spec.Chart) error {
	loaded, err := r.loadChart(ctx, component, c)
	if err != nil {
		return err
	}
	for _, warning := range fetch.Warnings(loaded.Chart) {
		r.Warnings.Addf(c.At("name"), "%s", warning)
	}
	r.Inventory.addChart(loaded.Chart)
	r.Inventory.addDefaults(c, loaded.Values)
	entry.Provenance = loaded.Provenance
	for _, f := range loaded.Raw {
		entry.Files = append(entry.Files, spec.File{Name: f.Name, Data: f.Data})
		r.Inventory.Digest.Add(f.Name, f.Data)
	}
	entry.Version = loaded.Metadata.Version
	entry.SkipSchema = c.SchemaValidation != nil && !*c.SchemaValidation

	r.Inventory.Gaps[entry.Release] = gapsOf(c, r.Given, r.Overrides[ChartName{component, c.Name}].Gaps)
	values, err := r.readChartValues(ctx, component, c)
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
		// The caller may change the result, which would otherwise share maps with the scope and the parsed files.
		return slices.Clone(files), scope.CloneValues(bound), err
	}
	return nil
}

// storedName is the prefix of the names under which an archive stores a chart and its values files.
func storedName(c zarfyaml.Chart) string {
	if c.Version == "" {
		return c.Name
	}
	return c.Name + "-" + c.Version
}

// loadChart downloads a chart, or reads it from the source or the unpacked archive.
func (r Reader) loadChart(ctx context.Context, component string, c zarfyaml.Chart) (fetch.Fetched, error) {
	if c.URL != "" && !r.Store.Built {
		return r.Charts.download(ctx, c)
	}
	path, at := r.Store.locate(component, c.LocalPath, "charts/"+storedName(c)+".tgz"), c.At("localPath")
	loaded, err := r.Charts.loadLocal(ctx, path, at)
	if err != nil {
		return loaded, err
	}
	if c.URL == "" && c.Version != "" && c.Version != loaded.Metadata.Version {
		r.Warnings.Addf(c.At("version"), "chart %q is listed as version %s, but %s holds version %s, which is what gets deployed",
			c.Name, c.Version, path, loaded.Metadata.Version)
	}
	return loaded, checkInstallable(loaded.Chart, at)
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (cc ChartClient) download(ctx context.Context, c zarfyaml.Chart) (fetch.Fetched, error) {
	ref := fetch.Ref{URL: c.URL, Name: cmp.Or(c.RepoName, c.Name), Version: c.Version, GitPath: c.GitPath}
	if strings.HasSuffix(c.URL, ".git") && commitHash.MatchString(c.Version) {
		ref.URL += "@" + c.Version
	}
	loaded, err := cc.fetch(ctx, ref)
	if err != nil {
		return loaded, c.At("url").Errorf("%w; check the url and the version", err)
	}
	return loaded, checkInstallable(loaded.Chart, c.At("url"))
}

// fetch gets a chart and its dependencies. As in Zarf, --plain-http allows
// HTTP, and leaves the registries that speak HTTPS within reach.
func (cc ChartClient) fetch(ctx context.Context, ref fetch.Ref) (fetch.Fetched, error) {
	client := fetch.Client{InsecureSkipTLSVerify: cc.InsecureSkipTLSVerify}
	if cc.CacheDir != "" {
		client.ContentCache = filepath.Join(cc.CacheDir, "helm", "content")
	}
	loaded, err := client.Fetch(ctx, ref)
	if err == nil || !cc.PlainHTTP {
		return loaded, err
	}
	client.PlainHTTP = true
	loaded, plainErr := client.Fetch(ctx, ref)
	if plainErr == nil || plainErr.Error() == err.Error() {
		return loaded, plainErr
	}
	return loaded, fmt.Errorf("%w, and over plain HTTP: %w", err, plainErr)
}

func checkInstallable(c *chart.Chart, at diag.Position) error {
	if err := fetch.CheckInstallable(c); err != nil {
		return at.Errorf("%w", err)
	}
	return nil
}

func (cc ChartClient) loadLocal(ctx context.Context, path string, at diag.Position) (fetch.Fetched, error) {
	if info, err := os.Stat(path); err != nil {
		return fetch.Fetched{}, localfile.ReadError(path, at, err)
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		return fetch.Fetched{}, at.Errorf("%s is not a chart; name the chart's folder or .tgz file", path)
	}
	loaded, err := cc.fetch(ctx, fetch.Ref{Path: path, RebuildDependencies: true})
	if err != nil {
		return loaded, explainLoadError(path, at, loaded.Chart, err)
	}
	return loaded, nil
}

// parsedByLoader matches the YAML files that Helm parses when it loads a chart and its subcharts.
var parsedByLoader = regexp.MustCompile(`^(charts/[^/]+/)*(Chart|values)\.yaml$`)

// explainLoadError names the line of a broken file, if Helm got as far as reading
// it. Helm's error about values.yaml may quote the file, so that part is dropped.
func explainLoadError(path string, at diag.Position, partial *chart.Chart, err error) error {
	if errors.Is(err, yamldoc.ErrExcessiveAliases) {
		return at.Errorf("chart %s does not load: %w", path, err)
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
	return at.Errorf("chart %s does not load: %s; localPath names a chart's folder or .tgz file, which helm lint can check", path, cause)
}

// ChartClient says how a package's charts are downloaded.
type ChartClient struct {
	PlainHTTP, InsecureSkipTLSVerify bool
	// CacheDir, if set, keeps charts from one load to the next.
	CacheDir string
}
