package events

import "strings"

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
