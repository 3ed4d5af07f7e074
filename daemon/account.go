package daemon

import "context"

// recordInterruptions accounts for the unsigned events of the settled operations in the daemon's own cluster.
func (d *daemon) recordInterruptions(ctx context.Context) error {
	if !d.config.Settle || d.config.Signer == nil {
		return nil
	}
	at, err := d.reachOwn(ctx)
	if err != nil {
		return err
	}
	history, err := d.history(ctx)
	if err != nil || !history.Shared() {
		return err
	}
	return d.runner.RecordInterruptions(ctx, at, history)
}
