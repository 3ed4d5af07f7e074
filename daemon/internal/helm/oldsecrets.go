package helm

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// lastLookTimeout bounds the reading of old revisions for a call that has been stopped, and has yet to say why.
const lastLookTimeout = 2 * time.Second

// LearnOldSecrets tells the redactor the secrets of the old revisions that no step has needed. It comes before any
// text from the cluster is shown or recorded, since a pod or a server may still know an old password.
func (c *Client) LearnOldSecrets(ctx context.Context) error {
	limit := lookTimeout
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		limit = lastLookTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := c.records.TeachOutlined(ctx); err != nil {
		err = fmt.Errorf("cannot read the old revisions, whose secrets have to be masked: %w", err)
		c.unlearned.Store(&err)
		return err
	}
	c.unlearned.Store(nil)
	return nil
}

// Quote returns a text from the cluster once the redactor can mask it, and otherwise says why it is withheld.
func (c *Client) Quote(ctx context.Context, text string) string {
	_ = c.LearnOldSecrets(ctx) // Vetted knows how that went
	return c.Vetted(text)
}

// Vetted is [Client.Quote] for a text before which [Client.LearnOldSecrets] has been called, if it had to be.
func (c *Client) Vetted(text string) string {
	if err := c.CannotMask(); err != nil && text != "" {
		return fmt.Sprintf("(the text is withheld: %v)", err)
	}
	return text
}

// CannotMask returns why the last [Client.LearnOldSecrets] has failed, or nil.
func (c *Client) CannotMask() error {
	if err := c.unlearned.Load(); err != nil {
		return *err
	}
	return nil
}

// message returns the text of a failure without its secrets.
func (c *Client) message(ctx context.Context, text string) string {
	return c.redactor.Message(c.Quote(ctx, text))
}

// masked returns an error, which may be nil, without its secrets.
func (c *Client) masked(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(c.message(ctx, err.Error()))
}
