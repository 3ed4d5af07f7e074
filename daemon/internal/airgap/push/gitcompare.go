package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/decklog/decklog/daemon/internal/fence"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Comparison is how a repository in a package stands to the server's.
type Comparison struct {
	// Differing are the refs that a push would have to change.
	Differing []events.Ref
	// Ahead names the branches that it would leave alone, since the server's are ahead at somebody else's commit.
	Ahead []string
	// Obstacle is why the push would fail, if that can be seen.
	Obstacle error

	// commands are those for the refs that can be pushed.
	commands []*packp.Command
}

// OwnBranches lists the commits from which a branch may go back to an earlier one. It is called only if a branch is ahead on the server.
type OwnBranches func() ([]events.Branch, error)

// Compare finds what [GitServer.Push] would do. It changes nothing on the server.
func (g GitServer) Compare(ctx context.Context, repo spec.Repository, own OwnBranches) (found Comparison, err error) {
	err = g.with(ctx, repo.Path, func(remote gitRemote) error {
		theirs, err := remote.refs(ctx)
		if err != nil {
			return err
		}
		// Walking a large history does not notice the end of ctx.
		found, err = stall.Await(ctx, func() (Comparison, error) {
			c := openClone(repo.GitDir)
			defer c.Close()
			found, err := remote.compare(ctx, c, repo, theirs, own)
			pushable := err == nil && found.Obstacle == nil && len(found.commands) > 0
			if pushable && c.isShallow() {
				_, found.Obstacle = c.objectsFor(found.commands, theirs)
			}
			return found, err
		})
		return err
	})
	return found, err
}

func (r gitRemote) compare(ctx context.Context, c clone, repo spec.Repository, theirs map[string]plumbing.Hash, own OwnBranches) (found Comparison, err error) {
	var diverged []string
	for _, ref := range repo.Refs {
		command := &packp.Command{Name: plumbing.ReferenceName(ref.Name), Old: theirs[ref.Name], New: plumbing.NewHash(ref.Hash)}
		if command.Old == command.New {
			continue
		}
		way, err := r.directionOf(ctx, c, command)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			found.Obstacle = c.explain(err)
		} else if err != nil {
			return found, err
		}
		if way == backward {
			pushed, err := own()
			if err != nil {
				return found, permanent{err}
			}
			if !slices.Contains(pushed, events.Branch{Repository: repo.Path, Ref: events.Ref{Name: ref.Name, Hash: command.Old.String()}}) {
				found.Ahead = append(found.Ahead, command.Name.Short())
				continue
			}
		}
		found.Differing = append(found.Differing, ref)
		if way == apart {
			diverged = append(diverged, fmt.Sprintf("the server has %s at %.10s, and the package at %.10s, which does not follow from that", command.Name, command.Old, command.New))
		} else {
			found.commands = append(found.commands, command)
		}
	}
	if len(diverged) > 0 && found.Obstacle == nil {
		found.Obstacle = fmt.Errorf("%s; decklog forces no push over that, so delete the ref there if the package is right", strings.Join(diverged, "; "))
	}
	return found, nil
}

// direction is where a command would move a ref.
type direction int

const (
	// apart is for a branch that has diverged, and for any tag that exists.
	apart direction = iota
	forward
	backward
)

func (r gitRemote) directionOf(ctx context.Context, c clone, command *packp.Command) (direction, error) {
	switch {
	case command.Old.IsZero():
		return forward, nil
	case !command.Name.IsBranch():
		return apart, nil
	}
	if err := r.fetch(ctx, c, command); err != nil {
		return apart, err
	}
	// In a shallow clone, one of the two walks may run out of history while the other has the answer.
	isForward, forwardErr := c.leadsTo(command.Old, command.New)
	if isForward {
		return forward, nil
	}
	isBackward, backwardErr := c.leadsTo(command.New, command.Old)
	if isBackward {
		return backward, nil
	}
	return apart, cmp.Or(forwardErr, backwardErr)
}

// fetch gets the commit that a command would replace, unless the clone has it.
func (r gitRemote) fetch(ctx context.Context, c clone, command *packp.Command) error {
	if c.has(command.Old) {
		return nil
	}
	session, err := r.NewUploadPackSession(r.endpoint, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	request := packp.NewUploadPackRequest()
	request.Wants, request.Haves = []plumbing.Hash{command.Old}, []plumbing.Hash{command.New}
	pack, err := session.UploadPack(fence.Reading(ctx), request) // git fetches by POST
	if err != nil {
		return err
	}
	defer pack.Close()
	return packfile.UpdateObjectStorage(c.Storage, pack)
}
