package source

import (
	"path/filepath"

	"github.com/decklog/decklog/daemon/spec"
)

// readComponent lists a component's releases and, if it is selected, reads their files.
func (r *reader) readComponent(pkg string, c component, selected bool) (spec.Component, error) {
	out := spec.Component{Name: c.Name, Selected: selected}
	for _, ch := range c.Charts {
		entry := spec.Chart{Name: ch.Name, Version: ch.Version, Release: ch.release(), NoWait: ch.NoWait}
		if selected {
			var err error
			if entry.Files, entry.Version, err = r.readChart(ch); err != nil {
				return out, err
			}
			if entry.Values, err = r.readValues(ch); err != nil {
				return out, err
			}
		}
		out.Charts = append(out.Charts, entry)
	}
	for _, m := range c.Manifests {
		entry := spec.Chart{Name: m.Name, Release: m.release(pkg, c.Name), NoWait: m.NoWait}
		if selected {
			var err error
			if entry.Files, err = r.readManifest(m, m.chartName(pkg, c.Name)); err != nil {
				return out, err
			}
		}
		out.Charts = append(out.Charts, entry)
	}
	return out, nil
}

// resolve turns a path in the definition into one that can be opened.
func (r *reader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}
