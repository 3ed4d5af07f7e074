package history

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	k8slabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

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
	// Revisions counts the release's records, and Authors has the Author of each. Only a survey sets them.
	Revisions int
	Authors   []string
}

func (s *Store) head(labels map[string]string, id events.Revision, status release.Status) Head {
	operation := author(labels, id.Number)
	uninstalling := status == release.StatusUninstalling && labels[labelUninstall] != ""
	unfinished := operation != "" && (status.IsPending() || isUnstarted(labels) || uninstalling)
	// An operation of this package cannot be running, as the store's user holds its Lease.
	stuck := unfinished && (labels[labelPackage] == packageLabel(s.key) || s.closed(operation))
	return Head{Revision: id, Status: status.String(), Author: operation, Stuck: stuck}
}

// IsStuck reports whether a revision was left unfinished by an operation that cannot be running.
func (s *Store) IsStuck(r *Revision) bool { return s.head(r.Labels, r.ID(), r.Info.Status).Stuck }

// Available returns an error if someone else may be at work on the release.
func (h Head) Available(name events.Release) error {
	if h.Stuck || !events.Unfinished(h.Status) {
		return nil
	}
	return fmt.Errorf("another operation is in progress: revision %d of release %s is %s, and decklog cannot tell that its writer is gone; "+
		"if it is, run `decklog recover --release %[2]s`", h.Revision.Number, name, h.Status)
}

// Available returns an error if a new revision cannot follow the newest of a history.
func (s *Store) Available(h *History) error {
	latest := h.Latest()
	if err := h.CheckLatest(); err != nil || latest == nil {
		return err
	}
	return s.head(latest.Labels, latest.ID(), latest.Info.Status).Available(h.Name)
}

// MayHaveDrifted reports whether a release's head, which is zero if there is none, leaves room for a drift of the release.
func (h Head) MayHaveDrifted(chart events.Chart) bool {
	return h.Revision != chart.Revision || h.Status != release.StatusDeployed.String()
}

// Survey returns the heads of those releases that exist, at the cost of one
// request a namespace.
func (s *Store) Survey(ctx context.Context, releases []events.Release) (map[events.Release]Head, error) {
	wanted := map[string]map[string]bool{}
	for _, r := range releases {
		if wanted[r.Namespace] == nil {
			wanted[r.Namespace] = map[string]bool{}
		}
		wanted[r.Namespace][r.Name] = true
	}
	heads, authors := map[events.Release]Head{}, map[events.Release][]string{}
	for namespace, names := range wanted {
		records, err := s.listMetadata(ctx, namespace, selectRecords(names))
		if err != nil {
			return nil, fmt.Errorf("list the releases in namespace %s: %w", namespace, err)
		}
		for _, record := range records {
			name, version := events.Release{Namespace: namespace, Name: record.Labels["name"]}, versionOf(record.Labels)
			authors[name] = append(authors[name], author(record.Labels, version))
			if names[name.Name] && version > heads[name].Revision.Number {
				revision := events.Revision{Number: version, UID: string(record.UID)}
				heads[name] = s.head(record.Labels, revision, release.Status(record.Labels["status"]))
			}
		}
	}
	for name, head := range heads {
		head.Revisions, head.Authors = len(authors[name]), authors[name]
		heads[name] = head
	}
	return heads, nil
}

// selectRecords returns a selector that covers the records of some releases, and no others unless they are many.
func selectRecords(names map[string]bool) string {
	named, err := k8slabels.NewRequirement("name", selection.In, slices.Collect(maps.Keys(names)))
	if err != nil || len(names) > namedReleases {
		return Selector
	}
	return Selector + "," + named.String()
}
