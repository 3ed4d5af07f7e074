package projector

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/decklog/decklog/events"
)

// Version names the fold. Raise it with any change to the fold or to the
// stored form of the state, and every ledger rebuilds its state.
const Version = "15"

// The stored state is documents of JSON under these prefixes.
const (
	packages   = "package/"
	since      = "since/"
	tips       = "tip/"
	summaries  = "summary/"
	unfinished = "unfinished/"
	releases   = "release/"
	clusters   = "cluster/"
	sightings  = "sighting/"
)

// restoredAs is the document that holds the id of a ledger that was restored.
const restoredAs = "ledger"

// ErrUnreadable is wrapped by the error for stored state that does not decode.
var ErrUnreadable = errors.New("the stored state is unreadable")

func path(k events.Key) string {
	return k.Cluster + "/" + k.Package + "/" + k.Override + "/" + k.StateNamespace
}

func packageName(k events.Key) string { return packages + path(k) }
func tipName(k events.Key) string     { return tips + path(k) }
func releaseName(k events.Key) string { return releases + path(k) }
func clusterName(id string) string    { return clusters + id }

// sinceName names one of the events since a package's snapshot, counted from 0.
func sinceName(k events.Key, i int) string { return fmt.Sprintf("%s%s/%08d", since, path(k), i) }

// Fold applies the events of many packages to stored state.
type Fold struct {
	get      func(key string) []byte
	memo     *Memo
	packages map[events.Key]*storedPackage
	releases map[events.Key]*Release
	clusters map[string]*Cluster
	// sightings has only the documents that have changed, by their names.
	sightings map[string]*sighted
	restored  string
}

// NewFold returns a fold on top of the documents that get returns.
func NewFold(get func(key string) []byte) *Fold { return new(Memo).NewFold(get) }

// Apply folds one sealed event.
func (f *Fold) Apply(e events.Event) error { return f.Stage(e)() }

// Stage decodes an event, which is most of the work, and returns the rest of
// [Fold.Apply]. It is safe for concurrent use, and what it returns is not.
func (f *Fold) Stage(e events.Event) (apply func() error) {
	if e.Type == events.TypeChangesRecorded { // it is large, and the state needs nothing of it
		return func() error { return f.apply(e, events.ChangesRecorded{}) }
	}
	payload, err := e.Payload()
	if _, unknown := payload.(events.Unknown); err != nil || unknown {
		return func() error { return err }
	}
	return func() error { return f.apply(e, payload) }
}

func (f *Fold) apply(e events.Event, payload events.Payload) error {
	switch e.Type {
	case events.TypeLedgerRestored:
		f.restored = e.Ledger
		return nil
	case events.TypeHeadSigned, events.TypeInterruptionRecorded:
		return nil
	}
	if err := f.applyToSubject(e, payload); err != nil {
		return err
	}
	if err := f.applyToSightings(e, payload); err != nil {
		return err
	}
	cluster, err := cached(f.clusters, e.Cluster, func() (*Cluster, error) { return decode[Cluster](f.get(clusterName(e.Cluster))) })
	if err == nil {
		cluster.apply(e, payload)
	}
	return err
}

// applyToSubject folds an event into the package or the release that it is about.
func (f *Fold) applyToSubject(e events.Event, payload events.Payload) error {
	switch payload.(type) {
	case events.ClusterNamed:
		return nil
	case events.RevisionObserved, events.RescueRequested, events.RescueFinished:
		r, err := cached(f.releases, e.Key, func() (*Release, error) { return decode[Release](f.get(releaseName(e.Key))) })
		if err == nil {
			r.apply(e, payload)
		}
		return err
	}
	p, err := cached(f.packages, e.Key, func() (*storedPackage, error) { return f.memo.loadStored(f.get, e.Key) })
	if err != nil {
		return err
	}
	return p.apply(e, payload)
}

// Changes returns the documents of all that Apply touched. Nil deletes one.
func (f *Fold) Changes() (map[string][]byte, error) {
	changes := map[string][]byte{}
	if f.restored != "" {
		changes[restoredAs] = []byte(f.restored)
	}
	var errs []error
	put := func(name string, value any) {
		doc, err := json.Marshal(value)
		changes[name] = doc
		if err != nil {
			errs = append(errs, err)
		}
	}
	for key, stored := range f.packages {
		if err := stored.store(key, changes, f.memo); err != nil {
			return nil, err
		}
		p := stored.state
		if p.Known() {
			put(summaries+path(key), p.Summary())
		}
		changes[unfinished+path(key)] = nil
		if p.Unfinished() {
			put(unfinished+path(key), key)
		}
	}
	for key, r := range f.releases {
		put(releaseName(key), r)
	}
	for id, cluster := range f.clusters {
		put(clusterName(id), cluster)
	}
	for name, object := range f.sightings {
		put(name, object)
	}
	if len(errs) > 0 {
		return nil, errs[0]
	}
	return changes, nil
}

func cached[K comparable, V any](cache map[K]*V, key K, load func() (*V, error)) (*V, error) {
	if cache[key] == nil {
		v, err := load()
		if err != nil {
			return nil, err
		}
		cache[key] = v
	}
	return cache[key], nil
}

// lenient accepts all that encoding/json writes of a package's own text.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// decode returns the zero value for a document that does not exist.
func decode[V any](doc []byte) (*V, error) {
	v := new(V)
	if doc == nil {
		return v, nil
	}
	if err := jsonv2.Unmarshal(doc, v, lenient); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return v, nil
}

func decodeAll[V any](docs iter.Seq[[]byte]) ([]*V, error) {
	var all []*V
	for doc := range docs {
		v, err := decode[V](doc)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}
