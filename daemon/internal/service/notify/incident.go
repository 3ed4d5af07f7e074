package notify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
)

// How long a draft waits for more to be known.
var (
	// ownEndWait is for an outcome that was read from a package secret. The runner's own events also say who ran it.
	ownEndWait = timescale.Of(5 * time.Second)
	// settlerWait is for an interruption that nobody has begun to settle, and settlingWait for one that is being settled.
	settlerWait  = timescale.Of(30 * time.Second)
	settlingWait = timescale.Of(5 * time.Minute)
	// finisherWait is for one that has been settled, after which the settler may carry out its policy or continue its removal.
	finisherWait = timescale.Of(10 * time.Second)
	// A burst of drift ends after driftQuiet without more of it, or after driftWait in any case.
	driftQuiet = timescale.Of(5 * time.Second)
	driftWait  = timescale.Of(time.Minute)
)

// lifeOf identifies a package from its first deploy to its removal, whichever id a ledger has for its cluster.
// Every ledger copies the time of that deploy from the package secret, so here it is a name and orders nothing.
func lifeOf(key events.Key, firstDeployed time.Time, target events.Target) string {
	cluster := ""
	if firstDeployed.Nanosecond() == 0 {
		cluster = target.UID // Kubernetes gave the time, in whole seconds, which two clusters may share
	}
	return keyOf(key.StateNamespace, key.Slug(), firstDeployed.UTC().Format(time.RFC3339Nano), cluster)
}

// rank orders the operations in one life of a package.
type rank struct {
	Generation int `json:"generation"`
	Later      int `json:"later"`
}

func rankOf(r events.Record) rank { return rank{r.Generation, r.LaterOperations} }

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.Generation, other.Generation), cmp.Compare(r.Later, other.Later))
}

// raiseFloor notes that the operations which led to a record are from before the first start, but for one that has not ended.
func raiseFloor(t *txn, life string, r events.Record, open bool) {
	reached := rankOf(r)
	if open || r.Phase == events.PhaseDeploying || r.Phase == events.PhaseRemoving {
		reached.Later--
	}
	if floor, found := floors.get(t, life); !found || reached.compare(floor) > 0 {
		floors.put(t, life, reached)
	}
}

// outcomeOf identifies what a record says of its last operation, where that operation's id is not known. It is empty for one that is under way.
func outcomeOf(life string, phase events.Phase, at rank) string {
	switch phase {
	case events.PhaseFailed:
		at.Later = 0 // a settling or a repair leaves the failure as it is
	case events.PhaseRemoved:
		at = rank{}
	case events.PhaseReady, events.PhaseRemovalFailed:
	default:
		return ""
	}
	return keyOf("outcome", life, string(phase), fmt.Sprint(at))
}

// stage says how much a message tells of its operation. Only a later stage is worth another message.
type stage int

const (
	succeeded stage = iota + 1
	unsettled
	settlingFailed
	// ended is the operation's own end, or its settling.
	ended
	finishingFailed
	finished
)

// telling is the record of a message that was queued.
type telling struct {
	Stage     stage  `json:"stage"`
	Operation string `json:"operation,omitempty"`
}

// news is a message, and all by which another ledger's word of the same incident is recognised.
type news struct {
	Message webhook.Message `json:"message"`
	Life    string          `json:"life"`
	Rank    rank            `json:"rank"`
	Stage   stage           `json:"stage,omitempty"`
	// Outcome is from [outcomeOf], and empty for an operation that leaves no trace in the record.
	Outcome string `json:"outcome,omitempty"`
	// Source is the event from which a package secret had the news, if it was read there.
	Source events.Mark `json:"source,omitzero"`
}

// isHistory reports whether the package had moved past the news at the first start, as when a home publishes its old events.
func (n news) isHistory(t *txn) bool {
	floor, found := floors.get(t, n.Life)
	if n.Message.Topic == webhook.Drifted {
		return found && n.Rank.Generation < floor.Generation
	}
	return found && n.Rank.compare(floor) <= 0
}

// claim records that the news is being told, and reports false if it has been already.
func (n news) claim(t *txn) bool {
	mine := telling{n.Stage, n.Message.Operation}
	// An old operation is claimed too, so that a later mention of it is no news either.
	if mine.Operation != "" && !claimOperation(t, mine) {
		return false
	}
	if n.isHistory(t) || isAccountedFor(t, n.Source) {
		return false
	}
	if n.Outcome == "" {
		return true
	}
	earlier, found := told.get(t, n.Outcome)
	if !found || mine.Operation != "" {
		told.put(t, n.Outcome, mine)
	}
	// Two operations have one outcome if the first never reached the package secret. They are still two incidents.
	return !found || mine.Operation != "" && earlier.Operation != ""
}

func claimOperation(t *txn, mine telling) bool {
	key := keyOf("operation", mine.Operation)
	if earlier, _ := told.get(t, key); earlier.Stage >= mine.Stage {
		return false
	}
	told.put(t, key, mine)
	return true
}

// draft is news that waits, since a fuller account or more of it may follow.
type draft struct {
	news
	// Opened and Due are by this daemon's clock.
	Opened time.Time `json:"opened"`
	Due    time.Time `json:"due"`
	// Drifting lists the subjects of a burst of drift, in the order of the message.
	Drifting []string `json:"drifting,omitempty"`
}

// isDue also holds if the clock was set back, which would otherwise keep the draft for that long.
func (d draft) isDue(now time.Time) bool { return !now.Before(d.Due) || now.Before(d.Opened) }

// tell queues news that is complete, after the drafts of its package, unless it has been told.
func tell(t *txn, n news) {
	if n.claim(t) {
		release(t, func(d draft) bool { return d.Life == n.Life })
		outbox.add(t, n.Message.Clean())
	}
}

// hold keeps news as a draft for a time, unless the incident has a draft that tells as much.
func hold(t *txn, key string, n news, now time.Time, wait time.Duration) {
	if earlier, found := drafts.get(t, key); !found || earlier.Stage < n.Stage {
		n.Message = n.Message.Clean()
		drafts.put(t, key, draft{news: n, Opened: now, Due: now.Add(wait)})
	}
}

// release ends the wait of some drafts, and queues those that are still news, the oldest first.
func release(t *txn, selects func(draft) bool) {
	var keys []string
	var released []draft
	for key, d := range drafts.all(t) {
		if selects(d) {
			keys = append(keys, key)
			released = append(released, d)
		}
	}
	for _, key := range keys {
		drafts.delete(t, key)
	}
	slices.SortFunc(released, func(a, b draft) int { return a.Opened.Compare(b.Opened) })
	for _, d := range released {
		if d.isRestored(t) {
			d.Message.Cause, d.Message.Next = "all of it has been restored since", nil
		}
		if d.claim(t) {
			outbox.add(t, d.Message)
		}
	}
}
