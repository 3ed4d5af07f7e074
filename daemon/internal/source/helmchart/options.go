package helmchart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/spec"
)

// Options are the options of [Load], named after the flags of
// `helm upgrade --install`. The zero value takes the chart's latest version
// with its default values, and does not wait for its objects.
type Options struct {
	// Namespace is the release's namespace. The default is "default".
	Namespace string
	// Repo is the URL of the repository in which to look up the chart's name.
	Repo string
	// Version is a version or a range of versions.
	Version string
	// Devel lets the latest version be a pre-release. Version overrides it.
	Devel bool
	// DependencyUpdate makes a folder that lacks a dependency, or has one that is out of date, get the newest
	// of all that Chart.yaml allows. Otherwise it gets only those, as its lock file has them.
	DependencyUpdate bool
	// Download fetches the chart, and not the values.
	Download fetch.Client
	Values   Values
	// Wait makes the deploy wait until the chart's objects are ready.
	Wait bool
	// Install holds the flags that take effect during the deploy.
	Install spec.ChartOptions
	// ServerSide, Labels and SkipSchema are as in [spec.Chart].
	ServerSide spec.ServerSide
	Labels     map[string]string
	SkipSchema bool
	// PostRenderer names a plugin of Helm 4's, or else a program. The deploy runs it, and loading does not.
	PostRenderer     string
	PostRendererArgs []string
	// Tool is the program and version that the release is recorded as deployed by.
	// The default is "decklog".
	Tool string
	// Warn is called with each warning about a chart that has loaded. It may be nil.
	Warn func(string)
}

// Values override a chart's default values. As in Helm, each field takes
// precedence over those above it.
type Values struct {
	// Files are paths or URLs of values files. "-" is standard input. The
	// documents of a file are merged in order.
	Files []string
	// SetJSON holds the arguments of --set-json, as key=json or a JSON object.
	SetJSON []string
	// Set holds the arguments of --set, as key=value.
	Set []string
	// SetString holds the arguments of --set-string, as key=value.
	SetString []string
	// SetFile holds the arguments of --set-file, as key=path.
	SetFile []string
	// SetLiteral holds the arguments of --set-literal, as key=value.
	SetLiteral []string
}

// check refuses the options that are wrong whatever the chart is.
func (o Options) check(release string) error {
	if err := chartutil.ValidateReleaseName(release); err != nil {
		return fmt.Errorf("release name %q is not valid; use up to 53 lower-case letters, digits, hyphens and dots, with a letter or a digit at each end", displayArgument(release))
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
