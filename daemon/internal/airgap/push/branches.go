package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/decklog/decklog/events"
)

// Resolve returns some branches as the server has them, in their order. One that it lacks has no hash.
func (g GitServer) Resolve(ctx context.Context, branches []events.Branch) ([]events.Branch, error) {
	repositories := map[string]map[string]plumbing.Hash{}
	resolved := make([]events.Branch, len(branches))
	for i, branch := range branches {
		if _, asked := repositories[branch.Repository]; !asked {
			refs, err := g.refs(ctx, branch.Repository)
			if err != nil {
				return nil, err
			}
			repositories[branch.Repository] = refs
		}
		branch.Hash = commitOf(repositories[branch.Repository], branch.Name)
		resolved[i] = branch
	}
	return resolved, nil
}

// commitOf returns "" for a ref that is not among some.
func commitOf(refs map[string]plumbing.Hash, name string) string {
	if hash, exists := refs[name]; exists {
		return hash.String()
	}
	return ""
}

// Move points branches at commits that the server has. It makes every move that it can, and returns those that were still to be made.
func (g GitServer) Move(ctx context.Context, moves []events.Move) (due []events.Move, err error) {
	for _, move := range moves {
		var wasDue bool // it stays set, since a try that follows a lost answer finds the move made
		err = errors.Join(err, g.with(ctx, move.Repository, func(remote gitRemote) error {
			sent, err := remote.moveBranch(ctx, move)
			wasDue = wasDue || sent
			return err
		}))
		if wasDue {
			due = append(due, move)
		}
	}
	return due, err
}

// moveBranch names the commit that it replaces, so the server refuses if somebody has pushed meanwhile.
func (r gitRemote) moveBranch(ctx context.Context, move events.Move) (sent bool, _ error) {
	theirs, err := r.offer(ctx)
	if err != nil {
		return false, err
	}
	if due, err := isDue(move, commitOf(theirs.References, move.Name)); err != nil {
		return false, fmt.Errorf("%s: %w", move.Name, err)
	} else if !due {
		return false, nil
	}
	request := newRequest(theirs, &packp.Command{Name: plumbing.ReferenceName(move.Name), Old: theirs.References[move.Name], New: plumbing.NewHash(move.To)})
	var body bytes.Buffer
	if err := request.Encode(&body); err != nil {
		return false, err
	}
	// The protocol wants a pack even if no object is to be sent.
	if _, err := packfile.NewEncoder(&body, memory.NewStorage(), false).Encode(nil, 0); err != nil {
		return false, err
	}
	return true, r.post(ctx, request, &body, int64(body.Len()))
}
