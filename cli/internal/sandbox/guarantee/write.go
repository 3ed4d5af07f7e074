package guarantee

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/resource"
	"github.com/decklog/decklog/projector/secret"
)

const ownerAnnotation = "meta.helm.sh/release-name"

var (
	recordName = regexp.MustCompile(`^sh\.helm\.release\.v1\.(.+)\.v\d+$`)
	// ownerField finds the annotation in an object and in a patch alike.
	ownerField = regexp.MustCompile(`"` + ownerAnnotation + `":"([^"]+)"`)
)

func isSecret(s sandbox.Subject) bool {
	return s.Resource.Group == "" && s.Resource.Resource == "secrets"
}

// recordOf returns the release that a subject is one of Helm's records of.
func recordOf(s sandbox.Subject) (events.Release, bool) {
	if name := recordName.FindStringSubmatch(s.Name); isSecret(s) && name != nil {
		return events.Release{Namespace: s.Namespace, Name: name[1]}, true
	}
	return events.Release{}, false
}

func isPackageSecret(s sandbox.Subject) bool {
	return isSecret(s) && strings.HasPrefix(s.Name, "zarf-package-")
}

// isBookkeeping reports whether a subject is decklog's own, and no part of a release.
// Namespaces count too, as they are made for the Lease and are never deleted, and so do Zarf's pull secrets
// and those in which a daemon announces the team's stream.
func isBookkeeping(s sandbox.Subject) bool {
	packages := resource.Packages().GroupResource()
	pullSecret := isSecret(s) && slices.Contains([]string{"private-registry", "private-git-server", "zarf-registry-client-tls"}, s.Name)
	streamSecret := isSecret(s) && (s.Name == team.PublisherSecret || s.Name == team.ReaderSecret)
	return isPackageSecret(s) || pullSecret || streamSecret || s.Resource.Resource == "namespaces" || s.Resource.GroupResource() == packages || s.Name == packages.String()
}

// isObject reports whether an object on record is a subject. A cluster-scoped object that was recorded before
// its kind was served may have a namespace, which is ignored.
func isObject(o events.Object, s sandbox.Subject) bool {
	guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: o.Group, Kind: o.Kind})
	return guess.GroupResource() == s.Resource.GroupResource() && o.Name == s.Name && (s.Namespace == "" || o.Namespace == s.Namespace)
}

func containsObject(objects []events.Object, s sandbox.Subject) bool {
	return slices.ContainsFunc(objects, func(o events.Object) bool { return isObject(o, s) })
}

// sentSecret returns the whole Secret that a write carried, or nil.
func sentSecret(w sandbox.Write) *corev1.Secret {
	sent := &corev1.Secret{}
	if !isSecret(w.Subject) || w.Verb != "create" && w.Verb != "update" || json.Unmarshal(w.Body, sent) != nil {
		return nil
	}
	sent.Namespace = w.Namespace
	return sent
}

// sentRecord returns what a write made a package secret say, or nil.
func sentRecord(w sandbox.Write) *secret.Stored {
	if sent := sentSecret(w); sent != nil && isPackageSecret(w.Subject) {
		if stored, err := secret.Decode(sent); err == nil {
			return stored
		}
	}
	return nil
}

// latest returns the last of some writes that is to a subject and matches.
func latest(writes []sandbox.Write, s sandbox.Subject, match func(sandbox.Write) bool) (sandbox.Write, bool) {
	for _, w := range slices.Backward(writes) {
		if sameObject(w.Subject, s) && match(w) {
			return w, true
		}
	}
	return sandbox.Write{}, false
}

// sameObject disregards the API version by which each was reached.
func sameObject(a, b sandbox.Subject) bool {
	a.Resource.Version = b.Resource.Version
	return a == b
}

func creates(w sandbox.Write) bool { return w.Verb == "create" }
func anyWrite(sandbox.Write) bool  { return true }

func byDecklog(w sandbox.Write) bool { return strings.HasPrefix(w.Agent, cluster.UserAgent("")) }
