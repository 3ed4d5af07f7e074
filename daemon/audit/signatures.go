package audit

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// Signatures says how far allowed signers vouch for a ledger's events.
type Signatures struct {
	Signers []Signer `json:"signers"`
	// Unsigned is the events that none of their signatures covers, and that are not among Interrupted.
	Unsigned    Spans         `json:"unsigned,omitempty"`
	Interrupted []Interrupted `json:"interrupted,omitempty"`
	// Refused says why other signatures do not count.
	Refused []string `json:"refused,omitempty"`
}

// Signer is an allowed signer, and the last event that it has signed.
type Signer struct {
	signing.Identity
	Through uint64 `json:"through"`
}

// signature is one that was found in a log, and has been checked by itself.
type signature struct {
	// at is the event that holds it, and of the one that it signs.
	at, of events.Mark
	signer signing.Identity
	// fault is nil if it is sound, and its signer allowed.
	fault error
}

// signatureSet gathers the signatures of a log. Without signers, it looks for none and requires none.
type signatureSet struct {
	signers *signing.Allowed
	// found, tails and records go by ledger.
	found   map[string][]signature
	tails   map[string]tail
	records map[string][]*interruption
	// covers are those that are yet to be judged.
	covers []*cover
}

func newSignatureSet(signers *signing.Allowed) *signatureSet {
	return &signatureSet{signers: signers, found: map[string][]signature{}, tails: map[string]tail{}, records: map[string][]*interruption{}}
}

// gather passes a log on, and checks each signature as of the time of the ledger's last other event.
func (s *signatureSet) gather(log eventLog) eventLog {
	if s.signers == nil {
		return log
	}
	return func(yield func(events.Event, error) bool) {
		clocks := map[string]time.Time{}
		for e, err := range log {
			if err == nil && e.Type == events.TypeHeadSigned {
				s.add(e, cmp.Or(clocks[e.Ledger], e.Time))
			} else if err == nil && e.Type != events.TypeWithheld { // nobody signs a stand-in, so its time proves nothing
				clocks[e.Ledger] = e.Time
				s.note(e)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

func (s *signatureSet) add(e events.Event, at time.Time) {
	payload, err := e.Payload()
	signed, _ := payload.(events.HeadSigned)
	found := signature{at: e.Mark(), of: signed.Mark, fault: err}
	if err == nil {
		found.signer, found.fault = s.signers.Verify(signed.Message(), []byte(signed.Signature), at)
	}
	if found.fault == nil && (signed.Key != found.signer.Fingerprint || e.Key != events.Key{} || e.Operation != "") {
		found.fault = errors.New("its event was changed")
	}
	s.found[e.Ledger] = append(s.found[e.Ledger], found)
	if found.fault == nil {
		s.tails[e.Ledger] = s.tails[e.Ledger].after(found.of.Head.Seq)
	}
}

// note takes an event that is no signature.
func (s *signatureSet) note(e events.Event) {
	s.tails[e.Ledger] = s.tails[e.Ledger].with(e)
	if e.Type != events.TypeInterruptionRecorded {
		return
	}
	payload, _ := e.Payload() // a record that cannot be read accounts for nothing
	if recorded, ok := payload.(events.InterruptionRecorded); ok {
		s.records[e.Ledger] = append(s.records[e.Ledger], &interruption{InterruptionRecorded: recorded, at: e.Mark(), key: e.Key})
	}
}

// cover is what the signatures among some events vouch for.
type cover struct {
	Signatures
	// signed has the events that an allowed signer has signed, and own those that hold such a signature.
	signed, own map[uint64]bool
	// fault is the first signature that is unsound, or is of an event that has changed.
	fault error

	ledgers []string
	// hash returns that of an event, or "" if it is not at hand.
	hash func(events.Mark) string
	// result is the verification that the cover is for.
	result *Verification
}

// cover checks the signatures of some ledgers, for [signatureSet.judge] to add to a result.
func (s *signatureSet) cover(ledgers []string, hash func(events.Mark) string, result *Verification) *cover {
	c := &cover{
		Signatures: Signatures{Signers: []Signer{}}, signed: map[uint64]bool{}, own: map[uint64]bool{}, ledgers: ledgers, hash: hash, result: result,
	}
	s.covers = append(s.covers, c)
	var all []signature
	for _, id := range ledgers {
		all = append(all, s.found[id]...)
	}
	for _, found := range all {
		switch at, of := found.at.Head.Seq, found.of.Head; {
		case hash(found.at) != found.at.Head.Hash:
		case errors.Is(found.fault, signing.ErrNotAllowed):
			if !slices.Contains(c.Refused, found.fault.Error()) {
				c.Refused = append(c.Refused, found.fault.Error())
			}
		case found.fault != nil:
			c.fault = cmp.Or(c.fault, fmt.Errorf("%w: the signature in event %d is not sound: %w", ledger.ErrDamaged, at, found.fault))
		case found.of.Ledger != found.at.Ledger, of.Seq >= at, hash(found.of) != "" && hash(found.of) != of.Hash:
			c.fault = cmp.Or(c.fault, fmt.Errorf("%w: event %d had another hash when it was signed, so it or an earlier one was changed", ledger.ErrDamaged, of.Seq))
		default:
			c.signed[of.Seq], c.own[at] = true, true
			c.credit(found.signer, of.Seq)
		}
	}
	return c
}

func (c *cover) credit(who signing.Identity, through uint64) {
	i := slices.IndexFunc(c.Signers, func(s Signer) bool { return s.Identity == who })
	if i < 0 {
		i, c.Signers = len(c.Signers), append(c.Signers, Signer{Identity: who})
	}
	c.Signers[i].Through = max(c.Signers[i].Through, through)
}

// walk takes the numbers of a ledger's events from the last to the first, and notes the unsigned ones. A signature
// covers those before its event back to the nearest gap, and beyond withheld events where a link leads across
// them. It reports whether the first event is covered.
func (c *cover) walk(backward iter.Seq[uint64], withheld *ledger.Withholding) (covered bool) {
	var next uint64
	for seq := range backward {
		covered = c.signed[seq] || covered && next == seq+1
		if earlier := withheld.Linked(seq); covered && earlier > 0 {
			c.signed[earlier] = true
		}
		if last := len(c.Unsigned) - 1; !covered && !c.own[seq] && last >= 0 && c.Unsigned[last].First == seq+1 {
			c.Unsigned[last].First = seq
		} else if !covered && !c.own[seq] {
			c.Unsigned = append(c.Unsigned, Span{First: seq, Last: seq})
		}
		next = seq
	}
	slices.Reverse(c.Unsigned)
	return covered
}

// judge adds each cover to its result, once the signed records of all have accounted for the interrupted
// operations of the others. It returns why the covers do not suffice, as blame words that for each ledger.
func (s *signatureSet) judge(blame func(ledger string, err error) error) (faults error) {
	about := map[string][]*interruption{}
	for _, c := range s.covers {
		for _, id := range c.ledgers {
			for _, record := range s.records[id] {
				record.signer = cmp.Or(record.signer, c.signerOf(record.at))
				about[record.Last.Ledger] = append(about[record.Last.Ledger], record)
			}
		}
	}
	for _, c := range s.covers {
		for _, id := range c.ledgers {
			for _, record := range about[id] {
				c.account(*record, s.tails[id])
			}
		}
		faults = errors.Join(faults, blame(c.result.Ledger, c.judge()))
	}
	return faults
}

// unblamed is for the errors of a source that its caller names.
func unblamed(_ string, err error) error { return err }

func (c *cover) judge() error {
	v := c.result
	v.Signatures = &c.Signatures
	switch {
	case c.fault != nil:
		*v = v.withFault(c.fault)
		return c.fault
	case len(c.Unsigned) > 0:
		reasons := slices.Insert(slices.Clone(c.Refused), 0, "no allowed signer covers "+c.Unsigned.String())
		return fmt.Errorf("ledger %s is %w: %s", v.Ledger, ErrUnproven, strings.Join(reasons, "; "))
	}
	return nil
}

// checkChain requires that signatures cover a whole chain.
func (s *signatureSet) checkChain(chain *ledger.Chain, v *Verification) error {
	return cmp.Or(s.coverChain(chain, v), s.judge(unblamed))
}

// coverChain is the part of checkChain that needs no other ledger.
func (s *signatureSet) coverChain(chain *ledger.Chain, v *Verification) error {
	if s.signers == nil {
		return nil
	} else if chain.Last().Head.Seq == 0 {
		return fmt.Errorf("ledger %s is %w: it has no events, and so no signature", v.Ledger, ErrUnproven)
	}
	c := s.cover(chain.Ledgers(), func(m events.Mark) string { return chain.Hash(m.Head.Seq) }, v)
	c.walk(chain.Backward(), chain.Withheld())
	return nil
}

// checkExcerpts requires that signatures cover what an export has of each ledger.
func (s *signatureSet) checkExcerpts(x *excerptSet, v *Verification) error {
	if s.signers == nil {
		return nil
	}
	continued := map[string][]uint64{} // the events that a covered ledger was restored from
	for i, p := range slices.Backward(x.excerpts) {
		result := v
		if len(v.Ledgers) > 0 {
			result = &v.Ledgers[i]
		}
		c := s.cover([]string{p.ledger}, func(m events.Mark) string { return cmp.Or(p.find(m.Head.Seq), &link{}).Hash }, result)
		for _, seq := range continued[p.ledger] {
			c.signed[seq] = true
		}
		covered := c.walk(func(yield func(uint64) bool) {
			for i := len(p.links) - 1; i >= 0 && yield(p.links[i].Seq); {
				i--
			}
		}, &p.withheld)
		for seq := range c.signed {
			if seq < p.first && p.ancestor != nil { // a link leads there
				continued[p.ancestor.ledger] = append(continued[p.ancestor.ledger], seq)
			}
		}
		if covered && p.links[0].Seq == p.parent.Head.Seq+1 { // a stand-in for the restore vouches for nothing
			continued[p.parent.Ledger] = append(continued[p.parent.Ledger], p.parent.Head.Seq)
		}
	}
	slices.Reverse(s.covers) // into the export's order
	faults := s.judge(unblamed)
	if errors.Is(faults, ledger.ErrDamaged) {
		*v = v.withFault(faults)
	}
	return faults
}
