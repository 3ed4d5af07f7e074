package session

import (
	"context"
	"fmt"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// signGrace is how long an SSH agent may still take once a call has been cancelled. One that asks nobody needs far less.
const signGrace = time.Second

// SignHead appends the Signer's signature of the ledger's newest event, unless there is no Signer or nothing new to sign.
func (c Caller) SignHead(ctx context.Context) error {
	if c.Signer == nil {
		return nil
	}
	signed := events.HeadSigned{Key: c.Signer.Fingerprint()}
	err := c.Home.Ledger.View(context.WithoutCancel(ctx), func(v *ledger.View) (err error) {
		signed.Mark, err = unsignedHead(v, signed.Key)
		return err
	})
	if err != nil || signed.Mark.Head.Seq == 0 {
		return err
	}
	// The ledger is not held meanwhile, as an agent may wait for its user.
	signature, err := c.sign(ctx, signed.Message())
	if err != nil {
		return fmt.Errorf("the last events are not signed: %w; `decklog recover` signs them", err)
	}
	signed.Signature = string(signature)
	_, err = c.Writer().Commit(ctx, events.Key{}, func(*ledger.View) (string, []events.Payload, error) {
		return "", []events.Payload{signed}, nil
	})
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

// unsignedHead returns the mark of the newest event, or zero if that is a key's signature of the one before it.
func unsignedHead(v *ledger.View, key string) (events.Mark, error) {
	if v.Head().Seq == 0 {
		return events.Mark{}, nil
	}
	last, err := v.Event(v.Head().Seq)
	if err != nil {
		return events.Mark{}, err
	}
	payload, err := last.Payload()
	if signed, ok := payload.(events.HeadSigned); ok && signed.Key == key && signed.Mark.Head.Seq == last.Seq-1 {
		return events.Mark{}, nil
	}
	return last.Mark(), err
}

// SignOrWarn is for the end of work whose outcome a missing signature does not change.
func (c Caller) SignOrWarn(ctx context.Context) {
	if err := c.SignHead(ctx); err != nil {
		c.Notice("warning: " + err.Error())
	}
}
