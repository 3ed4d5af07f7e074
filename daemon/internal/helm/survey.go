package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
)

// Head is a release's newest revision, as its labels describe it.
type Head struct {
	Revision events.Revision
	Status   string
	// Author is the operation that wrote it, and empty if another tool did.
	Author string
	// Stuck is set if an operation that is over left it unfinished.
	Stuck bool
	// Revisions counts the release's records. Only a survey sets it.
	Revisions int
}

func (c *Client) head(labels map[string]string, revision events.Revision, status release.Status) Head {
	return Head{Revision: revision, Status: status.String(), Author: author(labels, revision.Number), Stuck: c.stuck(labels, revision.Number, status)}
}

// Available returns an error if someone else may be at work on the release.
func (h Head) Available(name events.Release) error {
	if h.Stuck || !events.Unfinished(h.Status) {
		return nil
	}
	return fmt.Errorf("another operation is in progress: revision %d of release %s is %s, and decklog cannot tell that its writer is gone; "+
		"if it is, run `decklog recover --release %[2]s`", h.Revision.Number, name, h.Status)
}

// available returns an error if a new revision cannot follow the newest one.
func (c *Client) available(name events.Release, h *history) error {
	latest := h.latest()
	if err := h.readable(); err != nil || latest == nil {
		return err
	}
	return c.head(latest.Labels, h.revision(latest), latest.Info.Status).Available(name)
}

// Survey returns the heads of those releases that exist, at the cost of one
// request a namespace.
func (c *Client) Survey(ctx context.Context, releases []events.Release) (map[events.Release]Head, error) {
	wanted := map[string]map[string]bool{}
	for _, r := range releases {
		if wanted[r.Namespace] == nil {
			wanted[r.Namespace] = map[string]bool{}
		}
		wanted[r.Namespace][r.Name] = true
	}
	heads, counts := map[events.Release]Head{}, map[events.Release]int{}
	for namespace, names := range wanted {
		var list *metav1.PartialObjectMetadataList
		err := cluster.Retry(ctx, func() (err error) {
			list, err = c.Clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace).
				List(ctx, metav1.ListOptions{LabelSelector: selectRecords(names)})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list the releases in namespace %s: %w", namespace, err)
		}
		for _, record := range list.Items {
			name, version := events.Release{Namespace: namespace, Name: record.Labels["name"]}, versionOf(record.Labels)
			counts[name]++
			if names[name.Name] && version > heads[name].Revision.Number {
				revision := events.Revision{Number: version, UID: string(record.UID)}
				heads[name] = c.head(record.Labels, revision, release.Status(record.Labels["status"]))
			}
		}
	}
	for name, head := range heads {
		head.Revisions = counts[name]
		heads[name] = head
	}
	return heads, nil
}

// selectRecords returns a selector that covers the records of some releases, and no others unless they are many.
func selectRecords(names map[string]bool) string {
	const most = 20
	named, err := labels.NewRequirement("name", selection.In, slices.Collect(maps.Keys(names)))
	if err != nil || len(names) > most {
		return RecordSelector
	}
	return RecordSelector + "," + named.String()
}

// Snapshot is a release as it was found just before a try.
type Snapshot struct {
	Found events.Found
	// Writer is the operation that wrote the newest revision.
	Writer string
	// DeployedContent is the content of the deployed revision, as [events.Chart.Content] names it.
	DeployedContent string
	// seen spares the try a second reading, and is nil if the snapshot is only on record.
	seen *history
}

// Read takes a snapshot of a release.
func (c *Client) Read(ctx context.Context, name events.Release) (Snapshot, error) {
	h, err := c.history(ctx, name)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Found: events.Found{Latest: h.revision(h.latest()), Deployed: h.revision(h.deployed())}, seen: h}
	if latest := h.latest(); latest != nil {
		s.Writer = author(latest.Labels, latest.Version)
	}
	if deployed := h.deployed(); deployed != nil {
		s.DeployedContent = cmp.Or(repeatedRecord(deployed.Labels, deployed.Version), s.Found.Deployed.UID)
	}
	return s, nil
}

// historyFor returns the history that a try starts from.
func (c *Client) historyFor(ctx context.Context, t Try) (*history, error) {
	if t.seen != nil {
		return t.seen, nil
	}
	return c.history(ctx, t.Step.Release)
}

// DeployedByOthers returns a release's deployed revision and its time, or nil unless another tool wrote that.
func (c *Client) DeployedByOthers(ctx context.Context, name events.Release) (*events.Content, time.Time, error) {
	h, err := c.history(ctx, name)
	if err != nil {
		return nil, time.Time{}, err
	}
	deployed := h.deployed()
	if deployed == nil || author(deployed.Labels, deployed.Version) != "" {
		return nil, time.Time{}, nil
	}
	return c.summarize(h, deployed, nil), deployed.Info.LastDeployed.UTC().Time, nil
}

// Holds reports whether Helm still has a revision.
func (c *Client) Holds(ctx context.Context, name events.Release, revision events.Revision) (bool, error) {
	h, err := c.history(ctx, name)
	return err == nil && h.holds(revision), err
}

func (h *history) holds(revision events.Revision) bool {
	return revision.Exists() && h.revision(h.numbered(revision.Number)) == revision
}
