package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

// Copy verifies a backup, or an export in JSON Lines. The file may be a pipe.
//
// An export that was filtered, or that holds several ledgers, is checked ledger
// by ledger. Only the home's ledger or the mirror can show that a filter made
// its gaps. Without either, the error wraps [ErrUnproven], unless partial accepts them.
func (v Verifier) Copy(ctx context.Context, file string, partial bool) (Verification, error) {
	result, err := v.checkCopy(ctx, file, partial)
	if errors.Is(err, errUnexplained) {
		err = fmt.Errorf("%s is %w: %w\nIf it was exported with a filter, pass --partial; or verify it with that ledger's --home or --nats", file, ErrUnproven, err)
	}
	return result, v.finalError(ctx, replica.Blame(file, err), result.PerLedger())
}

func (v Verifier) checkCopy(ctx context.Context, file string, partial bool) (Verification, error) {
	signatures := newSignatureSet(v.Signers)
	chain, excerpts, err := readCopy(signatures.gather(ledger.ReadCopy(ctx, file)))
	switch {
	case excerpts != nil:
		result, err := v.checkExcerpts(ctx, excerpts, partial)
		if err == nil {
			err = signatures.checkExcerpts(excerpts, &result)
		}
		return result, err
	case err != nil:
		return v.checkWitnesses(chain, err, nil, v.Heads)
	case chain.Last().Head.Seq == 0:
		return Verification{}, badinput.Errorf("%s holds no events", file)
	}
	snapshot := v.snapshotWitnesses(ctx, nil)
	defer snapshot.close()
	result, err := v.checkWitnesses(chain, nil, snapshot.witnesses(ctx, chain, true), v.Heads)
	if err == nil {
		err = signatures.checkChain(chain, &result)
	}
	return result, err
}

// readCopy checks a log as one chain, in a single pass. If the chain is broken
// and gaps or other ledgers may be the cause, it returns excerpts and no error.
// It does so for a log with stand-ins too, whose claims a source of the events can then check.
func readCopy(log eventLog) (*ledger.Chain, *excerptSet, error) {
	next, stop := iter.Pull2(log)
	defer stop()
	excerpts := &excerptSet{}
	var readErr error
	var count, highest uint64
	rest := func(yield func(events.Event, error) bool) {
		for e, err, more := next(); more; e, err, more = next() {
			if err != nil {
				readErr = err
			} else {
				excerpts.add(e)
				count++
				highest = max(highest, e.Seq)
			}
			if !yield(e, err) {
				return
			}
		}
	}
	chain, fault := ledger.Check(rest)
	if fault == nil && excerpts.withholds() {
		excerpts.checkLinks()
		return chain, excerpts, nil
	} else if !errors.Is(fault, ledger.ErrDamaged) {
		return chain, nil, fault
	}
	rest(func(events.Event, error) bool { return true })
	switch {
	case len(excerpts.ledgers()) <= 1 && count >= highest:
		return chain, nil, fault
	case readErr != nil:
		return chain, nil, readErr
	}
	excerpts.checkLinks()
	return chain, excerpts, nil
}

func (v Verifier) checkExcerpts(ctx context.Context, excerpts *excerptSet, partial bool) (Verification, error) {
	for _, source := range v.eventSources(ctx, excerpts.ledgers()) {
		excerpts.checkWitness(ledger.Witness{Name: source.name, Marks: marksOf(source.log), Whole: true})
		if !partial {
			_ = excerpts.explainGaps(source.log) // checkWitness has reported a source that cannot be read
		}
	}
	for _, w := range v.secretWitnesses(ctx, nil) {
		excerpts.checkWitness(w)
	}
	for _, head := range v.Heads {
		excerpts.checkHead(head)
	}
	excerpts.allowUnreachable = v.AllowUnreachable
	return excerpts.result(partial)
}

// eventSource is a witness that has the events themselves.
type eventSource struct {
	name string
	log  eventLog
}

// eventSources returns those of the home's ledger and the mirror that exist. It creates neither.
func (v Verifier) eventSources(ctx context.Context, ledgers []string) (all []eventSource) {
	file := ledger.File(v.HomeDir)
	if _, err := os.Stat(file); v.HomeDir != "" && !errors.Is(err, fs.ErrNotExist) {
		all = append(all, eventSource{"the home's ledger", ledger.ReadCopy(ctx, file)})
	}
	mirrored, err := v.readMirrored(ctx, ledgers)
	switch {
	case errors.Is(err, replica.ErrNoMirror), errors.Is(err, mirror.ErrNoStream):
		return all
	case err != nil:
		return append(all, eventSource{v.mirrorName(), func(yield func(events.Event, error) bool) { yield(events.Event{}, err) }})
	}
	return append(all, eventSource{v.mirrorName(), mirrored.Events()})
}

// readMirrored reads some ledgers from the mirror, and possibly others with them.
func (v Verifier) readMirrored(ctx context.Context, ids []string) (*fleet.Fleet, error) {
	m, err := replica.Connect(ctx, v.NATS, v.HomeDir)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if len(ids) == 1 {
		return fleet.ReadLineage(ctx, m, ids[0])
	}
	return fleet.Read(ctx, m)
}

func marksOf(log eventLog) iter.Seq2[events.Mark, error] {
	return func(yield func(events.Mark, error) bool) {
		for e, err := range log {
			if e.Type != events.TypeWithheld && !yield(e.Mark(), err) {
				return
			}
		}
	}
}
