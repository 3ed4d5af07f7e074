package mirror

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror/internal/pack"
)

// leastPacked is the size below which a lone event gains nothing from being packed.
const leastPacked = 2 << 10

// progress is how far a publisher has dealt with a ledger, and what it needs to go on from there.
type progress struct {
	// Through is the event up to which the stream has every one that it is to have.
	Through events.Head `json:"through"`
	// Withheld has the events up to there that follow the last one shown. Their stand-ins are sent with the
	// next event that is shown, so that no stream ends with a stand-in, which no link would vouch for.
	Withheld []withheldRun `json:"withheld,omitempty"`
	// Quiet has the open deploys that have changed nothing so far, and whether any of their events was packed.
	Quiet map[string]bool `json:"quiet,omitempty"`
}

// withheldRun is consecutive events of one ledger that are withheld.
type withheldRun struct {
	events.Withheld
	Ledger string `json:"ledger"`
	Last   uint64 `json:"last"`
	Prev   string `json:"prev"`
}

func (p progress) clone() progress {
	p.Withheld = slices.Clone(p.Withheld)
	p.Quiet = maps.Clone(p.Quiet)
	return p
}

// outbox turns a ledger's events, in order, into plain messages, packs and stand-ins.
type outbox struct {
	progress
	ledger *ledger.Ledger
	// send publishes a message. standIns has those that need not be sent, since the stream has them.
	send     func(outgoing) error
	standIns map[runID]bool
	// held has the events after Through, which may yet be packed, and size their bytes.
	held []events.Event
	size int
}

// runID tells a stand-in from all others.
type runID struct {
	ledger      string
	first, last uint64
}

// withhold takes an event that the stream is not to have.
func (o *outbox) withhold(e events.Event) error {
	if err := o.release(); err != nil {
		return err
	}
	if n := len(o.Withheld); n == 0 || o.Withheld[n-1].Ledger != e.Ledger {
		parent, _ := e.Parent()
		o.Withheld = append(o.Withheld, withheldRun{Withheld: events.Withheld{From: e.Seq, Parent: parent}, Ledger: e.Ledger, Prev: e.Prev})
	}
	o.Through = e.Head()
	run := &o.Withheld[len(o.Withheld)-1]
	run.Last, run.Hash = e.Seq, o.Through.Hash
	return nil
}

// skip takes an event that the stream has already.
func (o *outbox) skip(e events.Event, hash string) error {
	if err := o.release(); err != nil {
		return err
	}
	if o.staysQuiet(e) {
		o.Quiet[e.Operation] = true // it may have been packed
	} else {
		delete(o.Quiet, e.Operation)
	}
	return o.pass(e, hash)
}

// add takes an event that the stream lacks.
func (o *outbox) add(ctx context.Context, e events.Event) error {
	packable := pack.Fits(e.Bytes()) && (isAdoption(e) || isEpilogue(e) && len(o.held) > 0 || o.staysQuiet(e))
	if !packable {
		return o.addPlain(ctx, e)
	}
	if len(o.held) > 0 && !o.joinsHeld(e) {
		if err := o.release(); err != nil {
			return err
		}
	}
	if _, known := o.Quiet[e.Operation]; !known && e.Operation != "" {
		o.Quiet[e.Operation] = false
	}
	o.held = append(o.held, e)
	o.size += len(e.Bytes()) + 1
	if e.Type == events.TypeHeadSigned { // the work is over, and no pack may start with an event that names no package
		return o.release()
	}
	return nil
}

func (o *outbox) staysQuiet(e events.Event) bool {
	_, wasQuiet := o.Quiet[e.Operation]
	return e.Operation != "" && (wasQuiet || e.Type == events.TypeOperationStarted) && isQuiet(e)
}

func (o *outbox) joinsHeld(e events.Event) bool {
	first := o.held[0]
	samePackage := e.Key == first.Key || e.Type == events.TypeHeadSigned
	return samePackage && e.Ledger == first.Ledger && o.size+len(e.Bytes()) < pack.MaxSize
}

// addPlain sends an event by itself. If it ends the quiet of a deploy, then subscribers
// get all the events of that deploy by themselves, even those that have gone in a pack.
func (o *outbox) addPlain(ctx context.Context, e events.Event) error {
	if o.Quiet[e.Operation] {
		if err := o.repeat(ctx, e.Operation); err != nil {
			return err
		}
	}
	delete(o.Quiet, e.Operation)
	if err := o.release(); err != nil {
		return err
	}
	return o.sendRun([]events.Event{e}, false)
}

// repeat sends the events of an operation that the stream has already.
func (o *outbox) repeat(ctx context.Context, operation string) error {
	for e, err := range o.ledger.Events(ctx, ledger.Query{Operation: operation}) {
		if err != nil || e.Seq > o.Through.Seq {
			return err
		}
		if err := o.send(plainMessage(e)); err != nil {
			return err
		}
	}
	return nil
}

// holdUntil returns when the events that are held back are due, or zero if they are due now.
func (o *outbox) holdUntil(now time.Time) time.Time {
	if len(o.held) == 0 {
		return time.Time{}
	}
	due := dueAt(o.held)
	if left := due.Sub(now); left <= 0 || left > HoldLimit { // the clock may have been set back
		return time.Time{}
	}
	return due
}

// release sends the events that are held back.
func (o *outbox) release() error {
	mayPack := func(e events.Event) bool {
		_, quiet := o.Quiet[e.Operation]
		return quiet || e.Operation == ""
	}
	held := o.held
	o.held, o.size = nil, 0
	for len(held) > 0 {
		n := slices.IndexFunc(held, func(e events.Event) bool { return !mayPack(e) })
		if n < 0 {
			n = len(held)
		}
		packed := n > 1 || n == 1 && len(held[0].Bytes()) >= leastPacked
		n = max(n, 1)
		if err := o.sendRun(held[:n], packed); err != nil {
			return err
		}
		held = held[n:]
	}
	return nil
}

// sendRun sends some events as a pack, or one by itself.
func (o *outbox) sendRun(run []events.Event, packed bool) error {
	if err := o.sendStandIns(run[0].Time); err != nil {
		return err
	}
	if packed {
		if err := o.send(packedMessage(run)); err != nil {
			return err
		}
	}
	for _, e := range run {
		if !packed || e.Type == events.TypeOperationFinished {
			if err := o.send(plainMessage(e)); err != nil {
				return err
			}
		}
		if e.Type == events.TypeOperationFinished {
			delete(o.Quiet, e.Operation)
		} else if packed && e.Operation != "" {
			o.Quiet[e.Operation] = true
		}
	}
	o.Through = run[len(run)-1].Head()
	return nil
}

// pass moves on beyond an event that the stream has.
func (o *outbox) pass(e events.Event, hash string) error {
	if err := o.sendStandIns(e.Time); err != nil {
		return err
	}
	if e.Type == events.TypeOperationFinished {
		delete(o.Quiet, e.Operation)
	}
	o.Through = events.Head{Seq: e.Seq, Hash: hash}
	return nil
}

// sendStandIns dates them as the event that follows, since their own times are other clusters' business.
func (o *outbox) sendStandIns(at time.Time) error {
	for _, run := range o.Withheld {
		if o.standIns[runID{run.Ledger, run.From, run.Last}] {
			continue
		}
		e, err := run.StandIn(run.Ledger, run.Last, run.Prev, at)
		if err == nil {
			err = o.send(plainMessage(e))
		}
		if err != nil {
			return err
		}
	}
	o.Withheld = nil
	return nil
}
