package history

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	helmtime "helm.sh/helm/v3/pkg/time"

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

// labelInherits marks a record that has [InheritedValues]. Unlike those, it survives a write of Helm's.
const labelInherits = labelPrefix + "inherits"

// Author is a try of a step that writes records.
type Author struct {
	Package         events.Key
	Operation, Step string
}

// sign labels a revision as an author's, in place of the labels of decklog's that it has inherited.
func (r *Revision) sign(by Author) {
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	for _, label := range []string{labelReplaces, labelRepeats, labelUninstall, labelUnstarted, labelFenced} {
		delete(labels, label)
	}
	labels[labelRevision] = strconv.Itoa(r.Version)
	labels[labelPackage] = packageLabel(by.Package)
	labels[labelOperation] = by.Operation
	labels[labelStep] = labelValue(by.Step)
	r.Labels = labels
}

// Label labels a new revision: who writes it, which earlier one it repeats, and which it replaces.
func (r *Revision) Label(h *History, by Author) {
	r.sign(by)
	r.Labels[labelAdoptions] = "recorded"
	if content := h.repeatedContent(r); content != "" {
		r.Labels[labelRepeats] = content
	}
	// The replaced revision is marked superseded as the last step but one in making this one.
	replaced := h.Deployed()
	if replaced == nil && r.Is(release.StatusPendingUpgrade) && h.Latest().Is(release.StatusFailed) {
		replaced = h.Latest()
	}
	if replaced != nil && !r.Is(release.StatusPendingInstall) {
		r.Labels[labelReplaces] = strconv.Itoa(replaced.Version)
	}
}

// Replaced returns the revision that another was made to supersede, or nil.
func (h *History) Replaced(by *Revision) *Revision {
	number, _ := strconv.Atoi(by.Labels[labelReplaces])
	return h.Numbered(number)
}

// BeginUninstall labels the revision as one that an author is uninstalling, past its pre-delete hooks.
func (r *Revision) BeginUninstall(by Author) {
	r.sign(by)
	r.Labels[labelUninstall] = "begun"
	r.Info.Deleted = helmtime.Now()
}

// UninstallBegun reports whether [Revision.BeginUninstall] has been stored.
func (r *Revision) UninstallBegun() bool { return r.Author() != "" && r.Labels[labelUninstall] != "" }

// Author returns the operation that wrote the revision, or "" if another tool did.
func (r *Revision) Author() string { return author(r.Labels, r.Version) }

// IsBy reports whether a step of an operation wrote the revision.
func (r *Revision) IsBy(by Author) bool {
	return r.Author() == by.Operation && r.Labels[labelStep] == labelValue(by.Step)
}

// IsOf reports whether decklog wrote the revision for a package.
func (r *Revision) IsOf(key events.Key) bool {
	return r.Author() != "" && r.Labels[labelPackage] == packageLabel(key)
}

// IsByOthers reports whether another tool has made the revision, and succeeded.
func (r *Revision) IsByOthers() bool { return r.Author() == "" && r.Succeeded() }

// IsUnfinished reports whether the revision is being made, or was when its writer stopped.
func (r *Revision) IsUnfinished() bool { return r.Info.Status.IsPending() || isUnstarted(r.Labels) }

// Repeats returns the UID of the first record with the same content, or "" if that is this one or another tool wrote it.
func (r *Revision) Repeats() string {
	if r.Author() == "" {
		return ""
	}
	return r.Labels[labelRepeats]
}

// UserLabels returns the labels of the revision's record that are neither Helm's nor decklog's.
func (r *Revision) UserLabels() map[string]string {
	labels := maps.Clone(r.Labels)
	maps.DeleteFunc(labels, func(name, _ string) bool {
		return strings.HasPrefix(name, labelPrefix) || slices.Contains(driver.GetSystemLabels(), name)
	})
	return labels
}

func packageLabel(key events.Key) string { return labelValue(key.StateNamespace + "/" + key.Slug()) }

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

func versionOf(labels map[string]string) int {
	version, _ := strconv.Atoi(labels["version"])
	return version
}
