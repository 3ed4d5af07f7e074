package choose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Key is [query.Choose] among the keys that Helm's environment allows.
func Key(name string, keys []events.Key, env compat.HelmEnv) (events.Key, error) {
	key, err := query.Choose(name, slices.DeleteFunc(keys, func(key events.Key) bool { return !env.Allows(key) }))
	return key, explainName(err, env, byID)
}

// Package is [query.ChoosePackage] among the packages that Helm's environment allows.
func Package(name string, packages []*projector.Package, env compat.HelmEnv) (*projector.Package, error) {
	return choosePackage(name, packages, env, byID)
}

// Package is like the function [Package], for an answer that may span clusters.
func (s *Scope) Package(name string, packages []*projector.Package) (*projector.Package, error) {
	return choosePackage(name, packages, s.App.Helm, s.contextOf)
}

func choosePackage(name string, packages []*projector.Package, env compat.HelmEnv, contextOf func(id string) string) (*projector.Package, error) {
	p, err := query.ChoosePackage(name, slices.DeleteFunc(packages, func(p *projector.Package) bool { return !env.Allows(p.Key) }))
	return p, explainName(err, env, contextOf)
}

func byID(id string) string { return id }

// contextOf returns the value of --context that selects a cluster in a query: its name, unless that is a context which leads elsewhere.
func (s *Scope) contextOf(id string) string {
	entry := s.Clusters.Entry(id)
	access := s.App.Access
	access.Context = entry.Name
	if c, err := cluster.Locate(access); err == nil && s.Clusters.Locate(c.Target) != entry {
		return entry.Identity
	}
	return entry.Name
}

// explainName adds to a [query.NameError] what to type next. It returns other errors unchanged.
func explainName(err error, env compat.HelmEnv, contextOf func(id string) string) error {
	nameErr, ok := errors.AsType[*query.NameError](err)
	if !ok {
		return err
	}
	keys := nameErr.Candidates
	if len(keys) == 0 {
		return fmt.Errorf("%w in this cluster%s; `decklog list --refresh` shows those that are", err, env)
	}
	var choices []string
	for _, key := range keys {
		choice := fmt.Sprintf("-n %q", key.Override)
		if slices.ContainsFunc(keys, func(other events.Key) bool { return other.StateNamespace != key.StateNamespace }) {
			choice += " --state-namespace " + key.StateNamespace
		}
		if key.Local() {
			choice += " (deployed without a cluster)"
		} else if slices.ContainsFunc(keys, func(other events.Key) bool { return contextOf(other.Cluster) != contextOf(key.Cluster) }) {
			choice += " --context " + app.ShellWord(contextOf(key.Cluster))
		}
		choices = append(choices, choice)
	}
	return fmt.Errorf("%w; say which: %s", err, strings.Join(choices, ", or "))
}

// CheckNamespace refuses a package that was found by its name alone, if the context is set to another namespace. A job
// that cleans up staging must not remove production's release just because staging has none.
func CheckNamespace(a *app.App, site *operation.Site, key events.Key) error {
	chosen := a.Namespace != "" || a.Helm.Namespace != ""
	if chosen || key.Override == "" || key.Local() {
		return nil
	}
	if namespace := site.Namespace(); namespace != metav1.NamespaceDefault && namespace != key.Override {
		return app.Usagef("the context's namespace %s has no package %s; pass -n %s if you mean the one there", namespace, key.Package, key.Override)
	}
	return nil
}

// RequireKnown refuses a name that is not on record, which is probably misspelt.
func RequireKnown(ctx context.Context, r *query.Reader, name string) error {
	exists, err := r.Exists(ctx)
	if err == nil && !exists {
		return UnknownName(name)
	}
	return err
}

// UnknownName returns the error for a package's name that is not on record.
func UnknownName(name string) error {
	return app.Usagef("no package %q is on record here; `decklog list --all --all-clusters` shows those that are", name)
}
