package compose

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

// mergeComponent merges an importing component into the one that it imports, by Zarf's rules.
func mergeComponent(base, over zarfyaml.Component) (zarfyaml.Component, error) {
	if base.Only.LocalOS != "" && over.Only.LocalOS != "" {
		return over, over.At("only").Errorf("only.localOS is also set by the imported component, %s; keep one of the two",
			base.At("only").RelativeTo(over.Position))
	}
	c := zarfyaml.Clone(over)
	c.Import = zarfyaml.Import{}
	c.Skeleton = base.Skeleton
	c.Description = cmp.Or(over.Description, base.Description)
	c.Only = base.Only
	c.Only.Flavor, c.Only.LocalOS = cmp.Or(over.Only.Flavor, base.Only.Flavor), cmp.Or(over.Only.LocalOS, base.Only.LocalOS)

	c.Charts = mergeByName(base.Charts, over.Charts, func(c zarfyaml.Chart) string { return c.Name }, mergeChart)
	c.Manifests = mergeByName(base.Manifests, over.Manifests, func(m zarfyaml.Manifest) string { return m.Name }, mergeManifest)
	c.Files = slices.Concat(base.Files, over.Files)
	c.ImageArchives = slices.Concat(base.ImageArchives, over.ImageArchives)
	c.HealthChecks = slices.Concat(base.HealthChecks, over.HealthChecks)
	c.Images, c.Repos = nil, nil
	for _, from := range []zarfyaml.Component{base, over} {
		c.Extend("images", &c.Images, from.Origin, from.Images)
		c.Extend("repos", &c.Repos, from.Origin, from.Repos)
	}
	c.Actions = zarfyaml.Actions{
		OnCreate: mergeActions(base.Actions.OnCreate, over.Actions.OnCreate),
		OnDeploy: mergeActions(base.Actions.OnDeploy, over.Actions.OnDeploy),
		OnRemove: mergeActions(base.Actions.OnRemove, over.Actions.OnRemove),
	}
	c.DataInjections = slices.Concat(base.DataInjections, over.DataInjections)
	if len(base.DataInjections) > 0 {
		c.SetPosition("dataInjections", base.At("dataInjections"))
	}
	c.StateAccess = base.StateAccess
	c.SetPosition("stateAccess", base.At("stateAccess"))
	return c, nil
}

func mergeActions(base, over zarfyaml.ActionSet) zarfyaml.ActionSet {
	return zarfyaml.ActionSet{
		Defaults:  over.Defaults,
		Before:    slices.Concat(base.Before, over.Before),
		After:     slices.Concat(base.After, over.After),
		OnSuccess: slices.Concat(base.OnSuccess, over.OnSuccess),
		OnFailure: slices.Concat(base.OnFailure, over.OnFailure),
	}
}

func mergeChart(c *zarfyaml.Chart, over zarfyaml.Chart) {
	c.Override("namespace", &c.Namespace, over.Origin, over.Namespace)
	c.Override("releaseName", &c.ReleaseName, over.Origin, over.ReleaseName)
	c.Override("version", &c.Version, over.Origin, over.Version)
	c.Override("url", &c.URL, over.Origin, over.URL)
	c.Extend("valuesFiles", &c.ValuesFiles, over.Origin, over.ValuesFiles)
	c.Extend("templatedValuesFiles", &c.TemplatedValuesFiles, over.Origin, over.TemplatedValuesFiles)
	c.Variables = append(c.Variables, over.Variables...)
	c.Values = append(c.Values, over.Values...)
}

func mergeManifest(m *zarfyaml.Manifest, over zarfyaml.Manifest) {
	m.Override("namespace", &m.Namespace, over.Origin, over.Namespace)
	m.Extend("files", &m.Files, over.Origin, over.Files)
	m.Extend("kustomizations", &m.Kustomizations, over.Origin, over.Kustomizations)
}

// inheritValues puts the values files and schemas of imported packages before v's own.
// A file that is named twice keeps its first place.
func inheritValues(v *zarfyaml.PackageValues, imported []zarfyaml.PackageValues) {
	if len(imported) == 0 {
		return
	}
	merged := zarfyaml.PackageValues{Origin: zarfyaml.Origin{Position: v.Position}, Schema: v.Schema}
	merged.SetPosition("schema", v.At("schema"))
	seen := map[string]bool{}
	for _, from := range append(imported, *v) {
		for i, file := range from.Files {
			if !seen[filepath.Clean(file)] {
				seen[filepath.Clean(file)] = true
				merged.Add("files", &merged.Files, file, from.AtItem("files", i))
			}
		}
	}
	for _, from := range imported {
		merged.ImportedSchemas = appendNew(merged.ImportedSchemas, from.Schemas(), func(r zarfyaml.FileRef) string { return r.Path })
	}
	*v = merged
}

// mergeByName merges each item of over into the item of the same name in base, or else appends it.
func mergeByName[T any](base, over []T, name func(T) string, merge func(*T, T)) []T {
	index := map[string]int{}
	for i, item := range base {
		index[name(item)] = i
	}
	for _, item := range over {
		if i, ok := index[name(item)]; ok {
			merge(&base[i], item)
		} else {
			base = append(base, item)
		}
	}
	return base
}

// appendNew appends the items whose names the list does not have yet.
func appendNew[T any](list, items []T, name func(T) string) []T {
	return mergeByName(list, items, name, func(*T, T) {})
}
