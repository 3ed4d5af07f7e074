package zarfyaml

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/scope"
)

// OverrideNamespace moves the package to another namespace, if one is given. As
// in Zarf, its charts and manifests must share one namespace.
func (d *Definition) OverrideNamespace(namespace string) error {
	if namespace == "" {
		return nil
	}
	at, own := diag.Position{File: d.File}, d.namespaces()
	switch allowed := d.Metadata.AllowNamespaceOverride; {
	case !labelRule.valid(namespace):
		return at.Errorf("--namespace %q is not valid; %s", namespace, labelRule.advice)
	case allowed != nil && !*allowed:
		return d.Metadata.At("allowNamespaceOverride").Errorf("allowNamespaceOverride is false; deploy without --namespace")
	case len(own) > 1:
		return at.Errorf("--namespace needs a package with one namespace, and this one has %s; deploy without it, or split the package",
			strings.Join(own, ", "))
	}

	for _, c := range d.Components {
		for i := range c.Charts {
			c.Charts[i].MovedFrom, c.Charts[i].Namespace = c.Charts[i].Namespace, namespace
		}
		for i := range c.Manifests {
			c.Manifests[i].MovedFrom, c.Manifests[i].Namespace = c.Manifests[i].namespace(), namespace
		}
	}
	if len(own) == 1 {
		d.moveReferences(map[string]string{own[0]: namespace})
	}
	return nil
}

// followCharts takes the namespaces to which charts have moved, by those that they have left.
// What names a namespace follows if the package has nothing left there, and all went to one place.
func (d *Definition) followCharts(moves map[string][]string) {
	remaining, followed := d.namespaces(), map[string]string{}
	for from, to := range moves {
		if !slices.Contains(remaining, from) && len(slices.Compact(to)) == 1 {
			followed[from] = to[0]
		}
	}
	d.moveReferences(followed)
}

// moveReferences gives the health checks, waits and data injections the namespaces that replace those they name.
func (d *Definition) moveReferences(moves map[string]string) {
	d.moves = append(d.moves, moves)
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
		for _, a := range c.Actions.All() {
			a.moveWait(func(namespace string) string { return moves[namespace] })
		}
	}
}

// MoveComputedReferences moves the waits that name a namespace by a variable, a constant or a template.
func (d *Definition) MoveComputedReferences(s *scope.Scope) {
	for _, a := range d.AllActions() {
		a.moveWait(func(written string) (moved string) {
			namespace, err := s.Expand(written, a.Template)
			if err != nil || namespace == written {
				return "" // a template that does not render fails at its step
			}
			for _, moves := range d.moves {
				if to := moves[cmp.Or(namespace, "default")]; to != "" {
					namespace, moved = to, to
				}
			}
			return moved
		})
	}
}

// serviceNamespace matches the namespace in a Service's address, which may be a template.
var serviceNamespace = regexp.MustCompile(`\.(\{\{[^{}]*\}\}|[^.]+)\.svc`)

// moveWait replaces the namespace that a wait names. destination returns "" for one that stays.
func (a Action) moveWait(destination func(namespace string) string) {
	switch w := a.Wait; {
	case w == nil:
	case w.Network != nil:
		w.Network.Address = serviceNamespace.ReplaceAllStringFunc(w.Network.Address, func(match string) string {
			namespace := serviceNamespace.FindStringSubmatch(match)[1]
			return "." + cmp.Or(destination(namespace), namespace) + ".svc"
		})
	case w.Cluster == nil:
	case isNamespaceKind(w.Cluster.Kind):
		w.Cluster.Name = cmp.Or(destination(w.Cluster.Name), w.Cluster.Name)
	default:
		w.Cluster.Namespace = cmp.Or(destination(cmp.Or(w.Cluster.Namespace, "default")), w.Cluster.Namespace)
	}
}

// isNamespaceKind takes any of kubectl's spellings.
func isNamespaceKind(kind string) bool {
	return slices.Contains([]string{"namespace", "namespaces", "ns"}, strings.ToLower(kind))
}

// namespaces lists the namespaces of all charts and manifests, each once.
func (d *Definition) namespaces() []string {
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

// MoveCharts gives charts the namespaces of a bundle's overrides. destination returns "" for a chart that stays.
func (d *Definition) MoveCharts(destination func(component, chart string) string) error {
	var errs diag.Errors
	moves := map[string][]string{}
	for _, c := range d.Components {
		for i, ch := range c.Charts {
			if namespace := destination(c.Name, ch.Name); namespace != "" {
				checkName(&errs, ch.At("namespace"), "namespace of the bundle's override", namespace, labelRule)
				c.Charts[i].Namespace = namespace
				moves[ch.Namespace] = append(moves[ch.Namespace], namespace)
			}
		}
	}
	d.followCharts(moves)
	return errs.Err()
}
