package projector

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Release is the fold of what was observed of a Helm release.
type Release struct {
	Key    events.Key    `json:"key"`
	Target events.Target `json:"target"`
	// Revisions holds those that Helm still has, oldest first.
	Revisions []Revision `json:"revisions"`
	// Observed is when it was last seen to change.
	Observed time.Time `json:"observed"`
}

// Revision is one of Helm's records, as its metadata describes it.
type Revision struct {
	events.Revision
	Status string    `json:"status"`
	Since  time.Time `json:"since"`
	// Own is set if this ledger's operation gave it that status.
	Own bool `json:"own,omitempty"`
}

// Name returns the release's namespace and name.
func (r *Release) Name() events.Release {
	return events.Release{Namespace: r.Key.Override, Name: r.Key.Package}
}

func (r *Release) find(revision events.Revision) *Revision {
	if i := slices.IndexFunc(r.Revisions, func(known Revision) bool { return known.Revision == revision }); i >= 0 {
		return &r.Revisions[i]
	}
	return nil
}

func (r *Release) apply(e events.Event, payload events.Payload) {
	r.Key = e.Key
	switch p := payload.(type) {
	case events.RevisionObserved:
		r.Target, r.Observed = p.Target, e.Time
		r.Revisions = slices.DeleteFunc(r.Revisions, func(known Revision) bool { return known.Number < p.Oldest || known.Number == p.Revision.Number })
		if p.Status != events.StatusDeleted {
			r.Revisions = append(r.Revisions, Revision{p.Revision, p.Status, cmp.Or(p.Since, e.Time), p.Own})
			slices.SortFunc(r.Revisions, byNumber)
		}
	case events.RescueFinished:
		if known := r.find(p.Revision); known != nil && p.Outcome == events.Succeeded && events.Unfinished(known.Status) {
			known.Status, known.Since = "failed", e.Time
		}
	}
}

func byNumber(a, b Revision) int { return cmp.Compare(a.Number, b.Number) }

// Observe returns the events that bring the fold up to the records that the release has now.
func (r *Release) Observe(now []Revision, target events.Target) (observed []events.RevisionObserved) {
	now = slices.SortedFunc(slices.Values(now), byNumber)
	report := func(revision Revision, oldest int) {
		observed = append(observed, events.RevisionObserved{
			Target: target, Release: r.Name(), Revision: revision.Revision, Status: revision.Status, Since: revision.Since, Oldest: oldest, Own: revision.Own,
		})
	}
	if len(now) == 0 {
		if len(r.Revisions) > 0 {
			last := r.Revisions[len(r.Revisions)-1]
			report(Revision{Revision: last.Revision, Status: events.StatusDeleted}, last.Number+1)
		}
		return observed
	}

	// last is the newest of the known revisions that is not reported as deleted.
	var last Revision
	oldest, newest := now[0].Number, now[len(now)-1]
	for _, known := range r.Revisions {
		if known.Number >= oldest && !slices.ContainsFunc(now, func(live Revision) bool { return live.Revision == known.Revision }) {
			report(Revision{Revision: known.Revision, Status: events.StatusDeleted}, oldest)
		} else {
			last = known
		}
	}
	for _, live := range now {
		known := r.find(live.Revision)
		takesOver := live.Revision == newest.Revision && last.Exists() && !last.Own
		if live.Own && takesOver || !live.Own && (known == nil || known.Status != live.Status) {
			report(live, oldest)
		}
	}
	return observed
}

// Failure says what is wrong with the release, if its newest revision has
// failed or has been unfinished since before a time.
func (r *Release) Failure(overdue time.Time) (Failure, bool) {
	if len(r.Revisions) == 0 {
		return Failure{}, false
	}
	last := r.Revisions[len(r.Revisions)-1]
	f := releaseFailure(r.Name(), last.Number, last.Status, last.Since)
	return f, !last.Own && (last.Status == "failed" || events.Unfinished(last.Status) && !last.Since.After(overdue))
}

func releaseFailure(name events.Release, number int, status string, since time.Time) Failure {
	f := Failure{Release: name, Failure: events.Failure{
		Reason: events.ReasonReleaseFailed, Message: fmt.Sprintf("observed: revision %d is %s", number, status), Time: since, Since: since,
	}}
	if events.Unfinished(status) {
		f.Reason, f.Manual = events.ReasonReleaseStuck, []string{"if the tool that was at work on it is gone: decklog recover --release " + name.String()}
	}
	return f
}

// LoadRelease returns what was observed of a release, which may be nothing.
func LoadRelease(s Store, key events.Key) (*Release, error) {
	r, err := decode[Release](s.Get(releaseName(key)))
	if err == nil {
		r.Key = key
	}
	return r, err
}

// Releases returns the selected releases that were ever observed, deleted ones too.
func Releases(s Store, f Filter) ([]*Release, error) {
	all, err := decodeAll[Release](s.Scan(releases + f.prefix()))
	return slices.DeleteFunc(all, func(r *Release) bool { return !f.Matches(r.Key) }), err
}

// ReplayReleases is to [Releases] what [Replay] is to [List].
func ReplayReleases(log iter.Seq2[events.Event, error], keep func(events.Event) bool) ([]*Release, error) {
	fold, err := replay(log, func(e events.Event) bool { return e.StateNamespace == "" && keep(e) })
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(fold.releases), func(a, b *Release) int { return CompareKeys(a.Key, b.Key) }), nil
}
