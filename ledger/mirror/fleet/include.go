package fleet

import (
	"iter"

	"github.com/decklog/decklog/events"
)

// Include adds the events of a log that the fleet lacks, such as those that a home has yet to publish.
func (f *Fleet) Include(log iter.Seq2[events.Event, error]) error {
	defer f.sort()
	for e, err := range log {
		if err == nil {
			_, err = f.add(e, f.position)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Empty returns a fleet without ledgers, which [Fleet.Include] and [Fleet.Follow] can add to.
func Empty() *Fleet { return newFleet() }
