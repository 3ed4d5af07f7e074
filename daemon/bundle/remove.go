package bundle

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const notDeployed = "it is not deployed"

// Remove removes the members, last first, each by its own record. It returns as [Run.Deploy] does.
// If prepare is not nil, it may complete each member's request.
func (r Run) Remove(ctx context.Context, prepare func(*operation.Request)) ([]Result, error) {
	members := slices.Clone(r.Bundle.Members)
	slices.Reverse(members)
	skipped, err := r.planRemoval(ctx, members)
	if err != nil {
		return nil, err
	}
	return inTurn(members, skipped, func(result *Result) {
		req := r.requestFor(result.Member)
		if prepare != nil {
			prepare(&req)
		}
		ended, err := r.Runner.Remove(ctx, req, nil, nil)
		if err == nil && ended.Operation == nil {
			result.Skipped = notDeployed
		}
		result.record(err, ended)
	})
}

func (r Run) planRemoval(ctx context.Context, members []*load.Member) (skipReasons, error) {
	ctx, stop := r.Runner.Interruptible(ctx)
	defer stop()
	skipped := skipReasons{}
	for _, m := range members {
		p, err := r.Runner.Current(ctx, r.requestFor(m))
		if err != nil {
			return nil, err
		}
		skipped[m] = skipRemoval(p, p.Definition.Bundle(), r.Bundle.Name)
	}
	return skipped, nil
}

// skipRemoval says why the removal of the named bundle leaves a package alone, or returns "".
func skipRemoval(p *projector.Package, deployedFrom events.Bundle, name string) string {
	switch {
	case !p.Live() && !p.Unfinished():
		return notDeployed
	case string(p.Definition.Package["kind"]) == `"ZarfInitConfig"`:
		return "it is for `zarf init`, which `zarf destroy` undoes"
	case deployedFrom.Name != "" && deployedFrom.Name != name:
		return "it was last deployed from the bundle " + deployedFrom.String()
	}
	return ""
}
