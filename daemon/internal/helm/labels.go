package helm

import (
	"maps"
	"strconv"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/events"
)

// The labels on each of Helm's records that decklog writes. Helm copies labels
// to later revisions, so they count only if labelRevision is the record's number.
const (
	labelPrefix    = "decklog.dev/"
	labelRevision  = labelPrefix + "revision"
	labelPackage   = labelPrefix + "package"
	labelOperation = labelPrefix + "operation"
	labelStep      = labelPrefix + "step"
	// labelReplaces is the revision that Helm marks superseded once this one
	// has succeeded in all but name.
	labelReplaces = labelPrefix + "replaces"
	// labelRepeats is the UID of the first record with the same content, if this one is not the first.
	labelRepeats = labelPrefix + "repeats"
	// labelAdoptions says that whatever the revision adopted is on record in the cluster.
	labelAdoptions = labelPrefix + "adoptions"
	// labelUninstall says that decklog began the uninstall, and is past its pre-delete hooks.
	labelUninstall = labelPrefix + "uninstall"
	// labelUnstarted marks a record between its creation and its first update, before anything is done for it.
	labelUnstarted = labelPrefix + "unstarted"
	// labelFenced is changed only to give a record a new resource version.
	labelFenced = labelPrefix + "fenced"
)

// authorLabels returns labels that say that a try wrote a revision.
func (c *Client) authorLabels(inherited map[string]string, t Try, revision int) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, inherited)
	for _, label := range []string{labelReplaces, labelRepeats, labelUninstall, labelUnstarted, labelFenced} {
		delete(labels, label)
	}
	labels[labelRevision], labels[labelPackage] = strconv.Itoa(revision), c.packageLabel()
	labels[labelOperation], labels[labelStep] = t.Operation, labelValue(t.Step.ID)
	return labels
}

func (c *Client) packageLabel() string { return labelValue(c.Key.StateNamespace + "/" + c.Key.Slug()) }

// labelValue fits any text into a label.
func labelValue(text string) string { return events.Hash([]byte(text))[:16] }

// author returns the operation that wrote a revision, or "" if another tool did.
func author(labels map[string]string, revision int) string {
	if labels[labelRevision] != strconv.Itoa(revision) {
		return ""
	}
	return labels[labelOperation]
}

// isUnstarted reports whether a record is as decklog creates one. Its status is failed, and may yet turn pending.
func isUnstarted(labels map[string]string) bool {
	return labels[labelUnstarted] != "" && labels["status"] == release.StatusFailed.String() && author(labels, versionOf(labels)) != ""
}

// repeatedRecord returns a revision's [labelRepeats], unless another tool has only copied that.
func repeatedRecord(labels map[string]string, revision int) string {
	if author(labels, revision) == "" {
		return ""
	}
	return labels[labelRepeats]
}

// stuck reports whether a revision was left unfinished by an operation that
// cannot be running: one of this package, whose Lease is held, or a closed one.
func (c *Client) stuck(labels map[string]string, revision int, status release.Status) bool {
	operation := author(labels, revision)
	unfinished := status.IsPending() || isUnstarted(labels) || status == release.StatusUninstalling && labels[labelUninstall] != ""
	return unfinished && operation != "" && (labels[labelPackage] == c.packageLabel() || c.Closed(operation))
}
