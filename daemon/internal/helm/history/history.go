package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// History is Helm's records of one release, as they were read at one time or written since.
type History struct {
	Name events.Release
	// Revisions holds the readable records, oldest first. After [Store.ReadSince] it may lack old ones, which [History.Whole] reads.
	Revisions []*Revision
	// Corrupt holds the metadata of the records that cannot be decoded.
	Corrupt []metav1.ObjectMeta

	// outlined holds the revisions that have not been read, oldest first, and store is where they can be.
	outlined []outlined
	store    *Store
}

// Clone returns a copy that later writes leave alone.
func (h *History) Clone() *History {
	clone := &History{Name: h.Name, Corrupt: h.Corrupt, outlined: h.outlined, store: h.store}
	for _, r := range h.Revisions {
		clone.Revisions = append(clone.Revisions, r.Clone())
	}
	return clone
}

// Exists reports whether the release has any record, readable or not.
func (h *History) Exists() bool { return len(h.Revisions)+len(h.Corrupt) > 0 }

// Len counts the revisions, read or not.
func (h *History) Len() int { return len(h.Revisions) + len(h.outlined) }

// Newest returns the newest revision that matches, or nil.
func (h *History) Newest(match func(*Revision) bool) *Revision {
	for _, r := range slices.Backward(h.Revisions) {
		if match(r) {
			return r
		}
	}
	return nil
}

// Latest returns the newest revision, or nil.
func (h *History) Latest() *Revision { return h.Newest(func(*Revision) bool { return true }) }

// Deployed returns the newest revision that has that status, or nil.
func (h *History) Deployed() *Revision {
	return h.Newest(func(r *Revision) bool { return r.Is(release.StatusDeployed) })
}

// Current returns the revision that an upgrade starts from: the deployed one, whatever has failed since, or else the newest.
func (h *History) Current() *Revision { return cmp.Or(h.Deployed(), h.Latest()) }

// Numbered returns the revision with a number, or nil.
func (h *History) Numbered(version int) *Revision {
	return h.Newest(func(r *Revision) bool { return r.Version == version })
}

// Holds reports whether Helm still has a revision.
func (h *History) Holds(id events.Revision) bool {
	return id.Exists() && h.Numbered(id.Number).ID() == id
}

// SinceDeployed returns the revisions whose objects may be in the cluster: the deployed one and those after it, or else all.
func (h *History) SinceDeployed() []*Revision {
	return h.Revisions[max(0, slices.Index(h.Revisions, h.Deployed())):]
}

// Fingerprint returns a text that changes whenever a record of the release is written or deleted.
func (h *History) Fingerprint() string {
	var text strings.Builder
	for _, record := range h.Records() {
		fmt.Fprintln(&text, record.UID, record.ResourceVersion)
	}
	return text.String()
}

// Records returns the metadata of all records, readable or not, oldest first.
func (h *History) Records() []metav1.ObjectMeta {
	records := slices.Clone(h.Corrupt)
	for _, r := range h.Revisions {
		records = append(records, *r.record)
	}
	for _, o := range h.outlined {
		records = append(records, o.record)
	}
	slices.SortStableFunc(records, byVersion)
	return records
}

// CheckLatest returns an error if the newest record cannot be decoded.
func (h *History) CheckLatest() error {
	for _, record := range h.Corrupt {
		if latest := h.Latest(); latest == nil || versionOf(record.Labels) > latest.Version {
			return fmt.Errorf("the record %s/%s is corrupt; delete that Secret and try again", record.Namespace, record.Name)
		}
	}
	return nil
}

// NextMethod returns how a new revision is applied. Unless the user says, a new
// release is applied on the server, and any other as its newest revision was.
func (h *History) NextMethod(asked spec.ServerSide) Method {
	switch latest := h.Latest(); {
	case asked == spec.ServerSideFalse:
		return ClientSide
	case asked == spec.ServerSideTrue, latest == nil, latest.Is(release.StatusUninstalled):
		return ServerSide
	default:
		return cmp.Or(latest.Method, ClientSide)
	}
}

// AdoptedBeyond returns what the deployed revision and those after it have adopted, less some objects that are on
// record. There are any only if their writer died before the package secret had them, or if that secret was lost.
func (h *History) AdoptedBeyond(recorded []events.Object) (adopted []events.Object) {
	known := object.SetOf(recorded)
	for _, r := range h.SinceDeployed() {
		for _, o := range r.Adopted {
			if !known[o] {
				known[o] = true
				adopted = append(adopted, o)
			}
		}
	}
	return adopted
}

// Predates reports whether the server's clock shows that an object was there before the first revision that lists it.
// That finds what was adopted by Helm, or by a decklog that kept no record of it in the cluster.
func (h *History) Predates(created time.Time, firstListed int) bool {
	if firstListed == 0 || firstListed > 1 && firstListed == h.Revisions[0].Version {
		return false // a revision that has been trimmed may have made it
	}
	unrecorded := h.Newest(func(r *Revision) bool {
		return r.Version <= firstListed && (r.Author() == "" || r.Labels[labelAdoptions] == "")
	})
	return unrecorded != nil && created.Before(unrecorded.Created())
}
