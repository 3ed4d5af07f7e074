package helm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Pending says what will have happened by a chart's turn that has not yet.
type Pending struct {
	// Steps is set if other steps come first, Commands if any is a command, and Outputs if one sets variables or values.
	Steps, Commands, Outputs bool
}

// Check renders a chart against the cluster, changes nothing, and returns what
// would keep it from being applied. A chart that may need what earlier steps
// will make only has to parse.
func (c *Client) Check(ctx context.Context, source spec.Chart, in *scope.Scope, pending Pending) error {
	r, err := c.renderAhead(ctx, Try{Scope: in, Warn: func(string) {}}, source, pending)
	if r != nil {
		err = r.checkOmitted(source)
	}
	if err != nil {
		return errors.New(c.Redactor.Message(err.Error()))
	}
	if r != nil {
		c.Rendered.add(source.Release, c.listedBy(r.next))
		if c.Checked != nil {
			manifest, _ := parse(r.next.Manifest) // the render has parsed it
			c.Checked(objectsOf(manifest))
		}
	}
	return nil
}

// renderAhead renders a chart before its turn. It returns nil for one that fails in a way which the pending steps may cure.
func (c *Client) renderAhead(ctx context.Context, t Try, source spec.Chart, pending Pending) (*revision, error) {
	h, err := c.history(ctx, source.Release)
	if err != nil {
		return nil, err
	}
	t.Step.StepRef = events.StepRef{Kind: events.StepApply, Release: source.Release}
	r := c.newRevision(ctx, t, h)
	source, err = source.Bound(t.Scope)
	if err != nil {
		return nil, pending.excuse(err, pending.Outputs)
	}
	switch err := r.render(source); {
	case err == nil:
		return r, nil
	case r.chart == nil || !parses(r.chart):
		return nil, err
	default:
		clusterChanges := pending.Steps || len(r.chart.CRDObjects()) > 0
		return nil, pending.excuse(err, pending.Outputs || clusterChanges && r.readsCluster(source))
	}
}

// excuse returns nil for an error that the pending steps may cure: any if the chart depends on them, and otherwise a missing file.
func (p Pending) excuse(err error, dependent bool) error {
	incurable := errors.Is(err, scope.ErrNoBuiltin) || errors.Is(err, scope.ErrUnfilled)
	if !incurable && (dependent || p.Steps && errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	return err
}

// parses reports whether all of a chart's templates parse. Helm parses partials without executing them.
func parses(loaded *chart.Chart) bool {
	partials := &chart.Chart{Metadata: loaded.Metadata}
	for i, template := range templatesOf(loaded) {
		partials.Templates = append(partials.Templates, &chart.File{Name: fmt.Sprintf("templates/_%d", i), Data: template.Data})
	}
	_, err := engine.Render(partials, chartutil.Values{})
	return err == nil
}

// templatesOf returns the templates of a chart and its subcharts.
func templatesOf(c *chart.Chart) []*chart.File {
	all := slices.Clone(c.Templates)
	for _, sub := range c.Dependencies() {
		all = append(all, templatesOf(sub)...)
	}
	return all
}

// readsCluster runs the chart's templates, and reports whether they look up an object or ask which APIs are served.
func (r *revision) readsCluster(source spec.Chart) bool {
	capabilities, err := r.clusterCapabilities()
	if err != nil {
		return false
	}
	upgrades := r.installation.upgrades()
	options := chartutil.ReleaseOptions{Name: source.Release.Name, Namespace: source.Release.Namespace, Revision: 1, IsInstall: !upgrades, IsUpgrade: upgrades}
	values, err := chartutil.ToRenderValuesWithSchemaValidation(r.chart, source.Values, options, capabilities, source.SkipSchema)
	if err != nil {
		return false
	}
	probe := &clusterProbe{Capabilities: capabilities}
	values["Capabilities"] = probe
	_, _ = engine.RenderWithClientProvider(r.chart, values, probe) // only the probe's answer matters
	return probe.asked
}

// clusterProbe stands in for the cluster in a render, and notes whether it was asked anything that can change.
type clusterProbe struct {
	*chartutil.Capabilities
	asked bool
}

// APIVersions hides the field of that name from templates.
func (p *clusterProbe) APIVersions() chartutil.VersionSet {
	p.asked = true
	return p.Capabilities.APIVersions
}

// GetClientFor implements [engine.ClientProvider], for the lookup function.
func (p *clusterProbe) GetClientFor(string, string) (dynamic.NamespaceableResourceInterface, bool, error) {
	p.asked = true
	return nil, false, errors.ErrUnsupported
}
