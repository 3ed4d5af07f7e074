package render

import (
	"context"
	"io"
	"maps"
	"slices"

	helmaction "helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	kubefake "helm.sh/helm/v3/pkg/kube/fake"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// templateRun is a dry run of Helm's install or upgrade.
type templateRun struct {
	// loaded is the chart, and nil if it did not load. Even after a failure, it lacks the subcharts that are disabled.
	loaded *chart.Chart
	// digest is that of the chart as it was loaded, less its versions.
	digest  string
	release *release.Release
}

// runTemplates has Helm work out a revision's values, objects, hooks and notes.
func (r *Renderer) runTemplates(ctx context.Context, req Request, values spec.Values, capabilities *chartutil.Capabilities, asked *lookups) (templateRun, error) {
	config := &helmaction.Configuration{
		RESTClientGetter: getter{asked.recording(r.clients.Stoppable(ctx), r.redactor), r.clients},
		KubeClient:       &kubefake.PrintingKubeClient{Out: io.Discard},
		Capabilities:     capabilities,
		Log:              func(string, ...any) {},
	}
	var calls helm4Calls
	for renders := 1; ; renders++ {
		run, err := r.dryRun(config, req, values, &calls)
		if renders == maxRenders || !calls.learnFrom(err) {
			return run, err
		}
	}
}

func (r *Renderer) dryRun(config *helmaction.Configuration, req Request, values spec.Values, calls *helm4Calls) (run templateRun, err error) {
	if run.loaded, err = r.load(req.Chart); err != nil {
		return run, err
	}
	upgrades := req.History.Installation().Upgrades()
	if !upgrades && !req.Chart.Options.SkipCRDs { // an install needs them parsed next, and templates keep only one core busy
		crds, parsing := history.ShippedCRDs(run.loaded, r.parser), parallel.NewGroup(1)
		parsing.Go(func() error { return crds.Objects().Err })
		defer parsing.Wait() //nolint:errcheck // whoever needs the CRDs gets the error from the parser
	}
	// The chart is digested first, since a render drops its disabled subcharts and may replace its defaults.
	run.digest = digestWithoutVersions(run.loaded)
	restore := calls.rewrite(run.loaded)
	config.Releases = inMemory(req.History)
	values = scope.CloneValues(values) // reusing values changes the new ones, and takes out their nulls
	if upgrades {
		run.release, err = upgrade(config, req, run.loaded, values)
	} else {
		run.release, err = install(config, req, run.loaded, values)
	}
	if err == nil {
		restore()
	}
	return run, err
}

func dryRunOption(req Request) string {
	if req.NoLookups {
		return "client"
	}
	return "server"
}

func install(config *helmaction.Configuration, req Request, loaded *chart.Chart, values spec.Values) (*release.Release, error) {
	source, opts := req.Chart, req.Chart.Options
	install := helmaction.NewInstall(config)
	install.ReleaseName = source.Release.Name
	install.Namespace = source.Release.Namespace
	install.DryRunOption = dryRunOption(req)
	install.SkipSchemaValidation = source.SkipSchema
	install.EnableDNS = opts.EnableDNS
	install.SubNotes = opts.SubchartNotes
	install.Labels = maps.Clone(source.Labels)
	next, err := install.Run(loaded, values)
	if err != nil {
		return nil, err
	}
	next.Version = req.History.Latest().ID().Number + 1
	next.SetStatus(release.StatusPendingInstall, "Initial install underway")
	return next, nil
}

func upgrade(config *helmaction.Configuration, req Request, loaded *chart.Chart, values spec.Values) (*release.Release, error) {
	source, opts := req.Chart, req.Chart.Options
	upgrade := helmaction.NewUpgrade(config)
	upgrade.Namespace = source.Release.Namespace
	upgrade.DryRunOption = dryRunOption(req)
	upgrade.SkipSchemaValidation = source.SkipSchema
	upgrade.EnableDNS = opts.EnableDNS
	upgrade.SubNotes = opts.SubchartNotes
	upgrade.Labels = source.Labels
	upgrade.ResetValues = opts.ResetValues || opts.CompleteValues
	upgrade.ReuseValues = opts.ReuseValues
	upgrade.ResetThenReuseValues = opts.ResetThenReuseValues
	next, err := upgrade.Run(source.Release.Name, loaded, values)
	if err != nil {
		return nil, err
	}
	next.SetStatus(release.StatusPendingUpgrade, "Preparing upgrade")
	return next, nil
}

// inMemory returns copies of the revisions that Helm reads, the deployed and the newest.
// An unfinished one counts as failed, as it will by the time that a new one is made.
func inMemory(h *history.History) *storage.Storage {
	records := storage.Init(driver.NewMemory())
	for _, r := range slices.Compact([]*history.Revision{h.Deployed(), h.Latest()}) {
		if r == nil {
			continue
		}
		r = r.Clone()
		if !r.Succeeded() {
			r.Info.Status = release.StatusFailed
		}
		r.Config = scope.CloneValues(r.Config)
		_ = records.Create(r.Release) // it fails only on a repeated number
	}
	return records
}

// load returns a fresh copy of a chart, since Helm's actions change the one that they get.
func (r *Renderer) load(source spec.Chart) (*chart.Chart, error) {
	r.redactor.AddValues(source.Values)
	r.redactor.AddNames(source.Name, source.Release.Namespace, source.Release.Name)
	files := make([]*loader.BufferedFile, len(source.Files))
	for i, f := range source.Files {
		files[i] = &loader.BufferedFile{Name: f.Name, Data: f.Data}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	history.TeachDefaults(r.redactor, loaded)
	if source.Options.DropNullDefaults {
		dropNullDefaults(loaded)
	}
	return loaded, nil
}

// dropNullDefaults takes the nulls out of a chart's default values, as Helm 4 and so Zarf do.
// Those among a subchart's values stay, since they take away its defaults.
func dropNullDefaults(loaded *chart.Chart) {
	ofSubcharts := map[string]bool{}
	for _, sub := range loaded.Dependencies() {
		ofSubcharts[sub.Name()] = true
		dropNullDefaults(sub)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		ofSubcharts[dependency.Alias] = true
	}
	dropNulls(loaded.Values, ofSubcharts)
}

func dropNulls(values spec.Values, except map[string]bool) {
	for key, value := range values {
		if value == nil && !except[key] {
			delete(values, key)
		} else if inner, ok := value.(map[string]any); ok && !except[key] {
			dropNulls(inner, nil)
		}
	}
}

// getter hands Helm a config of its own, and the discovery that all actions share.
type getter struct {
	config *rest.Config
	shared *cluster.Clients
}

func (g getter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g getter) ToRESTMapper() (meta.RESTMapper, error) { return g.shared.Mapper, nil }

func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.shared.Discovery, nil
}

func (g getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), nil)
}
