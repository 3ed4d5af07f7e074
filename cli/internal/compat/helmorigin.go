package compat

import (
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Only the packages that install made follow Helm's environment, as Zarf follows none of it.
// This file holds every decision that depends on which command made a package.

// madeByInstall reports whether install made a package. A removed package has no
// definition left, and counts if it had a namespace override.
func madeByInstall(p *projector.Package) bool {
	return p.Definition.MadeByInstall() || !p.Live() && p.Key.Override != ""
}

// AppliesTo reports whether a command follows the environment. It takes the name on the command line, if there is one,
// and the ledger's packages that the command would select in the current context and in the cluster that Helm would use.
func (env HelmEnv) AppliesTo(name string, inContext, inHelmsCluster []*projector.Package) (bool, error) {
	deployed := presenceOf(inContext, func(p *projector.Package) bool { return !madeByInstall(p) })
	installed := presenceOf(inHelmsCluster, func(p *projector.Package) bool { return madeByInstall(p) && env.Allows(p.Key) })
	ambiguous := name != "" && deployed == presenceLive && installed == presenceLive
	switch {
	case ambiguous && env.server != "":
		return false, usagef("deploy made a package %s in the current context, and install one at %s, which HELM_KUBEAPISERVER names; say which with --kube-apiserver, or unset the variable", name, env.server)
	case ambiguous && env.context != "":
		return false, usagef("deploy made a package %s in the current context, and install one in %s, which HELM_KUBECONTEXT names; say which with --context", name, env.context)
	}
	return installed >= deployed, nil
}

// presence ranks a package as unknown, removed or live.
type presence int

const (
	presenceNone presence = iota
	presenceRemoved
	presenceLive
)

// presenceOf returns the highest rank among the packages that match.
func presenceOf(packages []*projector.Package, match func(*projector.Package) bool) presence {
	highest := presenceNone
	for _, p := range packages {
		if match(p) && p.Live() {
			return presenceLive
		} else if match(p) {
			highest = presenceRemoved
		}
	}
	return highest
}

// CheckChange applies the environment to the policy of a change to a package that install made.
// It refuses a change to one that deploy made, when it is the environment that has led to its cluster.
func (env HelmEnv) CheckChange(key events.Key, p *projector.Package, policy *events.Policy) error {
	deployed := key.Override == "" || p.Known() && !madeByInstall(p)
	if !deployed {
		return ApplyHelmPolicy(policy)
	}
	if variable, flag := env.redirect(); variable != "" {
		return usagef("%s leads to %s, which deploy made and which does not follow it; pass %s if you mean that one", variable, key.Package, flag)
	}
	return nil
}

// redirect returns the variable that leads out of the current context, and the
// flag that would say the same. Both are empty if there is none.
func (env HelmEnv) redirect() (variable, flag string) {
	switch {
	case env.server != "":
		return "HELM_KUBEAPISERVER", "--kube-apiserver " + env.server
	case env.context != "":
		return "HELM_KUBECONTEXT", "--context " + env.context
	}
	return "", ""
}
