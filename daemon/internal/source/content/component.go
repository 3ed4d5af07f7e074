package content

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Reader reads the components of one package.
type Reader struct {
	Store  Store
	Charts ChartClient
	// Given holds the variables that the user sets.
	Given map[string]string
	// Overrides are those of the bundle that the package is in, if any.
	Overrides map[ChartName]Override
	// Inventory and Warnings gain what each read finds.
	Inventory *Inventory
	Warnings  *diag.Warnings
}

// ChartName names a chart in a package.
type ChartName struct{ Component, Chart string }

// Override is what a bundle changes of a chart.
type Override struct {
	Namespace string
	Values    spec.Values
	// Gaps is as in [scope.Scope].
	Gaps spec.Values
}

// Outline lists the releases of a component of the named package, and reads no file.
func Outline(pkg string, c zarfyaml.Component) spec.Component {
	out := spec.Component{Name: c.Name}
	for _, ch := range c.Charts {
		out.Charts = append(out.Charts, spec.Chart{
			Name: ch.Name, Version: ch.Version, Release: ch.Release(), MovedFrom: ch.MovedFrom,
			NoWait:     ch.NoWait || len(c.DataInjections) > 0, // as in Zarf, and not for a manifest
			ServerSide: spec.ServerSide(ch.ServerSideApply), Options: spec.ZarfOptions(),
		})
	}
	for _, m := range c.Manifests {
		out.Charts = append(out.Charts, spec.Chart{
			Name: m.Name, Release: m.Release(pkg, c.Name), MovedFrom: m.MovedFrom, NoWait: m.NoWait,
			ServerSide: spec.ServerSide(m.ServerSideApply), Options: spec.ZarfOptions(),
		})
	}
	return out
}

// Component reads a selected component. A chart that is not downloaded has the package's provenance.
func (r Reader) Component(ctx context.Context, pkg string, provenance events.Provenance, c zarfyaml.Component) (spec.Component, error) {
	out := Outline(pkg, c)
	out.Selected = true
	charts, manifests := out.Charts[:len(c.Charts)], out.Charts[len(c.Charts):]
	for i, ch := range c.Charts {
		if err := r.readChart(ctx, c.Name, ch, &charts[i]); err != nil {
			return out, err
		}
		charts[i].Provenance = cmp.Or(charts[i].Provenance, provenance)
	}
	for i, m := range c.Manifests {
		if err := r.readManifest(ctx, c.Name, m, m.ChartName(pkg, c.Name), &manifests[i]); err != nil {
			return out, err
		}
	}
	for _, h := range c.HealthChecks {
		group := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group
		out.Checks = append(out.Checks, events.Object{Group: group, Kind: h.Kind, Namespace: h.Namespace, Name: h.Name})
	}
	declared, err := c.DeclaredActions()
	if err != nil {
		return out, err
	}
	out.OnDeploy = declared.OnDeploy
	if out.Injections, err = readInjections(ctx, r.Store, c); err != nil {
		return out, err
	}
	out.PlaceFiles, err = readHostFiles(ctx, r.Store, r.Inventory, c)
	return out, err
}
