package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// signGrace is how long an SSH agent may still take once a call has been cancelled. One that asks nobody needs far less.
const signGrace = time.Second

// SignHead appends the Signer's signature of the ledger's newest event, unless there is no Signer or nothing new to sign.
// If the caller's events on a cluster are followed by another cluster's, it signs the last of those too, since a
// stream that holds only their cluster's events would get no signature of them otherwise.
func (c Caller) SignHead(ctx context.Context) error {
	if c.Signer == nil {
		return nil
	}
	key, writer := c.Signer.Fingerprint(), c.Writer()
	var marks []events.Mark
	err := c.Home.Ledger.View(context.WithoutCancel(ctx), func(v *ledger.View) (err error) {
		marks, err = unsignedEnds(v.Head().Seq, v.Event, writer.Actor, key)
		return err
	})
	if err != nil || len(marks) == 0 {
		return err
	}
	// The ledger is not held meanwhile, as an agent may wait for its user.
	var signatures []events.Payload
	for _, mark := range marks {
		signed := events.HeadSigned{Mark: mark, Key: key}
		signature, err := c.sign(ctx, signed.Message())
		if err != nil {
			return fmt.Errorf("the last events are not signed: %w; `decklog recover` signs them", err)
		}
		signed.Signature = string(signature)
		signatures = append(signatures, signed)
	}
	_, err = writer.Commit(ctx, events.Key{}, func(*ledger.View) (string, []events.Payload, error) { return "", signatures, nil })
	return err
}

// sign signs a message, and gives up [signGrace] after a cancel or the end of ctx.
func (c Caller) sign(ctx context.Context, message []byte) ([]byte, error) {
	cancelled, stop := c.UntilCancelled(ctx)
	defer stop()
	graced, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(cancelled, func() {
		time.AfterFunc(signGrace, func() { giveUp(context.Cause(cancelled)) })
	})()
	return c.Signer.Sign(graced, message)
}

// unsignedEnds returns the events for an actor to sign with a key, in order. They are the head, unless the key has
// signed all but its own signatures, and the actor's last event on each other cluster, unless that has a signature there.
func unsignedEnds(head uint64, read func(uint64) (events.Event, error), actor events.Actor, key string) (marks []events.Mark, err error) {
	var newest events.Event
	var headCluster string
	var headDue bool
	// byKey is the last event that the key has signed, and done the last that it has signed for this actor.
	var byKey, done uint64
	// covered has the last event of each cluster that any signature of that cluster covers.
	covered := map[string]uint64{}
	for seq := head; seq > done && seq+ledger.SigningReach > head; seq-- {
		e, err := read(seq)
		if err != nil {
			return nil, err
		}
		cluster, err := ledger.ClusterOf(e, read)
		if err != nil {
			return nil, err
		}
		if seq == head {
			newest, headCluster = e, cluster
		}
		signed, isSignature := signatureIn(e)
		switch through := signed.Mark.Head.Seq; {
		case signed.Key == key && e.Actor == actor:
			done = max(done, through)
			fallthrough
		case signed.Key == key:
			byKey = max(byKey, through)
		case seq > byKey:
			headDue = true
		}
		if isSignature {
			covered[cluster] = max(covered[cluster], signed.Mark.Head.Seq)
		} else if e.Actor == actor && seq > covered[cluster] && (cluster != headCluster || !headDue) {
			covered[cluster] = seq
			marks = append(marks, e.Mark())
		}
	}
	slices.Reverse(marks)
	if headDue {
		marks = append(marks, newest.Mark())
	}
	return marks, nil
}

func signatureIn(e events.Event) (signed events.HeadSigned, ok bool) {
	if e.Type == events.TypeHeadSigned {
		payload, _ := e.Payload() // one that cannot be read signs nothing
		signed, ok = payload.(events.HeadSigned)
	}
	return signed, ok
}

// SignOrWarn is for the end of work whose outcome a missing signature does not change.
func (c Caller) SignOrWarn(ctx context.Context) {
	if err := c.SignHead(ctx); err != nil {
		c.Notice("warning: " + err.Error())
	}
}
