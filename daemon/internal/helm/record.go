package helm

import (
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

// RecordSelector selects the Secrets that are Helm's records.
const RecordSelector = "owner=helm"

// Record is what the metadata of one of Helm's records says.
type Record struct {
	Release  events.Release
	Revision events.Revision
	Status   string
	// Since is when it was last written.
	Since time.Time
	// Author is the operation that gave it that status, and empty if another tool did.
	Author string
}

// ReadRecord reports false for a Secret that only looks like one of Helm's records, and for one whose revision has not started.
func ReadRecord(secret metav1.ObjectMeta) (Record, bool) {
	labels := secret.Labels
	r := Record{
		Release:  events.Release{Namespace: secret.Namespace, Name: labels["name"]},
		Revision: events.Revision{Number: versionOf(labels), UID: string(secret.UID)},
		Status:   labels["status"], Since: secret.CreationTimestamp.UTC(),
	}
	// A new record inherits the time at which its predecessor was modified.
	if seconds, _ := strconv.ParseInt(labels["modifiedAt"], 10, 64); seconds > r.Since.Unix() {
		r.Since = time.Unix(seconds, 0).UTC()
	}
	// Helm's own uninstall writes to the newest record, and keeps its labels.
	if status := release.Status(r.Status); labels[labelUninstall] != "" || status != release.StatusUninstalling && status != release.StatusUninstalled {
		r.Author = author(labels, r.Revision.Number)
	}
	return r, r.Status != "" && r.Revision.Exists() && secret.Name == recordName(r.Release.Name, r.Revision.Number) && !isUnstarted(labels)
}
