package query

import (
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// digestKeys knows which recorded changes have digests under one key, since only those can be compared. Each home has
// a key of its own unless the team shares one, and no event names it. But a digest that two changes both have proves it.
// The zero value takes all keys for one.
type digestKeys struct {
	// writers has the ledger of each change, and sameAs leads from a ledger to another that has the same key.
	writers map[*events.Changes]string
	sameAs  map[string]string
}

func newDigestKeys(writers map[*events.Changes]string) digestKeys {
	keys := digestKeys{writers, map[string]string{}}
	firstWriter := map[string]string{}
	for changes, ledger := range writers {
		note := func(d events.Digests) {
			for _, digest := range []string{d.Before, d.After} {
				if other, seen := firstWriter[digest]; !seen {
					firstWriter[digest] = ledger
				} else if a, b := keys.root(ledger), keys.root(other); a != b && digest != "" {
					keys.sameAs[a] = b
				}
			}
		}
		for _, value := range changes.Values {
			note(value.Digests)
		}
		for _, object := range changes.Objects {
			note(object.Digests)
			for _, field := range object.Fields {
				note(field.Digests)
			}
		}
	}
	return keys
}

func (k digestKeys) root(ledger string) string {
	for k.sameAs[ledger] != "" {
		ledger = k.sameAs[ledger]
	}
	return ledger
}

// of returns the same name for changes that are known to share a key.
func (k digestKeys) of(changes *events.Changes) string { return k.root(k.writers[changes]) }

// describeUndecided words the things of which digests cannot tell whether they differ.
func describeUndecided(things []string) string {
	const most = 5
	listed := strings.Join(things[:min(len(things), most)], ", ")
	if len(things) > most {
		listed += fmt.Sprintf(" and %d more", len(things)-most)
	}
	return "some fields were changed in turn by homes with different digest keys, and may be as they were: " + listed
}

// Decide completes a release that was [diff.Release.Undecided], once Helm's records have filled it in. Without
// withValues it leaves only what a comparison of the recorded changes would show.
func Decide(r *diff.Release, withValues bool) {
	if !r.Undecided || r.Unknown != "" {
		return
	}
	r.Undecided = false
	if !withValues {
		r.ChangedHooks = nil
		for i, o := range r.Objects {
			r.Objects[i].Fields = nil
			for _, field := range o.Fields {
				if o.Action == diff.Change {
					r.Objects[i].Fields = append(r.Objects[i].Fields, diff.Field{Action: field.Action, Path: field.Path})
				}
			}
		}
	}
	leaveIfSame(r)
}
