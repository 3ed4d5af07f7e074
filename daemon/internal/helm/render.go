package helm

import (
	"cmp"
	"fmt"
	"io"
	"maps"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	kubefake "helm.sh/helm/v3/pkg/kube/fake"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/decklog/decklog/daemon/spec"
)

// render has a dry run of Helm's install or upgrade work out the new revision: its values, objects,
// hooks and notes. It changes nothing. Even if it fails, r.chart lacks the subcharts that are disabled.
func (r *revision) render(source spec.Chart) (err error) {
	r.method, r.provenance = r.history.nextMethod(source.ServerSide), source.Provenance
	r.chart, err = r.load(source)
	if err != nil {
		return err
	}
	if r.Style.Plain == nil {
		dropNullDefaults(r.chart)
	}
	capabilities, err := r.clusterCapabilities()
	if err != nil {
		return err
	}
	config := &action.Configuration{
		RESTClientGetter: getter{r.forLookups(r.Clients.Stoppable(r.ctx)), r.Clients}, KubeClient: &kubefake.PrintingKubeClient{Out: io.Discard},
		Releases: r.before.inMemory(), Capabilities: capabilities, Log: quiet,
	}
	// Reusing values changes the new ones, and takes out their nulls.
	source.Values, _ = copystructure.Must(copystructure.Copy(r.inherit(source.Values))).(spec.Values)
	plain := *cmp.Or(r.Style.Plain, &spec.ChartOptions{ResetValues: true})
	// The chart is digested first, since a render drops its disabled subcharts and may replace its defaults.
	given := inputs{Chart: digestWithoutVersions(r.chart), ReuseValues: plain.ReuseValues, EnableDNS: plain.EnableDNS}
	if r.installation.upgrades() {
		r.description = cmp.Or(plain.Description, "Upgrade complete")
		r.next, err = r.renderUpgrade(config, source, plain)
	} else {
		r.description = cmp.Or(plain.Description, "Install complete")
		r.next, err = r.renderInstall(config, source, plain)
	}
	if err != nil {
		return err
	}
	if err := r.postRender(source.PostRenderer, &given); err != nil {
		return err
	}
	given.Values = r.next.Config
	r.inputs = given.digest()
	return cmp.Or(checkMoved(r.next, source.MovedFrom), r.checkForgotten())
}

// checkMoved refuses the objects and hooks that would stay in the namespace which an override has replaced.
func checkMoved(rel *release.Release, from string) error {
	if from == "" || from == rel.Namespace {
		return nil
	}
	var errs []error
	for _, d := range documents(rel) {
		if d.GetNamespace() == from {
			errs = append(errs, fmt.Errorf("%s: %s %s names the namespace %s, and so would not move to %s; leave out its metadata.namespace",
				d.source, d.GetKind(), cmp.Or(d.GetName(), d.GetGenerateName()), from, rel.Namespace))
		}
	}
	return firstOf(errs)
}

func (r *revision) dryRunOption() string {
	if r.noLookups {
		return "client"
	}
	return "server"
}

func (r *revision) renderInstall(config *action.Configuration, source spec.Chart, plain spec.ChartOptions) (*release.Release, error) {
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace, install.DryRunOption = source.Release.Name, source.Release.Namespace, r.dryRunOption()
	install.SkipSchemaValidation, install.EnableDNS, install.SubNotes = source.SkipSchema, plain.EnableDNS, plain.SubchartNotes
	install.Labels = maps.Clone(source.Labels)
	next, err := install.Run(r.chart, source.Values)
	if err != nil {
		return nil, err
	}
	next.Version = r.before.revision(r.before.latest()).Number + 1
	next.SetStatus(release.StatusPendingInstall, "Initial install underway")
	return next, nil
}

func (r *revision) renderUpgrade(config *action.Configuration, source spec.Chart, plain spec.ChartOptions) (*release.Release, error) {
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.DryRunOption, upgrade.Labels = source.Release.Namespace, r.dryRunOption(), source.Labels
	upgrade.SkipSchemaValidation, upgrade.EnableDNS, upgrade.SubNotes = source.SkipSchema, plain.EnableDNS, plain.SubchartNotes
	upgrade.ResetValues, upgrade.ReuseValues, upgrade.ResetThenReuseValues = plain.ResetValues, plain.ReuseValues, plain.ResetThenReuseValues
	next, err := upgrade.Run(source.Release.Name, r.chart, source.Values)
	if err != nil && len(r.inherited.Values) > 0 {
		return nil, fmt.Errorf("%w (its values include those that another tool gave the release; --reset-values forgets them)", err)
	} else if err != nil {
		return nil, err
	}
	if last := cmp.Or(r.before.deployed(), r.before.latest()); r.Style.Plain == nil && !r.Style.ResetValues && len(next.Config) == 0 && len(last.Config) > 0 {
		r.Warn("release " + source.Release.String() + " is given no values, and so goes back to its chart's defaults; Zarf would keep the last ones")
	}
	next.SetStatus(release.StatusPendingUpgrade, "Preparing upgrade")
	return next, nil
}

// inMemory returns a copy of the history for Helm to read, in which an unfinished
// revision counts as failed, as it will by the time that a new one is made.
func (h *history) inMemory() *storage.Storage {
	records := storage.Init(driver.NewMemory())
	for _, rel := range h.clone().revisions {
		if status := rel.Info.Status; status != release.StatusDeployed && status != release.StatusSuperseded {
			rel.Info.Status = release.StatusFailed
		}
		_ = records.Create(rel) // it fails only on a repeated number
	}
	return records
}

// load returns a fresh copy of a chart, since actions change the one they get.
func (c *Client) load(source spec.Chart) (*chart.Chart, error) {
	c.Redactor.AddValues(source.Values)
	c.Redactor.AddNames(source.Name, source.Release.Namespace, source.Release.Name)
	files := make([]*loader.BufferedFile, len(source.Files))
	for i, f := range source.Files {
		files[i] = &loader.BufferedFile{Name: f.Name, Data: f.Data}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	c.learnDefaults(loaded)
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

func (c *Client) learnDefaults(loaded *chart.Chart) {
	c.Redactor.AddDefaults(loaded.Values)
	for _, sub := range loaded.Dependencies() {
		c.learnDefaults(sub)
	}
}
