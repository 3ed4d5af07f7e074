package fetch

import (
	"bytes"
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

// dependencyBuilder does the work of helm dependency build on a copy of a chart in memory.
type dependencyBuilder struct {
	client Client
	// update makes it do the work of helm dependency update instead.
	update bool
	// root, if set, is the folder that file:// dependencies have to be in.
	root string
	// parents are the charts that depend on this one, by which a cycle is detected.
	parents []os.FileInfo
}

// load reads a chart from disk and, if it is a folder, adds the dependencies that it lacks.
func (b dependencyBuilder) load(ctx context.Context, dir string) (*chart.Chart, error) {
	c, err := stall.Await(ctx, func() (*chart.Chart, error) { return loadPath(dir) })
	if err != nil {
		return c, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	missing := missingDependencies(c)
	if len(missing) == 0 || !info.IsDir() {
		return c, nil
	}
	if slices.ContainsFunc(b.parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }) {
		return nil, fmt.Errorf("chart %s depends on itself", c.Name())
	}
	b.parents = append(slices.Clip(b.parents), info)

	if b.update {
		c, err = withoutDownloads(c)
		if err != nil {
			return nil, err
		}
		missing, b.update = missingDependencies(c), false
	}
	files := filesUnder("", c)
	added, size := map[string]bool{}, unpackedSize(c)
	for _, d := range missing {
		sub, err := b.dependency(ctx, dir, d, c.Lock)
		if err != nil {
			return nil, fmt.Errorf("dependency %s of %s: %w", d.Name, c.Name(), withoutValues(err))
		}
		// Aliases may ask for one chart several times.
		if folder := subchartFolder(sub); !added[folder] {
			added[folder] = true
			files, size = append(files, filesUnder(folder, sub)...), size+unpackedSize(sub)
		}
		// Each was loaded within a budget of its own.
		if size > loader.MaxDecompressedChartSize {
			return nil, fmt.Errorf("with its dependencies, chart %s is over the limit of %d bytes", c.Name(), loader.MaxDecompressedChartSize)
		}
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

// withoutDownloads returns a chart without what helm dependency update replaces:
// its lock file, and its packed subcharts but for those that have no repository.
func withoutDownloads(c *chart.Chart) (*chart.Chart, error) {
	return loader.LoadFiles(slices.DeleteFunc(filesUnder("", c), func(f *loader.BufferedFile) bool {
		if path.Dir(f.Name) != "charts" || path.Ext(f.Name) != ".tgz" {
			return f.Name == "Chart.lock" || f.Name == "requirements.lock"
		}
		sub, err := loader.LoadArchive(bytes.NewReader(f.Data))
		return err == nil && !slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool {
			return d.Name == sub.Name() && d.Repository == ""
		})
	}))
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
	if folder, ok := strings.CutPrefix(d.Repository, "file://"); ok {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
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
	return "", errors.New("the lock file is out of step with Chart.yaml; run helm dependency update")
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
