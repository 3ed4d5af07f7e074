package history

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/events"
)

// Selector selects the Secrets that are Helm's records.
const Selector = "owner=helm"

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

func recordName(name string, version int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, version)
}

// newSecret returns a revision's record, with the present time in one of its labels.
func newSecret(r *Revision, timeLabel string) (*corev1.Secret, error) {
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	labels["owner"] = "helm"
	labels["name"] = r.Name
	labels["version"] = strconv.Itoa(r.Version)
	labels["status"] = r.Info.Status.String()
	labels[timeLabel] = strconv.FormatInt(time.Now().Unix(), 10)
	data, err := r.encode()
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: recordName(r.Name, r.Version), Labels: labels},
		Type:       "helm.sh/release.v1", Data: map[string][]byte{payloadKey: data},
	}, err
}

// decodeSecret returns a record's revision, or nil if it cannot be read.
func decodeSecret(secret *corev1.Secret, parser *manifest.Parser) *Revision {
	r, err := decodePayload[Revision](secret)
	if err != nil || r.Release == nil || r.Info == nil || r.Version != versionOf(secret.Labels) {
		return nil
	}
	r.Labels = maps.Clone(secret.Labels)
	return NewRevision(r.Release, r.Extras, new(secret.ObjectMeta), parser)
}
