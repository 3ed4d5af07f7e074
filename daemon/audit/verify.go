package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

// Verifier checks hash chains. A chain alone cannot show a cut tail or a full
// rewrite, so it also compares each with witnesses, which remember hashes
// outside the ledger: the mirror, the package secrets and the noted heads.
//
// A witness that cannot be asked may be the one that knows of a cut. The error then wraps
// [ErrUnproven], unless another vouches for the last event, or only the mirror is down and a cluster agrees.
//
// With an error that wraps [ledger.ErrDamaged] or [ErrUnproven], its methods
// also return the verification. The zero Verifier is ready for use.
type Verifier struct {
	// NATS is the server of the mirror. Without a URL, that is the home's embedded one, if it has one.
	NATS mirror.Config
	// HomeDir is the home whose ledger and embedded mirror [Verifier.Copy] and
	// [Verifier.Fleet] consult. It need not exist, and is not created.
	HomeDir string
	// Access, if set, leads to a cluster whose package secrets are witnesses.
	Access *cluster.Access
	// StateNamespace holds those secrets. It defaults to operation.DefaultStateNamespace.
	StateNamespace string
	// Heads were noted earlier with [Head], and must still be there.
	Heads []events.Mark
	// Signers, if set, must have signed every event. Otherwise the error wraps [ErrUnproven].
	Signers *signing.Allowed
	// Strict turns a [Verification.Doubt] into an error that wraps [ErrUnproven].
	Strict bool
	// AllowUnreachable leaves a witness that cannot be asked as a [Verification.Doubt], for a report that shows it.
	AllowUnreachable bool
	// Notice, if set, is given warnings that do not fail the check.
	Notice func(string)
}

// Home verifies a home's events and the state that was derived from them. It
// also asks every cluster in which the home has a package.
func (v Verifier) Home(ctx context.Context, h *site.Home) (Verification, error) {
	v.HomeDir = h.Dir
	snapshot := v.snapshotWitnesses(ctx, h)
	defer snapshot.close()
	chain, err := h.Ledger.Verify(ctx)
	result, err := v.checkWitnesses(chain, err, snapshot.witnesses(ctx, chain, false), v.Heads, checkPublished(h.Dir, chain)...)
	result.Ledger = h.Ledger.ID()
	if err == nil && v.Signers != nil {
		signatures := newSignatureSet(v.Signers)
		for _, err := range signatures.gather(h.Ledger.Events(ctx, ledger.Query{})) {
			if err != nil {
				return result, v.finalError(ctx, err, nil)
			}
		}
		err = signatures.checkChain(chain, &result)
	}
	return result, v.finalError(ctx, err, result.PerLedger())
}

// finalError returns the error of a check that is over. An ended context comes
// first, because the witnesses that it interrupted were not heard.
func (v Verifier) finalError(ctx context.Context, err error, results []Verification) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	if err != nil || !v.Strict {
		return err
	}
	for _, result := range results {
		if doubt := result.Doubt(); doubt != "" {
			return fmt.Errorf("ledger %s is %w: %s", result.Ledger, ErrUnproven, doubt)
		}
	}
	return nil
}

// checkWitnesses compares a chain with witnesses and noted heads, unless fault
// says that its events are damaged. It returns the result and the first fault.
func (v Verifier) checkWitnesses(chain *ledger.Chain, fault error, witnesses []ledger.Witness, heads []events.Mark, more ...ledger.WitnessResult) (Verification, error) {
	result := Verification{Ledger: chain.Last().Ledger, Head: chain.Last().Head, Witnesses: []ledger.WitnessResult{}}
	result.Withheld = withheldOf(chain.Withheld(), result.Head.Seq)
	if fault != nil && !errors.Is(fault, ledger.ErrDerived) {
		return result.withFault(fault), fault
	}
	var missed []ledger.WitnessResult
	for _, w := range witnesses {
		result.Witnesses = append(result.Witnesses, chain.Compare(w))
	}
	for i, t := range result.Witnesses {
		// The mirror may lag or lose events at any time, so the clusters' word does without it.
		if t.Verdict == ledger.Unreachable && (!witnesses[i].Whole || !result.HasVerdict(ledger.Agrees)) {
			missed = append(missed, t)
		}
	}
	for _, head := range heads {
		result.Witnesses = append(result.Witnesses, chain.CompareNoted(head))
	}
	result.Witnesses = append(result.Witnesses, more...)
	// A fault in the events matters more than one in what was derived from them.
	if i := slices.IndexFunc(result.Witnesses, func(t ledger.WitnessResult) bool { return t.Err() != nil }); i >= 0 {
		fault = result.Witnesses[i].Err()
	}
	if fault == nil && !v.AllowUnreachable {
		last := result.Head.Seq
		if chain.JustRestored() {
			last--
		}
		fault = result.unproven(append(missed, more...), last)
	}
	return result.withFault(fault), fault
}
