package source

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// readComponent lists a component's releases and, if it is selected, reads its content.
func (r *reader) readComponent(pkg string, c component, selected bool) (out spec.Component, err error) {
	out = spec.Component{Name: c.Name, Selected: selected}
	for _, ch := range c.Charts {
		entry := spec.Chart{Name: ch.Name, Version: ch.Version, Release: ch.release(), NoWait: ch.NoWait, ServerSide: spec.ServerSide(ch.ServerSideApply)}
		entry.MovedFrom = ch.movedFrom
		entry.Options = spec.ZarfOptions()
		entry.NoWait = entry.NoWait || len(c.DataInjections) > 0 // as in Zarf, and not for a manifest
		if selected {
			if err := r.readChart(c.Name, ch, &entry); err != nil {
				return out, err
			}
		}
		out.Charts = append(out.Charts, entry)
	}
	for _, m := range c.Manifests {
		entry := spec.Chart{Name: m.Name, Release: m.release(pkg, c.Name), NoWait: m.NoWait, ServerSide: spec.ServerSide(m.ServerSideApply)}
		entry.MovedFrom = m.movedFrom
		entry.Options = spec.ZarfOptions()
		if selected {
			if err := r.readManifest(c.Name, m, m.chartName(pkg, c.Name), &entry); err != nil {
				return out, err
			}
		}
		out.Charts = append(out.Charts, entry)
	}
	if !selected {
		return out, nil
	}
	for _, h := range c.HealthChecks {
		group := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group
		out.Checks = append(out.Checks, events.Object{Group: group, Kind: h.Kind, Namespace: h.Namespace, Name: h.Name})
	}
	declared, err := c.declaredActions()
	if err != nil {
		return out, err
	}
	out.OnDeploy = declared.OnDeploy
	if err := r.readArtifacts(c, &out); err != nil {
		return out, err
	}
	if out.Injections, err = r.readInjections(c); err != nil {
		return out, err
	}
	out.PlaceFiles, err = r.readHostFiles(c)
	return out, err
}
