package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/ledger"
)

// OnSlowWait returns a context under which notice is called with the reason for each slow wait outside the
// cluster: for the ledger's lock, the SSH agent, git, a credential helper, a post-renderer or a server.
// The packages load and signing heed it too.
func OnSlowWait(ctx context.Context, notice func(string)) context.Context {
	return stall.OnSlow(ledger.OnSlowLock(ctx, notice), notice)
}
