package cluster

import (
	"context"
	"net/http"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/decklog/decklog/daemon/internal/retry"
)

// awaitTurn returns once the rate limit, if there is one, lets a request go. A Lease
// is exempt, since one that waited behind a large chart's objects could be lost.
func (g guard) awaitTurn(ctx context.Context, req *http.Request) error {
	if g.limiter == nil || isStream(req) || strings.Contains(req.URL.Path, "/apis/"+coordinationv1.GroupName+"/") {
		return nil
	}
	turn := g.limiter.Reserve()
	err := retry.Pause(ctx, turn.Delay())
	if err != nil {
		turn.Cancel()
	}
	return err
}
