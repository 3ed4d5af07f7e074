package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// Verification is the result of checking one ledger, or an export of several.
// Its JSON is that of `decklog ledger verify`.
type Verification struct {
	Ledger string `json:"ledger"`
	// Head is the last event whose link to the one before it holds.
	Head      events.Head            `json:"head"`
	Intact    bool                   `json:"intact"`
	Fault     string                 `json:"fault,omitempty"`
	Witnesses []ledger.WitnessResult `json:"witnesses"`
	// Omitted is what an export leaves out before its last event. If there is
	// any, Unvouched is the events in the export that no witness confirms.
	Omitted   Spans `json:"omitted,omitempty"`
	Unvouched Spans `json:"unvouched,omitempty"`
	// Withheld is what a cluster's stream, or an export of it, has only stand-ins for.
	Withheld Withheld `json:"withheld,omitzero"`
	// Signatures is set if the verifier has signers, and the events are sound.
	Signatures *Signatures `json:"signatures,omitempty"`
	// Ledgers has the result for each ledger, if an export holds several.
	Ledgers []Verification `json:"ledgers,omitempty"`
}

// PerLedger returns v.Ledgers for an export of several ledgers, and otherwise v itself.
func (v Verification) PerLedger() []Verification {
	if len(v.Ledgers) > 0 {
		return v.Ledgers
	}
	return []Verification{v}
}

// Doubt says why an intact ledger is not proven, or is empty if it is proven.
func (v Verification) Doubt() string {
	if doubt := v.shortfall(); doubt != "" || v.HasVerdict(ledger.Agrees) || v.signed() {
		return doubt
	}
	return "no witness vouches for it"
}

func (v Verification) signed() bool { return v.Signatures != nil && len(v.Signatures.Unsigned) == 0 }

// shortfall is the part of the doubt that rests on evidence, and not on the lack of any.
func (v Verification) shortfall() string {
	switch {
	case len(v.Omitted) > 0:
		return "the export leaves out " + v.Omitted.String()
	case len(v.Withheld.Unproven) > 0:
		return "only the publisher says that it has withheld none of this cluster's events among " + v.Withheld.Unproven.String()
	case v.HasVerdict(ledger.Ahead):
		return "a witness knows of later events"
	case v.HasVerdict(ledger.Unreachable):
		return "a witness could not be asked"
	}
	return ""
}

// unproven returns an error if one of some witnesses could not be asked, and no other vouches for the last event.
func (v Verification) unproven(witnesses []ledger.WitnessResult, last uint64) error {
	i := slices.IndexFunc(witnesses, func(t ledger.WitnessResult) bool { return t.Verdict == ledger.Unreachable })
	if i < 0 || slices.ContainsFunc(v.Witnesses, func(t ledger.WitnessResult) bool { return t.Through > 0 && t.Through >= last }) {
		return nil
	}
	return fmt.Errorf("%s is %w: %s could not be asked, and no other witness vouches for the last event",
		strings.TrimSpace("ledger "+v.Ledger), ErrUnproven, witnesses[i].Witness)
}

// HasVerdict reports whether any witness gave a verdict.
func (v Verification) HasVerdict(verdict ledger.Verdict) bool {
	return slices.ContainsFunc(v.Witnesses, func(t ledger.WitnessResult) bool { return t.Verdict == verdict })
}

// withFault returns the verification as intact for nil, and otherwise as failed.
func (v Verification) withFault(fault error) Verification {
	v.Intact = fault == nil
	if fault != nil {
		v.Fault = fault.Error()
	}
	return v
}
