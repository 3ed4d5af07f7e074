package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/session"
)

// Remove runs the finalizer steps of the components that the globs name, or of
// all, less those that an earlier removal finished and those in skip. For a
// package that is already removed, the result has no operation.
func (r *Runner) Remove(ctx context.Context, req Request, components, skip []string) (Result, error) {
	req = req.withDefaults(nil)
	return session.Write(ctx, r.caller(), req.Site, req.Key, session.Terms{}, func(s *session.Owned) (Result, error) {
		return removal.Run(s, req.options(), components, skip)
	})
}

// ServeDeletion answers the deletion of a Package resource, if there is one,
// with a removal. It does so once: after a failure, the next move is a person's.
func (r *Runner) ServeDeletion(ctx context.Context, req Request) error {
	req = req.withDefaults(nil)
	return session.Do(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) error { return removal.ServeDeletion(s, req.options()) })
}
