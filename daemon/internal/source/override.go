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
	if len(own) == 1 {
		d.moveReferences(map[string]string{own[0]: namespace})
	}
	return nil
}

// followCharts takes the namespaces to which charts have moved, by those that they have left.
// What names a namespace follows if the package has nothing left there, and all went to one place.
func (d *definition) followCharts(moves map[string][]string) {
	remaining, followed := d.namespaces(), map[string]string{}
	for from, to := range moves {
		if !slices.Contains(remaining, from) && len(slices.Compact(to)) == 1 {
			followed[from] = to[0]
		}
	}
	d.moveReferences(followed)
}

// moveReferences gives the health checks, waits and data injections the namespaces that replace those they name.
func (d *definition) moveReferences(moves map[string]string) {
	move := func(name *string) { *name = cmp.Or(moves[*name], *name) }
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
				for from, to := range moves {
					a.Wait.Network.Address = strings.Replace(a.Wait.Network.Address, "."+from+".svc", "."+to+".svc", 1)
				}
			case a.Wait.Cluster == nil:
			case isNamespaceKind(a.Wait.Cluster.Kind):
				move(&a.Wait.Cluster.Name)
			case a.Wait.Cluster.Namespace == "":
				a.Wait.Cluster.Namespace = moves["default"]
			default:
				move(&a.Wait.Cluster.Namespace)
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
