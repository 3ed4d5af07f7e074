package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events/urlcred"
)

// dependencyBuilder gives a copy of a chart in memory the subcharts that its Chart.yaml asks for, in place of those that are out of date.
type dependencyBuilder struct {
	client Client
	// update and rebuild are as in [Ref]. They hold for the top chart only.
	update, rebuild bool
	// root, if set, is the folder that file:// dependencies have to be in.
	root string
	// nested is set for a chart that is unpacked in another's charts folder. As in Helm, it may lack a dependency.
	nested bool
	// parents are the charts that depend on this one, by which a cycle is detected.
	parents []os.FileInfo
}

// load reads a chart from disk and, if it is a folder, builds its dependencies.
func (b dependencyBuilder) load(ctx context.Context, dir string) (*chart.Chart, error) {
	c, err := stall.Await(ctx, func() (*chart.Chart, error) { return loadPath(dir) })
	if err != nil {
		return c, err
	}
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return c, err
	}
	if slices.ContainsFunc(b.parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }) {
		return nil, fmt.Errorf("chart %s depends on itself", c.Name())
	}
	b.parents = append(slices.Clip(b.parents), info)
	return b.build(ctx, dir, c)
}

// forSubchart returns the builder for a subchart's own dependencies.
func (b dependencyBuilder) forSubchart(nested bool) dependencyBuilder {
	return dependencyBuilder{client: b.client, root: b.root, parents: b.parents, nested: nested}
}

// build returns the chart of a folder with the subcharts that it should have. That is c itself if it has them.
func (b dependencyBuilder) build(ctx context.Context, dir string, c *chart.Chart) (*chart.Chart, error) {
	held := subchartsOf(c)
	plan, err := b.plan(dir, c, held)
	if err != nil {
		return nil, err
	}
	var kept []subchart
	var added []*chart.Chart
	for _, sub := range plan.keep {
		built := sub.Chart
		if !sub.isArchive() {
			if built, err = b.forSubchart(true).build(ctx, filepath.Join(dir, sub.entry), sub.Chart); err != nil {
				return nil, err
			}
		}
		if built == sub.Chart {
			kept = append(kept, sub)
		} else {
			added = append(added, built)
		}
	}
	if len(kept) == len(held) && len(plan.fetch) == 0 {
		return c, nil
	}

	size := unpackedSize(c)
	for _, wanted := range plan.fetch {
		sub, err := b.forSubchart(false).dependency(ctx, dir, wanted.Dependency, wanted.lock)
		if err != nil {
			return nil, fmt.Errorf("dependency %s of %s: %w", wanted.describe(), c.Name(), withoutValues(err))
		}
		// Aliases may ask for one chart several times.
		isSame := func(other *chart.Chart) bool { return subchartFolder(other) == subchartFolder(sub) }
		if !slices.ContainsFunc(added, isSame) {
			added = append(added, sub)
			size += unpackedSize(sub)
		}
		// Each was loaded within a budget of its own.
		if size > loader.MaxDecompressedChartSize {
			return nil, fmt.Errorf("with its dependencies, chart %s is over the limit of %d bytes", c.Name(), loader.MaxDecompressedChartSize)
		}
	}
	files := slices.DeleteFunc(filesUnder("", c), func(f *loader.BufferedFile) bool {
		holds := func(s subchart) bool { return strings.HasPrefix(f.Name+"/", s.entry+"/") }
		isLock := f.Name == "Chart.lock" || f.Name == "requirements.lock"
		return isLock && plan.unlocked || slices.ContainsFunc(held, holds) && !slices.ContainsFunc(kept, holds)
	})
	for _, sub := range added {
		files = append(files, filesUnder(subchartFolder(sub), sub)...)
	}
	return loader.LoadFiles(files)
}

// unpackedSize returns the bytes in the files of a chart and its subcharts.
func unpackedSize(c *chart.Chart) (size int64) {
	for _, f := range c.Raw {
		if !strings.HasPrefix(f.Name, "charts/") {
			size += int64(len(f.Data))
		}
	}
	for _, sub := range c.Dependencies() {
		size += unpackedSize(sub)
	}
	return size
}

func (b dependencyBuilder) dependency(ctx context.Context, dir string, d *chart.Dependency, lock *chart.Lock) (*chart.Chart, error) {
	version, err := lockedVersion(d, lock)
	if err != nil {
		return nil, err
	}
	sub, err := b.get(ctx, dir, d, version)
	if err != nil {
		return nil, err
	}
	if sub.Name() != d.Name || !satisfies(sub.Metadata.Version, version) {
		return nil, fmt.Errorf("version %s is wanted, but %s holds %s %s", version, urlcred.Redact(d.Repository), sub.Name(), sub.Metadata.Version)
	}
	return sub, nil
}

func (b dependencyBuilder) get(ctx context.Context, dir string, d *chart.Dependency, version string) (*chart.Chart, error) {
	if folder, ok := sourceFolder(dir, d); ok {
		if b.root != "" && !within(b.root, folder) {
			return nil, fmt.Errorf("%s is outside the git repository", d.Repository)
		}
		return b.load(ctx, folder)
	}
	fetched, err := b.download(ctx, d, version)
	if err != nil {
		return nil, err
	}
	return fetched.Chart, nil
}

// sourceFolder returns the folder of a file:// dependency of the chart in dir.
func sourceFolder(dir string, d *chart.Dependency) (_ string, ok bool) {
	folder, ok := strings.CutPrefix(d.Repository, "file://")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(dir, folder)
	}
	return folder, ok
}

func (b dependencyBuilder) download(ctx context.Context, d *chart.Dependency, version string) (*Fetched, error) {
	for _, prefix := range []string{"@", "alias:"} {
		if alias, ok := strings.CutPrefix(d.Repository, prefix); ok {
			return b.client.forDependency().fromAlias(ctx, alias, d.Name, version)
		}
	}
	switch {
	case d.Repository == "":
		return nil, errors.New("it is not in the charts folder, and Chart.yaml gives no repository for it")
	case registry.IsOCI(d.Repository):
		return b.client.forAnotherRegistry().download(ctx, Ref{URL: strings.TrimSuffix(d.Repository, "/") + "/" + d.Name, Version: version})
	default:
		return b.client.forDependency().download(ctx, Ref{URL: d.Repository, Name: d.Name, Version: version})
	}
}

// lockedVersion returns the version that the lock file has, or without one, the range that is asked for.
func lockedVersion(d *chart.Dependency, lock *chart.Lock) (string, error) {
	if lock == nil {
		return d.Version, nil
	}
	for _, locked := range lock.Dependencies {
		if locked != nil && locked.Name == d.Name && (locked.Version == d.Version || satisfies(locked.Version, d.Version)) {
			return locked.Version, nil
		}
	}
	return "", errors.New("the lock file is out of step with Chart.yaml; run helm dependency update, or give install --dependency-update")
}

func satisfies(version, wanted string) bool {
	return wanted == "" || chartutil.IsCompatibleRange(wanted, version)
}

func missingDependencies(c *chart.Chart) []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(d *chart.Dependency) bool {
		return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == d.Name })
	})
}

func subchartFolder(sub *chart.Chart) string {
	return "charts/" + sub.Name() + "-" + sub.Metadata.Version
}

func filesUnder(folder string, c *chart.Chart) []*loader.BufferedFile {
	files := make([]*loader.BufferedFile, len(c.Raw))
	for i, f := range c.Raw {
		files[i] = &loader.BufferedFile{Name: path.Join(folder, f.Name), Data: f.Data}
	}
	return files
}
