package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

// publishDelay is how long a running deploy may take to publish what its package secret already shows.
const publishDelay = mirror.HoldLimit + 500*time.Millisecond

// Fleet verifies every ledger in the stream. If that fails it reads the stream
// once more, since a deploy under way may not have published its last events yet.
//
// Ledgers are witnesses to those whose package secrets they have adopted. One that removed its package, or
// only read it, can have no witness, so Strict asks for none. It asks for each ledger that a witness knows of.
func (v Verifier) Fleet(ctx context.Context) ([]Verification, error) {
	secrets := v.secretWitnesses(ctx, nil)
	mirrored, err := replica.ReadFleet(ctx, v.NATS, v.HomeDir)
	if err != nil {
		return nil, v.finalError(ctx, err, nil)
	}
	results, err := v.checkFleet(mirrored, secrets)
	if err != nil {
		_ = retry.Pause(ctx, publishDelay) // the second read fails if ctx has ended
		mirrored, err = replica.ReadFleet(ctx, v.NATS, v.HomeDir)
		if err != nil {
			return nil, v.finalError(ctx, err, nil)
		}
		results, err = v.checkFleet(mirrored, secrets)
	}
	if errors.Is(err, ledger.ErrDamaged) {
		err = fmt.Errorf("%w\nEvents that are missing may never have been published; `decklog ledger flush` in their home sends them", err)
	}
	for _, id := range unmirroredLedgers(mirrored, secrets) {
		missing := "a package secret was written by ledger " + id + ", of which the stream has nothing"
		if v.Strict {
			err = errors.Join(err, fmt.Errorf("the fleet is %w: %s", ErrUnproven, missing))
		} else {
			notify(v.Notice, "warning: "+missing)
		}
	}
	for _, result := range results {
		if doubt := result.shortfall(); v.Strict && doubt != "" && err == nil {
			err = fmt.Errorf("ledger %s is %w: %s", result.Ledger, ErrUnproven, doubt)
		}
	}
	return results, v.finalError(ctx, err, nil)
}

func (v Verifier) checkFleet(mirrored *fleet.Fleet, secrets []ledger.Witness) (results []Verification, faults error) {
	heads, unmatched := v.Heads, slices.Clone(v.Heads)
	isLeaf := map[*fleet.Ledger]bool{}
	for _, l := range mirrored.Leaves() {
		isLeaf[l] = true
	}
	var indexed []indexedWitness
	for _, w := range secrets {
		indexed = append(indexed, indexByLedger(w))
	}
	adopted := map[string][]events.Mark{}
	for _, mark := range mirrored.Predecessors() {
		if mark.Head.Seq > 0 {
			adopted[mark.Ledger] = append(adopted[mark.Ledger], mark)
		}
	}
	signatures := newSignatureSet(v.Signers)
	ledgers := mirrored.Ledgers()
	results = make([]Verification, len(ledgers))
	for i, l := range ledgers {
		chain, err := ledger.Check(signatures.gather(mirrored.Chain(l.ID)))
		if err == nil && isLeaf[l] {
			err = chain.CheckEnd()
		}
		if contested := l.Contested(); err == nil && contested != nil {
			err = fmt.Errorf("%w: %w", ledger.ErrDamaged, contested)
		}
		var witnesses []ledger.Witness
		for _, w := range indexed {
			witnesses = append(witnesses, w.of(chain))
		}
		if marks := adopted[l.ID]; marks != nil {
			witnesses = append(witnesses, ledger.Witness{Name: "the ledgers that took over", Marks: markSeq(marks, nil), MayLead: true})
		}
		// A head that names no ledger belongs to whichever has its hash.
		belongs := func(m events.Mark) bool {
			return m.Ledger == l.ID || m.Ledger == "" && chain.CompareNoted(m).Err() == nil
		}
		own := slices.DeleteFunc(slices.Clone(heads), func(m events.Mark) bool { return !belongs(m) })
		unmatched = slices.DeleteFunc(unmatched, belongs)

		results[i], err = v.checkWitnesses(chain, err, witnesses, own)
		results[i].Ledger = l.ID
		if err == nil && isLeaf[l] { // the others are part of a leaf's chain
			err = signatures.coverChain(chain, &results[i])
		}
		if err != nil {
			faults = errors.Join(faults, replica.BlameMirrored(l.ID, err))
		}
	}
	faults = errors.Join(faults, signatures.judge(replica.BlameMirrored))
	for _, m := range unmatched {
		faults = errors.Join(faults, replica.Damaged(fmt.Errorf("%w: no ledger in the stream has the noted head %s", ledger.ErrDamaged, m.Head.Hash)))
	}
	return results, faults
}

// indexedWitness is a witness that has been read, so that each of many chains meets only its own marks.
type indexedWitness struct {
	ledger.Witness
	byLedger map[string][]events.Mark
	err      error
}

func indexByLedger(w ledger.Witness) indexedWitness {
	indexed := indexedWitness{Witness: w, byLedger: map[string][]events.Mark{}}
	for mark, err := range w.Marks {
		indexed.byLedger[mark.Ledger] = append(indexed.byLedger[mark.Ledger], mark)
		indexed.err = cmp.Or(indexed.err, err)
	}
	return indexed
}

func (w indexedWitness) of(chain *ledger.Chain) ledger.Witness {
	var marks []events.Mark
	for _, id := range chain.Ledgers() {
		marks = append(marks, w.byLedger[id]...)
	}
	w.Marks = markSeq(marks, w.err)
	return w.Witness
}

// unmirroredLedgers lists the ledgers that a fleet lacks, and that it or the secrets know of.
func unmirroredLedgers(mirrored *fleet.Fleet, secrets []ledger.Witness) (ids []string) {
	marks := mirrored.Predecessors()
	for _, w := range secrets {
		for mark := range w.Marks {
			marks = append(marks, mark)
		}
	}
	for _, mark := range marks {
		if mark.Ledger != "" && !mirrored.Has(mark.Ledger) {
			ids = append(ids, mark.Ledger)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
