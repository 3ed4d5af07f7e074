package compose

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

// rebase makes the relative paths of an imported package start at the
// importer's folder, from which dir leads to its own.
func rebase(d *zarfyaml.Definition, dir string) {
	move := func(path *string) {
		if *path != "" {
			*path = rebased(*path, dir)
		}
	}
	moveAll := func(paths []string) {
		for i := range paths {
			move(&paths[i])
		}
	}

	moveAll(d.Values.Files)
	move(&d.Values.Schema)
	for i := range d.Values.ImportedSchemas {
		move(&d.Values.ImportedSchemas[i].Path)
	}
	for _, c := range d.Components {
		for i := range c.Charts {
			move(&c.Charts[i].LocalPath)
			moveAll(c.Charts[i].ValuesFiles)
			moveAll(c.Charts[i].TemplatedValuesFiles)
		}
		for _, m := range c.Manifests {
			moveAll(m.Files)
			for i, path := range m.Kustomizations {
				// Kustomize has remote addresses without a scheme, which look like paths.
				if _, err := os.Stat(filepath.Join(filepath.Dir(d.File), path)); err == nil || buildToken.MatchString(path) {
					move(&m.Kustomizations[i])
				}
			}
		}
		for i := range c.Files {
			move(&c.Files[i].Source)
		}
		for i := range c.ImageArchives {
			move(&c.ImageArchives[i].Path)
		}
		for i := range c.DataInjections {
			move(&c.DataInjections[i].Source)
		}
		rebaseActions(c.Actions.OnCreate, dir)
	}
}

// rebaseActions gives each action a dir of its own, since the importer's defaults may replace the set's.
func rebaseActions(s zarfyaml.ActionSet, dir string) {
	for _, list := range [][]zarfyaml.Action{s.Before, s.After, s.OnSuccess, s.OnFailure} {
		for i, a := range list {
			list[i].Dir = new(rebased(s.DirOf(a), dir))
		}
	}
}

func rebased(path, dir string) string {
	if zarfyaml.IsURL(path) || filepath.IsAbs(path) || strings.HasPrefix(path, zarfyaml.SkeletonPrefix) {
		return path
	}
	return filepath.ToSlash(filepath.Join(dir, path))
}
