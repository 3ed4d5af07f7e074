package load

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/helmchart"
	"github.com/decklog/decklog/daemon/spec"
)

type (
	// ChartOptions are the options of [Chart], named after the flags of `helm upgrade --install`. The zero
	// value takes the chart's latest version with its default values, and does not wait for its objects.
	ChartOptions = helmchart.Options
	// ChartDownload says how a chart is downloaded. The zero value uses what `helm repo add` and `helm registry login` have stored.
	ChartDownload = fetch.Client
	// ChartValues override a chart's default values, as -f and the --set family do.
	ChartValues = helmchart.Values
)

// Chart loads one chart as a package with one component, both named after the
// release. The chart is a folder, a .tgz file, a URL, an oci:// reference,
// repo/name, or a name in opts.Repo. The caller must call the package's Close
// once it has been deployed.
func Chart(ctx context.Context, release, chart string, opts ChartOptions) (*spec.Package, error) {
	opts.Tool = cmp.Or(opts.Tool, defaultTool)
	pkg, err := helmchart.Load(ctx, release, chart, opts)
	return result(ctx, pkg, err)
}
