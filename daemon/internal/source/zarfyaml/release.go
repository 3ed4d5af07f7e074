package zarfyaml

import (
	"cmp"
	"crypto/sha1"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/events"
)

// Release names the release of the chart.
func (c Chart) Release() events.Release {
	return events.Release{Namespace: c.Namespace, Name: cmp.Or(c.ReleaseName, c.Name)}
}

// Release is named as in Zarf, so that each tool can upgrade what the other installed.
func (m Manifest) Release(pkg, component string) events.Release {
	return events.Release{Namespace: m.namespace(), Name: fmt.Sprintf("zarf-%x", sha1.Sum([]byte(m.ChartName(pkg, component))))}
}

// ChartName names the chart that wraps the manifest.
func (m Manifest) ChartName(pkg, component string) string {
	return "raw-" + pkg + "-" + component + "-" + m.Name
}

func (m Manifest) namespace() string { return cmp.Or(m.Namespace, "default") }

// CheckReleases refuses a release that the selected components list twice.
// Components that are alternatives to each other may share one.
func CheckReleases(pkg string, selected []Component) error {
	var errs diag.Errors
	seen := map[events.Release]diag.Position{}
	add := func(release events.Release, at diag.Position, advice string) {
		if first, ok := seen[release]; ok {
			errs.Addf(at, "release %s is already listed %s; %s, or deploy only one of them", release, first.RelativeTo(at), advice)
		} else {
			seen[release] = at
		}
	}
	for _, c := range selected {
		for _, ch := range c.Charts {
			add(ch.Release(), ch.Position, "give one of the two another releaseName")
		}
		for _, m := range c.Manifests {
			add(m.Release(pkg, c.Name), m.Position, "rename one of the two")
		}
	}
	return errs.Err()
}
