package source

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// overrideNamespace moves the package to another namespace, if one is given. As
// in Zarf, its charts and manifests must share one namespace.
func (d *definition) overrideNamespace(namespace string) error {
	if namespace == "" {
		return nil
	}
	at, own := position{file: d.file}, d.namespaces()
	switch allowed := d.Metadata.AllowNamespaceOverride; {
	case !labelRule.valid(namespace):
		return at.errorf("--namespace %q is not valid; %s", namespace, labelRule.advice)
	case allowed != nil && !*allowed:
		return d.Metadata.at("allowNamespaceOverride").errorf("allowNamespaceOverride is false; deploy without --namespace")
	case len(own) > 1:
		return at.errorf("--namespace needs a package with one namespace, and this one has %s; deploy without it, or split the package",
			strings.Join(own, ", "))
	}

	for _, c := range d.Components {
		for i := range c.Charts {
			c.Charts[i].movedFrom, c.Charts[i].Namespace = c.Charts[i].Namespace, namespace
		}
		for i := range c.Manifests {
			c.Manifests[i].movedFrom, c.Manifests[i].Namespace = c.Manifests[i].namespace(), namespace
		}
	}
	for _, from := range own {
		d.moveReferences(from, namespace)
	}
	return nil
}

// moveReferences makes the health checks, waits and data injections that name one namespace name another.
func (d *definition) moveReferences(from, to string) {
	move := func(name *string) {
		if *name == from {
			*name = to
		}
	}
	for _, c := range d.Components {
		for i := range c.DataInjections {
			move(&c.DataInjections[i].Target.Namespace)
		}
		for i := range c.HealthChecks {
			check := &c.HealthChecks[i]
			move(&check.Namespace)
			if isNamespaceKind(check.Kind) {
				move(&check.Name)
			}
		}
		for _, a := range c.Actions.all() {
			switch {
			case a.Wait == nil:
			case a.Wait.Network != nil:
				a.Wait.Network.Address = strings.Replace(a.Wait.Network.Address, "."+from+".svc", "."+to+".svc", 1)
			case a.Wait.Cluster == nil:
			case isNamespaceKind(a.Wait.Cluster.Kind):
				move(&a.Wait.Cluster.Name)
			case cmp.Or(a.Wait.Cluster.Namespace, "default") == from:
				a.Wait.Cluster.Namespace = to
			}
		}
	}
}

// isNamespaceKind takes any of kubectl's spellings.
func isNamespaceKind(kind string) bool {
	return slices.Contains([]string{"namespace", "namespaces", "ns"}, strings.ToLower(kind))
}

// namespaces lists the namespaces of all charts and manifests, each once.
func (d *definition) namespaces() []string {
	set := map[string]bool{}
	for _, c := range d.Components {
		for _, ch := range c.Charts {
			set[ch.Namespace] = true
		}
		for _, m := range c.Manifests {
			set[m.namespace()] = true
		}
	}
	return slices.Sorted(maps.Keys(set))
}
