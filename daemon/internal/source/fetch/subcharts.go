package fetch

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// subchart is one of those in a chart's charts folder.
type subchart struct {
	*chart.Chart
	// entry is the path of its archive or its folder in the chart.
	entry string
}

// isArchive tells what helm dependency has downloaded from a folder, which somebody may have edited.
func (s subchart) isArchive() bool { return path.Ext(s.entry) == ".tgz" }

func subchartsOf(c *chart.Chart) (held []subchart) {
	for _, sub := range c.Dependencies() {
		held = append(held, subchart{sub, entryOf(c, sub)})
	}
	slices.SortFunc(held, func(a, b subchart) int { return cmp.Compare(a.entry, b.entry) })
	return held
}

// entryOf finds the archive or the folder that a subchart was loaded from. It unpacks archives only if none has the usual name.
func entryOf(c, sub *chart.Chart) string {
	definition := sub.Raw[slices.IndexFunc(sub.Raw, func(f *chart.File) bool { return f.Name == chartutil.ChartfileName })].Data
	tests := []func(*chart.File) bool{
		func(f *chart.File) bool { return matches("charts/*/Chart.yaml", f) && bytes.Equal(f.Data, definition) },
		func(f *chart.File) bool { return f.Name == subchartFolder(sub)+".tgz" },
		func(f *chart.File) bool { return matches("charts/*.tgz", f) && packs(f.Data, sub) },
	}
	for _, test := range tests {
		if i := slices.IndexFunc(c.Raw, test); i >= 0 {
			return strings.TrimSuffix(c.Raw[i].Name, "/"+chartutil.ChartfileName)
		}
	}
	return subchartFolder(sub)
}

func matches(pattern string, f *chart.File) bool {
	matched, _ := path.Match(pattern, f.Name) // the patterns are constants
	return matched
}

func packs(archive []byte, sub *chart.Chart) bool {
	packed, err := loader.LoadArchive(bytes.NewReader(archive))
	return err == nil && subchartFolder(packed) == subchartFolder(sub)
}

// choose returns the subchart that serves a dependency: a folder before an archive, and then the newest.
// An archive that can be downloaded again must also be the version that the lock file has.
func choose(held []subchart, d *chart.Dependency, lock *chart.Lock) (_ subchart, found bool) {
	locked, lockErr := lockedVersion(d, lock)
	fitting := slices.DeleteFunc(slices.Clone(held), func(s subchart) bool {
		behindLock := lockErr == nil && d.Repository != "" && s.isArchive() && !allows(locked, s.Metadata.Version)
		return !serves(s.Chart, d) || behindLock
	})
	if len(fitting) == 0 {
		return subchart{}, false
	}
	if i := slices.IndexFunc(fitting, func(s subchart) bool { return !s.isArchive() }); i >= 0 {
		return fitting[i], true
	}
	return slices.MaxFunc(fitting, func(a, b subchart) int { // the loader has checked the versions
		return semver.MustParse(a.Metadata.Version).Compare(semver.MustParse(b.Metadata.Version))
	}), true
}

func serves(sub *chart.Chart, d *chart.Dependency) bool {
	return sub.Name() == d.Name && allows(d.Version, sub.Metadata.Version)
}

// allows reports whether a subchart that a chart holds can be the one that it asks for. That is more lenient
// than choosing a download: a range covers pre-releases, and what is no range at all, such as "latest", covers all.
func allows(wanted, version string) bool {
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return true
	}
	constraint.IncludePrerelease = true
	held, err := semver.NewVersion(version)
	return err == nil && constraint.Check(held)
}

// named returns the first of some dependencies that has a name, or nil.
func named(dependencies []*chart.Dependency, name string) *chart.Dependency {
	if i := slices.IndexFunc(dependencies, func(d *chart.Dependency) bool { return d != nil && d.Name == name }); i >= 0 {
		return dependencies[i]
	}
	return nil
}

// Warnings names the subcharts that would be deployed although no Chart.yaml asks for them. Such charts are published, and Helm installs them.
func Warnings(c *chart.Chart) (warnings []string) {
	wanted := c.Metadata.Dependencies
	for _, sub := range subchartsOf(c) {
		switch d := named(wanted, sub.Name()); {
		case d == nil && sub.isArchive() && len(wanted) > 0:
			warnings = append(warnings, fmt.Sprintf("chart %s deploys %s, which is not among its dependencies; delete that if it is left over", c.Name(), sub.entry))
		case d != nil && !slices.ContainsFunc(wanted, func(d *chart.Dependency) bool { return serves(sub.Chart, d) }):
			warnings = append(warnings, fmt.Sprintf("chart %s asks for version %s of %s, but holds version %s, which is what gets deployed",
				c.Name(), d.Version, d.Name, sub.Metadata.Version))
		}
		warnings = append(warnings, Warnings(sub.Chart)...)
	}
	return warnings
}
