package ledger

import "github.com/decklog/decklog/events"

// Testimony is the old name of [WitnessResult].
type Testimony = WitnessResult

// Hear is the old name of [Chain.Compare].
func (c *Chain) Hear(w Witness) WitnessResult { return c.Compare(w) }

// HearNoted is the old name of [Chain.CompareNoted].
func (c *Chain) HearNoted(mark events.Mark) WitnessResult { return c.CompareNoted(mark) }
