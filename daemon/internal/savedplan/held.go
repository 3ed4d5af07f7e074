package savedplan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
)

// Held is a saved plan that is known to be for a session's package and cluster.
type Held struct {
	// Record is what the history says of the plan.
	Record events.SavedPlan

	key  home.DigestKey
	pins pins.Pins
}

// Open refuses a plan that was saved for another package or cluster.
func Open(s *session.Session, saved *File) (*Held, error) {
	file, err := saved.decode()
	if err != nil {
		return nil, err
	}
	planned := events.Key{Cluster: s.Key.Cluster, StateNamespace: file.StateNamespace, Package: file.Diff.Name, Override: file.Diff.Override}
	if planned != s.Key {
		return nil, badinput.Errorf("the plan %s is for the package %s/%s, and this is %s/%s", saved.Name, planned.StateNamespace, planned.Slug(), s.Key.StateNamespace, s.Key.Slug())
	}
	keys, err := digestKeys(s)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(keys, func(key home.DigestKey) bool { return pins.KeyID(key) == file.Pins.Key })
	if i < 0 {
		return nil, badinput.Errorf("the plan %s was saved for another cluster (at %s) or under another key; if it is this cluster's, give both commands the same %s",
			saved.Name, cmp.Or(file.Server, "no address"), home.DigestKeyVariable)
	}
	if !slices.ContainsFunc(clusterPins(s.Site.Target, keys[i]), func(pin string) bool { return slices.Contains(file.Cluster, pin) }) {
		return nil, badinput.Errorf("the plan %s was saved for another cluster (at %s)", saved.Name, file.Server)
	}
	record := events.SavedPlan{Name: saved.Name, Digest: "sha256:" + events.Hash(saved.Content)}
	return &Held{Record: record, key: keys[i], pins: file.Pins}, nil
}

// Check refuses a deploy unless all is as it was when the plan was saved.
func (h *Held) Check(now Deploy) error {
	if moved := h.pins.Moved(h.key, now.Source, now.flags(), now.Bases); len(moved) > 0 {
		return badinput.Errorf("nothing was deployed, as these have changed since the plan %s was saved:\n  - %s\nReview and save a new plan with `decklog diff --save`, or for one chart with `decklog install --diff --save`",
			h.Record.Name, strings.Join(moved, "\n  - "))
	}
	return nil
}

// CheckRender refuses what a chart renders at its turn, unless that is what the plan showed.
func (h *Held) CheckRender(release events.Release, objects []*unstructured.Unstructured) error {
	return h.pins.CheckRender(h.key, release, objects)
}
