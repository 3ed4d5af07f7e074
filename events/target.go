package events

import (
	"cmp"
	"strings"
)

// Target says which cluster was meant and how it was reached. It holds no credentials.
type Target struct {
	// Kubeconfig lists the files that were read, as $KUBECONFIG would.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Context is one that [OverriddenContext] named, if flags replaced parts of it.
	Context string `json:"context,omitempty"`
	Server  string `json:"server"`
	// Endpoint is a digest of the server's address and its CA.
	Endpoint string `json:"endpoint"`
	// UID is that of the kube-system namespace, and empty if it may not be read.
	UID string `json:"uid,omitempty"`
	// Name is what the writer was told to call the cluster, if anything.
	Name string `json:"name,omitempty"`
	// BaseContext is the context whose parts flags replaced, provided that they left it its server.
	BaseContext string `json:"baseContext,omitempty"`
}

const overriddenSuffix = "(overridden)"

// OverriddenContext names a context of which flags have replaced parts. The user's
// kubeconfig has none of that name, so recovery cannot take the one for the other.
func OverriddenContext(name string) string {
	if strings.HasSuffix(name, overriddenSuffix) {
		return name
	}
	return strings.TrimSpace(name + " " + overriddenSuffix)
}

// Overridden reports whether flags replaced parts of the target's context.
func (t Target) Overridden() bool { return strings.HasSuffix(t.Context, overriddenSuffix) }

// ContextName returns the name of the user's context that led to the cluster, or "" if none is known to have.
func (t Target) ContextName() string {
	if t.Overridden() {
		return t.BaseContext
	}
	return t.Context
}

// InPod reports whether the cluster was reached from inside, as no kubeconfig had a context.
func (t Target) InPod() bool { return t.Context == "" && t.Kubeconfig != "" }

// Label returns the best name for the cluster that the target alone gives: the one that was set, the context's, or the server's address.
func (t Target) Label() string {
	_, host, _ := strings.Cut(t.Server, "://")
	return CleanName(cmp.Or(t.Name, t.ContextName(), host, t.Server))
}

// SameCluster reports whether both targets lead to one cluster. A CA can be
// rotated, so it decides only where a UID is missing.
func (t Target) SameCluster(other Target) bool {
	if t.UID == "" || other.UID == "" {
		return t.Endpoint == other.Endpoint
	}
	return t.UID == other.UID && t.sameAddress(other)
}

// MayBeSameCluster is like SameCluster, but also holds where the UID that one
// target lacks would decide.
func (t Target) MayBeSameCluster(other Target) bool {
	oneUID := (t.UID == "") != (other.UID == "")
	return t.SameCluster(other) || oneUID && t.sameAddress(other)
}

func (t Target) sameAddress(other Target) bool {
	return t.Endpoint == other.Endpoint || t.Server != "" && t.Server == other.Server
}

// Resembles is like SameCluster, but lets machines reach one cluster at different
// addresses. That is enough for a report, and too little to act on.
func (t Target) Resembles(other Target) bool {
	return t.SameCluster(other) || t.UID != "" && t.UID == other.UID
}

// ClusterID returns the id that the UID gives the cluster at any address, or "" without a UID.
func (t Target) ClusterID() string {
	if t.UID == "" {
		return ""
	}
	return Hash([]byte(t.UID))[:12]
}
