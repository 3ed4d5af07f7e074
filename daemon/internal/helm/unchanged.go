package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

var (
	errUnchanged = errors.New("the release is unchanged")
	errChanged   = errors.New("the release would change")
)

// whyChanged says why the new revision would not only repeat the newest one, or returns "". It is
// the upgrade's own render, so capabilities and lookups are as the cluster has them. In doubt, it has changed.
func (r *revision) whyChanged() string {
	switch last := r.history.latest(); {
	case r.next.Info.Status != release.StatusPendingUpgrade:
		return "it is not installed"
	case last.Info.Status != release.StatusDeployed:
		return fmt.Sprintf("its revision %d is %s", last.Version, last.Info.Status)
	case r.changed || !sameContent(last, r.next):
		return "its chart, its values or what they render have changed"
	case r.Policy.Force:
		return "--force asks for a new revision"
	case author(last.Labels, last.Version) == "" || last.Labels[labelPackage] != r.packageLabel():
		return fmt.Sprintf("another tool or package made its revision %d", last.Version)
	case !r.sameRecord(last):
		return "the labels, the description or the apply method of Helm's record have changed"
	}
	return r.whyClusterDiffers()
}

func (r *revision) whyClusterDiffers() string {
	const differ = "its objects are not as deployed"
	if errors.Join(each(r.targets, r.checkLive)...) != nil {
		return differ
	}
	if !r.Watches.Holds(r.ctx, subjectsOf(r.targets), r.readiness()) {
		return "it is not ready"
	}
	for name := range r.namespaces {
		if r.checkNamespace(name) != nil {
			return differ
		}
	}
	if lost, err := r.findLostHooks(); err != nil || len(lost) > 0 {
		return "the objects of its hooks are not as deployed"
	}
	l, err := r.findLeftovers()
	r.leftovers = l
	if err != nil || !l.settled() {
		return differ
	}
	return ""
}

// unchangedOutcome is the outcome of a try that found its chart unchanged.
func (r *revision) unchangedOutcome() events.StepFinished {
	last := r.history.latest()
	f := r.skipped(fmt.Sprintf("unchanged at revision %d", last.Version))
	f.Reason = events.ReasonUnchanged
	f.Connect, f.Gone, f.Kept = r.connectStrings(last.Manifest), r.leftovers.gone, r.kept
	return f
}

// sameContent reports whether two revisions are of one chart, with the same values and the same output.
func sameContent(a, b *release.Release) bool {
	return sameChartVersion(a, b) && sameValues(a.Config, b.Config) && a.Manifest == b.Manifest &&
		slices.EqualFunc(a.Hooks, b.Hooks, func(a, b *release.Hook) bool { return a.Manifest == b.Manifest })
}

func sameChartVersion(a, b *release.Release) bool {
	if a.Chart == nil || a.Chart.Metadata == nil || b.Chart == nil || b.Chart.Metadata == nil {
		return false
	}
	was, is := a.Chart.Metadata, b.Chart.Metadata
	return was.Name == is.Name && was.Version == is.Version && was.AppVersion == is.AppVersion
}

// sameRecord reports whether the user asks nothing of Helm's record that the last one lacks.
func (r *revision) sameRecord(last *release.Release) bool {
	described := r.Style.Plain == nil || r.Style.Plain.Description == "" || r.description == last.Info.Description
	return described && r.method == r.history.method(last.Version) && maps.Equal(usersLabels(last), usersLabels(r.next))
}

func usersLabels(rel *release.Release) map[string]string {
	labels := maps.Clone(rel.Labels)
	maps.DeleteFunc(labels, func(name, _ string) bool {
		return strings.HasPrefix(name, labelPrefix) || slices.Contains(driver.GetSystemLabels(), name)
	})
	return labels
}

// sameValues compares them as JSON, which is what stored ones have been through.
func sameValues(a, b spec.Values) bool {
	left, _ := json.Marshal(a)
	right, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || bytes.Equal(left, right)
}

// checkNamespace returns an error if the revision would create or adopt a namespace.
func (r *revision) checkNamespace(name string) error {
	adopts := r.adoptsNamespaces() && !slices.Contains(initialNamespaces, name)
	if name == r.next.Namespace && !adopts {
		return nil // the release's records are in it
	}
	live, err := r.Clients.Core.CoreV1().Namespaces().Get(r.ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return nil
	case err == nil && adopts && live.Labels[managedByLabel] != "zarf":
		return errChanged
	}
	return err
}

// checkLive returns an error unless an object is as an upgrade would leave it.
func (r *revision) checkLive(t *target) error {
	if t.Seen == nil {
		return errChanged
	}
	after, err := objectWriter{work: r.work, method: r.method}.predict(t)
	if err == nil && len(compare.Objects(t.Seen, after)) > 0 {
		return errChanged
	}
	return err
}
