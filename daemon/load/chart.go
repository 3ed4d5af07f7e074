package load

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/spec"
)

// ChartOptions are the options of [Chart], named after the flags of
// `helm upgrade --install`. The zero value takes the chart's latest version
// with its default values, and does not wait for its objects.
type ChartOptions struct {
	// Namespace is the release's namespace. The default is "default".
	Namespace string
	// Repo is the URL of the repository in which to look up the chart's name.
	Repo string
	// Version is a version or a range of versions.
	Version string
	// Devel lets the latest version be a pre-release. Version overrides it.
	Devel bool
	// DependencyUpdate makes a folder that lacks a dependency get the newest of all
	// that Chart.yaml allows. Otherwise it gets those that it lacks, as its lock file has them.
	DependencyUpdate bool
	Download         ChartDownload
	Values           ChartValues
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
}

// ChartDownload says how a chart is downloaded. The zero value uses what
// `helm repo add` and `helm registry login` have stored. Values files do not follow it.
type ChartDownload struct {
	Username, Password string
	// PassCredentials sends the credentials to any host that a repository's index names.
	PassCredentials bool

	CAFile, CertFile, KeyFile string
	InsecureSkipTLSVerify     bool
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool

	// RegistryConfig and RepositoryConfig replace Helm's files.
	RegistryConfig, RepositoryConfig string
	// RepositoryCache, if set, is the folder in which `helm repo update` left the
	// indexes of the configured repositories. They are then not downloaded.
	RepositoryCache string
	// ContentCache, if set, is a folder that keeps charts by their digests, as Helm 4's does.
	ContentCache string

	// Keyring, if set, is a file of public keys, one of which must have signed the chart.
	Keyring string
}

// ChartValues override a chart's default values. As in Helm, each field takes
// precedence over those above it.
type ChartValues struct {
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

// Chart loads one chart as a package with one component, both named after the
// release. The chart is a folder, a .tgz file, a URL, an oci:// reference,
// repo/name, or a name in opts.Repo. The caller must call the package's Close
// once it has been deployed.
func Chart(ctx context.Context, release, chart string, opts ChartOptions) (*spec.Package, error) {
	if opts.Devel {
		opts.Version = cmp.Or(opts.Version, ">0.0.0-0")
	}
	pkg, err := fetch.Release(ctx, fetch.ReleaseOptions{
		Name:      release,
		Namespace: cmp.Or(opts.Namespace, "default"),
		Chart:     chart,
		Repo:      opts.Repo,
		Version:   opts.Version,
		Tool:      cmp.Or(opts.Tool, defaultTool),
		Wait:      opts.Wait,
		Plain:     opts.Install,

		ServerSide: opts.ServerSide, Labels: opts.Labels, SkipSchema: opts.SkipSchema,
		PostRenderer: opts.PostRenderer, PostRendererArgs: opts.PostRendererArgs,

		Client:             fetch.Client(opts.Download),
		UpdateDependencies: opts.DependencyUpdate,
		Values: fetch.Values{
			ValueFiles:    opts.Values.Files,
			JSONValues:    opts.Values.SetJSON,
			Values:        opts.Values.Set,
			StringValues:  opts.Values.SetString,
			FileValues:    opts.Values.SetFile,
			LiteralValues: opts.Values.SetLiteral,
		},
	})
	return result(ctx, pkg, err)
}
