package guarantee

import (
	"errors"

	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector/secret"
)

// checkChain takes each package secret that the ledger ever wrote as a witness,
// so that it finds a cut tail and a full rewrite too.
func (c *checker) checkChain() {
	if c.Damage != nil && !errors.Is(c.Damage, ledger.ErrDerived) {
		c.broke(TamperEvident, "%v", c.Damage)
		return
	}
	for _, w := range c.Writes {
		if stored := sentRecord(w); c.own(w) && stored != nil && !c.holds(stored) {
			c.broke(TamperEvident, "%s once named event %d, which the ledger no longer has", w.Subject, stored.Package.Head.Seq)
			return
		}
	}
}

// holds reports whether the event that a secret names is in the ledger.
func (c *checker) holds(stored *secret.Stored) bool {
	seq := stored.Package.Head.Seq
	return seq > 0 && seq <= uint64(len(c.Events)) && c.Events[seq-1].Head() == stored.Package.Head
}
