package render

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// templateRun is what running a chart's templates has come to.
type templateRun struct {
	// loaded is the chart, and nil if it did not load. Even after a failure, it lacks the subcharts that are disabled.
	loaded *chart.Chart
	// digest is that of the chart as it was loaded, less its versions.
	digest  string
	release *release.Release
}

// runTemplates works out a revision's values, objects, hooks and notes.
func (r *Renderer) runTemplates(ctx context.Context, req Request, values spec.Values, capabilities *chartutil.Capabilities, asked *lookups) (run templateRun, err error) {
	if run.loaded, err = r.load(req.Chart); err != nil {
		return run, err
	}
	opts := req.Chart.Options
	if !req.History.Installation().Upgrades() && !opts.SkipCRDs { // an install needs them parsed next, and templates keep only one core busy
		crds, parsing := history.ShippedCRDs(run.loaded, r.parser), parallel.NewGroup(1)
		parsing.Go(func() error { return crds.Objects().Err })
		defer parsing.Wait() //nolint:errcheck // whoever needs the CRDs gets the error from the parser
	}
	// The chart is digested first, since a render drops its disabled subcharts and may replace its defaults.
	run.digest = digestWithoutVersions(run.loaded)
	next := newRelease(req, run.loaded, values)
	if err := checkRelease(next, req.Chart.Labels, capabilities); err != nil {
		return run, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(run.loaded, next.Config); err != nil {
		return run, err
	}
	e := engine{enableDNS: opts.EnableDNS, clockAhead: req.ClockAhead}
	if !req.NoLookups {
		e.cluster = asked.recording(r.clients.Stoppable(ctx), r.redactor)
	}
	files, err := e.render(run.loaded, func() (chartutil.Values, error) { return topValues(req, run.loaded, next.Config, capabilities) })
	if err != nil {
		return run, err
	}
	next.Info.Notes = takeNotes(files, run.loaded, opts.SubchartNotes)
	if opts.KeepLastLines {
		for name, output := range files {
			files[name] = manifest.KeepLastLines(output)
		}
	}
	run.release = next
	return run, setOutput(next, files)
}

// newRelease returns the next revision as it is before its templates have run.
func newRelease(req Request, loaded *chart.Chart, values spec.Values) *release.Release {
	h, source := req.History, req.Chart
	next := &release.Release{
		Name: source.Release.Name, Namespace: source.Release.Namespace, Version: h.Latest().ID().Number + 1,
		Chart: loaded, Info: &release.Info{},
	}
	if !h.Installation().Upgrades() {
		next.Config = scope.CloneValues(reuse(&release.Release{}, values, source.Options, loaded))
		next.Labels = maps.Clone(source.Labels)
		next.SetStatus(release.StatusPendingInstall, "Initial install underway")
		return next
	}
	next.Config = scope.CloneValues(reuse(h.Current().Release, values, source.Options, loaded))
	next.Labels = map[string]string{}
	maps.Copy(next.Labels, h.Latest().Labels)
	maps.Copy(next.Labels, source.Labels)
	maps.DeleteFunc(next.Labels, func(_, value string) bool { return value == "null" })
	next.Info.FirstDeployed = h.Current().Info.FirstDeployed
	next.SetStatus(release.StatusPendingUpgrade, "Preparing upgrade")
	return next
}

// checkRelease refuses what Helm would, whatever the templates render.
func checkRelease(next *release.Release, givenLabels map[string]string, capabilities *chartutil.Capabilities) error {
	if err := chartutil.ValidateReleaseName(next.Name); err != nil {
		return fmt.Errorf("release name %q: %w", next.Name, err)
	}
	if driver.ContainsSystemLabels(givenLabels) {
		return fmt.Errorf("--labels: %s are reserved for Helm", strings.Join(driver.GetSystemLabels(), ", "))
	}
	wanted, actual := next.Chart.Metadata.KubeVersion, capabilities.KubeVersion.String()
	if wanted != "" && !chartutil.IsCompatibleRange(wanted, actual) {
		return fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, actual)
	}
	return nil
}

// topValues returns what a chart's templates see as their dot, once the values have passed its schema.
func topValues(req Request, loaded *chart.Chart, values spec.Values, capabilities *chartutil.Capabilities) (chartutil.Values, error) {
	upgrades := req.History.Installation().Upgrades()
	options := chartutil.ReleaseOptions{
		Name: req.Chart.Release.Name, Namespace: req.Chart.Release.Namespace, Revision: 1, IsInstall: !upgrades, IsUpgrade: upgrades,
	}
	if upgrades {
		options.Revision = req.History.Latest().Version + 1
	}
	return chartutil.ToRenderValuesWithSchemaValidation(loaded, values, options, capabilities, req.Chart.SkipSchema)
}

const notesFile = "NOTES.txt"

// takeNotes takes all notes out of the templates' output. It returns the chart's own, and those of its subcharts if they are asked for.
func takeNotes(files map[string]string, loaded *chart.Chart, ofSubcharts bool) string {
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, notesFile) {
			continue
		}
		if wanted := ofSubcharts || name == path.Join(loaded.Name(), chartutil.TemplatesDir, notesFile); wanted && files[name] != "" {
			notes = append(notes, files[name])
		}
		delete(files, name)
	}
	return strings.Join(notes, "\n")
}

// setOutput gives a release the hooks and the objects of some files, each in the order of installation.
func setOutput(rel *release.Release, files map[string]string) error {
	hooks, objects, err := releaseutil.SortManifests(files, nil, manifest.InstallOrder)
	var text strings.Builder
	for _, o := range objects {
		text.WriteString(withSource(o.Name, o.Content+"\n"))
	}
	rel.Hooks, rel.Manifest = hooks, text.String()
	return err
}

// load returns a fresh copy of a chart, since a render changes the one that it gets.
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
