package mirror

import (
	"context"

	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// Attach is like [Open], for a reader that stays beside a publisher. It neither starts an embedded server
// nor keeps one from stopping, either of which would keep the publisher from running that server.
func Attach(ctx context.Context, config Config, dir string) (*Mirror, error) {
	if config.Shared() {
		return Open(ctx, config, dir)
	}
	url, err := embedded.RunningURL(dir)
	if err != nil {
		return nil, err
	}
	return connectWithin(ctx, Config{URL: url, embedded: true})
}
