package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

// RestoreOptions says who restores a ledger, and how much may be given up.
type RestoreOptions struct {
	// Actor is recorded as having restored the ledger.
	Actor events.Actor
	// Through, if not zero, is the number of the last event to take.
	Through uint64
	// Force replaces the home's ledger even if it cannot be read, or has events that the source lacks.
	Force bool
	// Confirm is asked, without Force, before a ledger is replaced by events that do not
	// include all of its own. An error ends the restore. If Confirm is nil, such a restore is refused.
	Confirm func(last events.Mark, restored uint64) error
	// Notice, if set, is given warnings that do not fail the restore.
	Notice func(string)
}

// LedgerChoiceError is returned when it is not clear which ledger in the stream to restore.
// It matches operation.ErrInput.
type LedgerChoiceError struct {
	Server string
	// Asked is the id that the stream lacks, or empty if none was given and it holds several.
	Asked string
	// Ledgers is those that could be restored, the one that wrote last at the end.
	Ledgers []*fleet.Ledger
}

func (e *LedgerChoiceError) Error() string {
	if e.Asked != "" {
		return fmt.Sprintf("NATS at %s holds no ledger %q", e.Server, e.Asked)
	}
	return fmt.Sprintf("NATS at %s holds %d ledgers", e.Server, len(e.Ledgers))
}

// Is reports whether target is operation.ErrInput.
func (*LedgerChoiceError) Is(target error) bool { return target == badinput.Err }

// RestoreFile verifies the events in a backup or an unfiltered export, and makes
// them the ledger of the home in homeDir, under a new id. The file that it
// replaces is kept beside it.
//
// It takes a folder, since a damaged home cannot be opened; open the home anew
// afterwards. Damage in the source matches [ErrDamagedCopy], and changes
// nothing. While a daemon or an operation uses the home, it fails with operation.ErrLocked.
func RestoreFile(ctx context.Context, homeDir, file string, opts RestoreOptions) (ledger.Restoration, error) {
	old, err := headToReplace(ctx, homeDir, opts.Force)
	if err != nil {
		return ledger.Restoration{}, err
	}
	file, err = filepath.Abs(file)
	if err != nil {
		return ledger.Restoration{}, err
	}
	return restore(ctx, homeDir, old, ledger.ReadCopy(ctx, file), file, opts)
}

// RestoreMirror is like [RestoreFile] for the ledger with an id in a NATS stream. An
// empty id means the home's own ledger if the stream has it, or else the only one
// there. If nats has no URL, it uses the home's embedded server.
func RestoreMirror(ctx context.Context, homeDir string, nats mirror.Config, id string, opts RestoreOptions) (ledger.Restoration, error) {
	old, err := headToReplace(ctx, homeDir, opts.Force)
	if err != nil {
		return ledger.Restoration{}, err
	}
	own := old.Ledger
	if published := mirror.Published(homeDir); own == "" && len(published) > 0 {
		own = published[len(published)-1].Ledger
	}
	mirrored, id, err := findMirrored(ctx, nats, homeDir, id, own)
	if err != nil {
		return ledger.Restoration{}, badinput.Mark(err)
	}
	for _, l := range mirrored.Ledgers() {
		if err := l.Contested(); err != nil {
			notify(opts.Notice, "warning: "+err.Error())
		}
	}
	return restore(ctx, homeDir, old, mirrored.Chain(id), "NATS at "+nats.Server(), opts)
}

func restore(ctx context.Context, homeDir string, old events.Mark, log eventLog, source string, opts RestoreOptions) (ledger.Restoration, error) {
	log = through(opts.Through, withoutStandIns(source, log))
	if old.Head.Seq > 0 && !opts.Force {
		log = requireEvent(old, log, opts.Confirm)
	}
	restoration, err := home.Restore(ctx, homeDir, log, opts.Actor, source)
	return restoration, replica.Blame(source, err)
}

// headToReplace returns the last event of the ledger in a home. It is zero if the
// ledger is absent, empty or damaged and, with force, if it cannot be read.
func headToReplace(ctx context.Context, homeDir string, force bool) (events.Mark, error) {
	if _, err := os.Stat(ledger.File(homeDir)); errors.Is(err, fs.ErrNotExist) {
		return events.Mark{}, nil
	}
	var last events.Mark
	h, err := site.OpenHome(ctx, homeDir)
	if err == nil {
		last, err = h.Ledger.Last(ctx)
	}
	switch {
	case err == nil && last.Head.Seq > 0:
		return last, nil
	case err == nil, errors.Is(err, ledger.ErrDamaged), force:
		return events.Mark{}, nil
	}
	return events.Mark{}, fmt.Errorf("%w\nIt may have events that the restore lacks; --yes sets it aside all the same", err)
}

// findMirrored reads the ledger that was asked for or, if none was, the home's
// own or the only one. It returns a fleet that has that ledger, and its id.
func findMirrored(ctx context.Context, nats mirror.Config, homeDir, asked, own string) (*fleet.Fleet, string, error) {
	m, err := replica.Connect(ctx, nats, homeDir)
	if errors.Is(err, replica.ErrNoMirror) {
		return nil, "", fmt.Errorf("%w, or a backup to restore from", err)
	} else if err != nil {
		return nil, "", err
	}
	defer m.Close()

	wanted := cmp.Or(asked, own)
	mirrored, err := fleet.ReadLineage(ctx, m, wanted)
	if err != nil || mirrored.Has(wanted) {
		return mirrored, wanted, err
	}
	mirrored, err = fleet.Read(ctx, m)
	if err != nil {
		return nil, "", err
	}
	leaves := mirrored.Leaves()
	switch {
	case len(leaves) == 0:
		return nil, "", replica.NoLedger(m)
	case asked != "" || len(leaves) > 1:
		return nil, "", &LedgerChoiceError{m.Server(), asked, leaves}
	}
	return mirrored, leaves[0].ID, nil
}

// requireEvent ends a log with an error if it lacks the event at a mark, unless confirm accepts that.
func requireEvent(mark events.Mark, log eventLog, confirm func(events.Mark, uint64) error) eventLog {
	return func(yield func(events.Event, error) bool) {
		var found bool
		var count uint64
		for e, err := range log {
			found = found || e.Seq == mark.Head.Seq && e.Head() == mark.Head
			count++
			if !yield(e, err) || err != nil {
				return
			}
		}
		if found || count == 0 {
			return
		}
		if confirm == nil {
			yield(events.Event{}, badinput.Errorf("the events to restore do not include all those of the home's ledger %s", mark.Ledger))
		} else if err := confirm(mark, count); err != nil {
			yield(events.Event{}, err)
		}
	}
}

// through ends a log after the event with a number, and with an error if it is shorter. Zero leaves it whole.
func through(seq uint64, log eventLog) eventLog {
	return func(yield func(events.Event, error) bool) {
		var last uint64
		for e, err := range log {
			last++
			if !yield(e, err) || err != nil || last == seq {
				return
			}
		}
		if seq > 0 {
			yield(events.Event{}, badinput.Errorf("--through is %d, and the last event is %d", seq, last))
		}
	}
}
