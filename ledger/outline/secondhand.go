package outline

import (
	"cmp"
	"fmt"

	"github.com/decklog/decklog/events"
)

// failureIn outlines the failed deploy or rollback that a package secret tells of, or returns nil. It stands
// in for the operation if its owner's events never arrive, as when a runner dies while the mirror is down.
func failureIn(e events.Event, adopted events.RecordAdopted, writer string) *Outline {
	record := adopted.Record
	if writer == "" || record.Phase != events.PhaseFailed || record.Progress == nil || record.LaterOperations > 0 {
		return nil
	}
	at := cmp.Or(adopted.Changed, e.Time)
	o := &Outline{
		ID: cmp.Or(adopted.Abandoned, fmt.Sprint(writer, ":", adopted.Predecessor.Head.Seq)), Ledger: writer, Key: e.Key, Kind: record.Progress.Kind,
		Generation: record.Generation, Started: at, Ended: at, Outcome: events.Failed, Reason: record.Reason, Changed: true, Secondhand: true,
	}
	if adopted.Abandoned != "" {
		o.Outcome = Interrupted
	}
	if h := record.Handover; h != nil {
		o.Actor, o.Owners = h.Actor, []Owner{{Actor: h.Actor}}
	}
	for _, chart := range record.Progress.Charts {
		if chart.Result == events.ChartFailed {
			o.FailedCharts = union(o.FailedCharts, []string{chart.Name})
		}
	}
	if o.Kind != events.Deploy && o.Kind != events.Rollback {
		return nil
	}
	return o
}

// withSecondhand puts each failure that a link tells of after that link.
func withSecondhand(entries []*entry) []*entry {
	all := make([]*entry, 0, len(entries))
	for _, e := range entries {
		all = append(all, e)
		if e.link != nil && e.link.Failure != nil {
			all = append(all, &entry{seq: e.seq, outline: e.link.Failure})
		}
	}
	return all
}
