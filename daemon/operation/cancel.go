package operation

import (
	"context"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// CancelOperation asks the owner of a package's open operation to stop, and
// returns that operation's id, or "" if none is open. It does not wait.
func (r *Runner) CancelOperation(ctx context.Context, key events.Key) (string, error) {
	return r.requestCancel(ctx, key, "decklog cancel")
}

func (r *Runner) requestCancel(ctx context.Context, key events.Key, via string) (operation string, err error) {
	_, err = r.record(ctx, key, func(p *projector.Package) (string, []events.Payload) {
		if !p.Open() {
			return "", nil
		}
		if operation = p.Operation.ID; p.Operation.Cancelled {
			return "", nil
		}
		return operation, []events.Payload{events.CancelRequested{Via: via}}
	})
	return operation, err
}
