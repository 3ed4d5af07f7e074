package render

import (
	"maps"
	"net"
	"regexp"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helmengine "helm.sh/helm/v3/pkg/engine"
	"k8s.io/client-go/rest"
)

// engine runs templates with Helm 3's engine, and gives them Helm 4's functions too.
type engine struct {
	// cluster answers lookups. Without one they find nothing.
	cluster   *rest.Config
	enableDNS bool
	// clockAhead is as in [Request].
	clockAhead time.Duration
}

var undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined`)

// render returns the output of each of a chart's templates. It asks for the values anew for each run, since templates can change them.
func (e engine) render(loaded *chart.Chart, values func() (chartutil.Values, error)) (map[string]string, error) {
	if e.clockAhead == 0 {
		files, err := e.renderAsWritten(loaded, values)
		if !lacksHelm4Function(err) {
			return files, err
		}
	}
	top, err := values()
	if err != nil {
		return nil, err
	}
	functions := e.functions()
	return helmengine.RenderWithClientProvider(functions.rewriteChart(loaded), top, functions)
}

func (e engine) renderAsWritten(loaded *chart.Chart, values func() (chartutil.Values, error)) (map[string]string, error) {
	top, err := values()
	if err != nil {
		return nil, err
	}
	var helm3 helmengine.Engine
	if e.cluster != nil {
		helm3 = helmengine.New(e.cluster)
	}
	helm3.EnableDNS = e.enableDNS
	return helm3.Render(loaded, top)
}

func lacksHelm4Function(err error) bool {
	if err == nil {
		return false
	}
	match := undefinedFunction.FindStringSubmatch(err.Error())
	return match != nil && helm4Functions[match[1]] != nil
}

// functions returns Helm 4's, and those of Helm 3's that depend on the engine's settings.
func (e engine) functions() functionTable {
	table := maps.Clone(helm4Functions)
	table["lookup"] = func(_, _, _, _ string) map[string]any { return map[string]any{} }
	if e.cluster != nil {
		table["lookup"] = helmengine.NewLookupFunction(e.cluster)
	}
	if e.enableDNS {
		table["getHostByName"] = firstAddress
	}
	if e.clockAhead != 0 {
		table["now"] = func() time.Time { return time.Now().Add(e.clockAhead) }
		table["ago"] = func(any) string { return e.clockAhead.String() } // it reads the clock itself, and has only to differ
	}
	return table
}

func firstAddress(host string) (string, error) {
	addresses, err := net.LookupHost(host) //nolint:noctx // Helm's engine gives its functions none
	if err != nil {
		return "", err
	}
	return addresses[0], nil
}
