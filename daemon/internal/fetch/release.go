package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// ReleaseOptions are the arguments of `helm upgrade --install`.
type ReleaseOptions struct {
	Name      string
	Namespace string
	// Chart is a path, a URL, an oci:// reference, repo/chart, or a name in Repo.
	Chart   string
	Repo    string
	Version string
	// UpdateDependencies is as in [Ref].
	UpdateDependencies bool
	// Client fetches the chart, and not the values.
	Client Client
	// Tool is the program and version to record.
	Tool   string
	Values Values
	Wait   bool
	Plain  spec.ChartOptions

	ServerSide       spec.ServerSide
	Labels           map[string]string
	SkipSchema       bool
	PostRenderer     string
	PostRendererArgs []string
}

// check refuses the options that are wrong whatever the chart is.
func (o ReleaseOptions) check() error {
	if err := chartutil.ValidateReleaseName(o.Name); err != nil {
		return fmt.Errorf("release name %q is not valid; use up to 53 lower-case letters, digits, hyphens and dots, with a letter or a digit at each end", displayArgument(o.Name))
	}
	if !slices.Contains([]spec.ServerSide{"", spec.ServerSideAuto, spec.ServerSideTrue, spec.ServerSideFalse}, o.ServerSide) {
		return fmt.Errorf("--server-side is %q; use true, false or auto", o.ServerSide)
	}
	for name := range o.Labels {
		if strings.HasPrefix(name, "decklog.dev/") {
			return fmt.Errorf("--labels: %s is decklog's own", name)
		}
	}
	if faults := metav1validation.ValidateLabels(o.Labels, nil); len(faults) > 0 {
		return errors.New("--labels: " + faults[0].ErrorBody())
	}
	return nil
}

// Release returns a package of one component with one chart. The package and
// the component are named after the release.
func Release(ctx context.Context, opts ReleaseOptions) (*spec.Package, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	merged, err := MergeValues(ctx, opts.Values)
	if err != nil {
		return nil, err
	}
	loaded, err := opts.load(ctx)
	if err != nil {
		return nil, err
	}
	if err := CheckInstallable(loaded.Chart); err != nil {
		return nil, err
	}
	if !opts.SkipSchema {
		if err := checkValueKeys(loaded.Chart, merged); err != nil {
			return nil, err
		}
	}

	c := spec.Chart{
		Name:    loaded.Name(),
		Version: loaded.Metadata.Version,
		Release: events.Release{Namespace: opts.Namespace, Name: opts.Name},
		NoWait:  !opts.Wait,
		Values:  merged,
		Options: opts.Plain,

		Provenance: loaded.Provenance,
		ServerSide: opts.ServerSide, Labels: opts.Labels, SkipSchema: opts.SkipSchema,
	}
	if opts.PostRenderer != "" {
		c.PostRenderer, err = findPostRenderer(opts.PostRenderer, opts.PostRendererArgs)
		if err != nil {
			return nil, err
		}
	}
	for _, f := range loaded.Raw {
		c.Files = append(c.Files, spec.File{Name: f.Name, Data: f.Data})
	}
	definition, err := recordedDefinition(c, opts.Tool)
	if err != nil {
		return nil, err
	}
	return &spec.Package{
		Name:       opts.Name,
		Override:   opts.Namespace,
		Definition: definition,
		Provenance: loaded.Provenance,
		Components: []spec.Component{{Name: opts.Name, Selected: true, Charts: []spec.Chart{c}}},
		Plain:      &opts.Plain,
	}, nil
}

// load looks for the chart where Helm does, in the same order.
func (o ReleaseOptions) load(ctx context.Context) (Fetched, error) {
	name := strings.TrimSpace(o.Chart)
	if isURL(name) {
		return o.Client.Fetch(ctx, Ref{URL: name, Version: o.Version})
	}
	if o.Repo != "" {
		return o.Client.Fetch(ctx, Ref{URL: o.Repo, Name: name, Version: o.Version})
	}
	if _, err := os.Stat(name); err != nil && !filepath.IsAbs(name) && !strings.HasPrefix(name, ".") {
		return o.Client.Fetch(ctx, Ref{Name: name, Version: o.Version})
	}
	c, err := o.Client.Fetch(ctx, Ref{Path: name, UpdateDependencies: o.UpdateDependencies})
	if err != nil {
		return c, fmt.Errorf("chart %s: %w", name, withoutValues(err))
	}
	c.Provenance = provenanceOf(ctx, name)
	return c, nil
}

// CheckInstallable returns an error if a loaded chart cannot be installed.
func CheckInstallable(c *chart.Chart) error {
	// Helm 4 does not look at a subchart's, so neither does this.
	if version := c.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return fmt.Errorf("chart %s has apiVersion %q in its Chart.yaml, and only v1 and v2 can be installed", c.Name(), version)
	}
	if c.Metadata.Type == "library" {
		return fmt.Errorf("%s is a library chart, which cannot be installed; name a chart that depends on it", c.Name())
	}
	if missing := missingDependencies(c); len(missing) > 0 {
		return fmt.Errorf("chart %s was packed without its dependency %s; pack it with helm package --dependency-update", c.Name(), missing[0].Name)
	}
	return checkCRDAliases(c)
}
