package render

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
)

// Error is the failure of a chart that has loaded. It tells whether a change in the cluster could cure that.
type Error struct {
	err error
	// chart lacks the subcharts that are disabled.
	chart        *chart.Chart
	parser       *manifest.Parser
	readsCluster func() bool
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// ShippedCRDs returns the files in the chart's crds folders, for want of which it may have failed.
func (e *Error) ShippedCRDs() manifest.Files { return history.ShippedCRDs(e.chart, e.parser) }

// ShipsCRDs reports whether the chart has a crds folder.
func (e *Error) ShipsCRDs() bool { return len(e.chart.CRDObjects()) > 0 }

// IsSyntax reports whether one of the chart's templates does not parse.
func (e *Error) IsSyntax() bool { return !parses(e.chart) }

// ReadsCluster reports whether the templates look up an object, or ask which APIs are served.
func (e *Error) ReadsCluster() bool { return e.readsCluster() }

// parses reports whether all of a chart's templates parse. Helm parses partials without executing them.
func parses(loaded *chart.Chart) bool {
	partials := &chart.Chart{Metadata: loaded.Metadata}
	for i, template := range templatesOf(loaded) {
		partials.Templates = append(partials.Templates, &chart.File{Name: fmt.Sprintf("templates/_%d", i), Data: template.Data})
	}
	_, err := engine{}.render(partials, func() (chartutil.Values, error) { return chartutil.Values{}, nil })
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

func readsCluster(loaded *chart.Chart, req Request, capabilities *chartutil.Capabilities) bool {
	probe := &clusterProbe{Capabilities: capabilities}
	values := func() (chartutil.Values, error) {
		top, err := topValues(req, loaded, req.Chart.Values, capabilities)
		if err == nil {
			top["Capabilities"] = probe
		}
		return top, err
	}
	_, _ = engine{cluster: &rest.Config{Transport: probe}}.render(loaded, values) // only the probe's answer matters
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

// RoundTrip gets the requests of the lookup function.
func (p *clusterProbe) RoundTrip(*http.Request) (*http.Response, error) {
	p.asked = true
	return nil, errors.ErrUnsupported
}
