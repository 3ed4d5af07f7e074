package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// history is Helm's records of one release, as they were read at one time or written since.
type history struct {
	// revisions holds the readable records, oldest first.
	revisions []*release.Release
	// records holds each revision's Secret, readable or not.
	records map[int]*corev1.Secret
	extras  map[int]extras
	secrets typedcorev1.SecretInterface
	// outputs caches [history.output].
	outputs map[*release.Release]output
}

// history reads a release's records. Unlike Helm, it takes no error for an
// empty history, and does not pass over a record that it cannot decode.
func (c *Client) history(ctx context.Context, name events.Release) (*history, error) {
	var list *corev1.SecretList
	err := cluster.Retry(ctx, func() (err error) {
		list, err = c.secrets(name).List(ctx, metav1.ListOptions{LabelSelector: RecordSelector + ",name=" + name.Name})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the history of release %s: %w", name, err)
	}
	h := &history{records: map[int]*corev1.Secret{}, extras: map[int]extras{}, secrets: c.secrets(name)}
	for _, record := range list.Items {
		version := versionOf(record.Labels)
		h.records[version] = &record
		if p, err := decodePayload[payload](&record); err == nil && p.Release != nil && p.Info != nil && p.Version == version {
			p.Labels = maps.Clone(record.Labels)
			h.revisions, h.extras[version] = append(h.revisions, p.Release), p.extras
		}
	}
	releaseutil.SortByRevision(h.revisions)
	return h, nil
}

// clone returns a copy that later changes of status leave alone.
func (h *history) clone() *history {
	copied := *h
	copied.revisions, copied.outputs = nil, nil
	for _, rel := range h.revisions {
		rel = new(*rel)
		rel.Info = new(*rel.Info)
		copied.revisions = append(copied.revisions, rel)
	}
	return &copied
}

func (c *Client) secrets(name events.Release) typedcorev1.SecretInterface {
	return c.Clients.Core.CoreV1().Secrets(name.Namespace)
}

func versionOf(labels map[string]string) int {
	version, _ := strconv.Atoi(labels["version"])
	return version
}

// newest returns the newest revision that matches, or nil.
func (h *history) newest(match func(*release.Release) bool) *release.Release {
	for _, r := range slices.Backward(h.revisions) {
		if match(r) {
			return r
		}
	}
	return nil
}

func (h *history) latest() *release.Release {
	return h.newest(func(*release.Release) bool { return true })
}

func (h *history) deployed() *release.Release {
	return h.newest(func(r *release.Release) bool { return r.Info.Status == release.StatusDeployed })
}

func (h *history) numbered(version int) *release.Release {
	return h.newest(func(r *release.Release) bool { return r.Version == version })
}

func (h *history) revision(r *release.Release) events.Revision {
	if r == nil {
		return events.Revision{}
	}
	return events.Revision{Number: r.Version, UID: string(h.records[r.Version].UID)}
}

// method returns how a revision was applied.
func (h *history) method(version int) applyMethod {
	return cmp.Or(h.extras[version].Method, clientSide)
}

// nextMethod returns how a new revision is applied. Unless the user says, a new
// release is applied on the server, and any other as its newest revision was.
func (h *history) nextMethod(asked spec.ServerSide) applyMethod {
	switch latest := h.latest(); {
	case asked == spec.ServerSideFalse:
		return clientSide
	case asked == spec.ServerSideTrue, latest == nil, latest.Info.Status == release.StatusUninstalled:
		return serverSide
	default:
		return h.method(latest.Version)
	}
}

// unreadable returns the numbers of the records that cannot be decoded.
func (h *history) unreadable() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.records)), func(version int) bool { return h.numbered(version) != nil })
}

// corruption names a record that cannot be decoded, if there is one.
func (h *history) corruption() error {
	for _, version := range h.unreadable() {
		return fmt.Errorf("the record %s/%s is corrupt", h.records[version].Namespace, h.records[version].Name)
	}
	return nil
}

// readable returns an error if the newest record cannot be decoded.
func (h *history) readable() error {
	for version, record := range h.records {
		if latest := h.latest(); latest == nil || version > latest.Version {
			return fmt.Errorf("the record %s/%s is corrupt; delete that Secret and try again", record.Namespace, record.Name)
		}
	}
	return nil
}

// deleteRecords deletes records, oldest first, so that the newest tells what is going on until the end.
func (c *Client) deleteRecords(ctx context.Context, name events.Release, h *history, versions []int) error {
	for _, version := range slices.Sorted(slices.Values(versions)) {
		record := h.records[version]
		err := c.secrets(name).Delete(ctx, record.Name, *metav1.NewPreconditionDeleteOptions(string(record.UID)))
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the record %s/%s: %w", record.Namespace, record.Name, err)
		}
	}
	return nil
}
