package audit

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/decklog/decklog/ledger"
)

// errUnexplained is wrapped when nothing shows whether an export's gaps are a filter's.
var errUnexplained = errors.New("nothing shows whether they were filtered out or dropped")

// result returns the verification, and its first fault. That wraps
// [ledger.ErrDamaged], [ErrUnproven] or, unless the export is known to be partial, [errUnexplained].
func (x *excerptSet) result(partial bool) (Verification, error) {
	var all []Verification
	var damage, doubt error
	for _, p := range x.excerpts {
		v := Verification{
			Ledger: p.ledger, Head: p.head,
			Witnesses: append([]ledger.WitnessResult{}, p.results...), Omitted: x.omitted(p), Withheld: withheldOf(&p.withheld, p.head.Seq),
		}
		if len(v.Omitted) > 0 {
			v.Unvouched = p.unvouched()
		}
		var fault error
		switch {
		case p.fault != nil:
			fault = p.fault
			damage = cmp.Or(damage, fmt.Errorf("ledger %s: %w", p.ledger, fault))
		case len(v.Omitted) > 0 && !p.explained && !partial:
			fault = fmt.Errorf("it leaves out %s of ledger %s, and %w", v.Omitted, p.ledger, errUnexplained)
			doubt = cmp.Or(doubt, fault)
		case !x.allowUnreachable:
			fault = v.unproven(v.Witnesses, v.Head.Seq)
			doubt = cmp.Or(doubt, fault)
		}
		all = append(all, v.withFault(fault))
	}
	fault := cmp.Or(damage, doubt)
	if len(all) == 1 {
		return all[0], fault
	}
	return Verification{Witnesses: []ledger.WitnessResult{}, Ledgers: all}.withFault(fault), fault
}
