package push

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// GitServer is a git server that creates a repository at its first push.
type GitServer struct {
	zarfstate.Server
	Route Route
	Retry Retry
	// Gitea is set if the pull user has to be given each repository.
	Gitea bool
}

// URL returns where a repository is, by its path.
func (g GitServer) URL(path string) string {
	return strings.TrimSuffix(g.Address, "/") + "/" + g.PushUsername + "/" + path
}

// gitRemote is one repository on a server.
type gitRemote struct {
	transport.Transport
	client   *http.Client
	endpoint *transport.Endpoint
	auth     *githttp.BasicAuth
}

// with tries some work on a repository until it succeeds, or may no more.
func (g GitServer) with(ctx context.Context, path string, work func(gitRemote) error) error {
	client, closeClient := g.Route.client()
	defer closeClient()
	endpoint, err := transport.NewEndpoint(g.URL(path))
	if err == nil {
		remote := gitRemote{githttp.NewClient(client), client, endpoint, &githttp.BasicAuth{Username: g.PushUsername, Password: g.PushPassword}}
		err = g.Retry.do(ctx, func() error { return gitCause(work(remote)) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", g.URL(path), err)
	}
	return nil
}

// call sends a request as the push user. The caller closes the answer.
func (r gitRemote) call(ctx context.Context, method, url, contentType string, body io.Reader, size int64) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", contentType)
	r.auth.SetAuth(req)
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	} else if resp.StatusCode >= http.StatusMultipleChoices {
		_ = resp.Body.Close()
		return nil, refusal{status: resp.StatusCode}
	}
	return resp.Body, nil
}

// Differing returns those of some refs that the server lacks, or has at another commit.
func (g GitServer) Differing(ctx context.Context, path string, refs []events.Ref) ([]events.Ref, error) {
	theirs, err := g.refs(ctx, path)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref events.Ref) bool { return theirs[ref.Name] == ref.Hash }), nil
}

// refs returns the hashes of a repository's refs, by their names. One that does not exist has none.
func (g GitServer) refs(ctx context.Context, path string) (map[string]string, error) {
	hashes := map[string]string{}
	return hashes, g.with(ctx, path, func(remote gitRemote) error {
		session, err := remote.NewUploadPackSession(remote.endpoint, remote.auth)
		if err != nil {
			return err
		}
		defer session.Close()
		theirs, err := session.AdvertisedReferencesContext(ctx)
		if errors.Is(err, transport.ErrRepositoryNotFound) || errors.Is(err, transport.ErrEmptyRemoteRepository) {
			return nil
		} else if err != nil {
			return err
		}
		for name, hash := range theirs.References {
			hashes[name] = hash.String()
		}
		return nil
	})
}

// GitUpload says how a push is carried out, and whom to tell of it.
type GitUpload struct {
	// Own lists the commits from which a branch may go back to an earlier one. It is called only if a branch is ahead on the server.
	Own      func() ([]events.Branch, error)
	Progress func(string)
	// Overwriting is called with the server's branches that are to move, if any are, before they do.
	Overwriting func([]events.Move) error
	// Pushed is called with the refs that have changed, if any have, even if the push then fails.
	Pushed func([]events.Ref) error
}

// Push sends a repository's branches and tags, and overwrites nobody else's commit.
// It returns the branches that it has left alone, since the server's are ahead.
func (g GitServer) Push(ctx context.Context, repo spec.Repository, u GitUpload) (ahead []string, err error) {
	// If the answer to a push is lost, the next try finds nothing to send.
	var sent []events.Ref
	err = g.with(ctx, repo.Path, func(remote gitRemote) error {
		// Walking and packing a large history do not notice the end of ctx.
		update, err := stall.Await(ctx, func() (gitUpdate, error) { return remote.prepare(ctx, repo, u.Own) })
		if ahead = update.ahead; err != nil || len(update.refs) == 0 {
			return err
		}
		if len(update.moves) > 0 {
			if err := u.Overwriting(update.moves); err != nil {
				return permanent{err}
			}
		}
		sent = append(without(sent, update.refs), update.refs...)
		return remote.send(ctx, update, u.Progress)
	})
	if err != nil && len(sent) > 0 {
		sent = g.arrived(ctx, repo.Path, sent)
	}
	if len(sent) > 0 {
		err = errors.Join(err, u.Pushed(sent))
	}
	if err == nil && g.Gitea {
		err = g.with(ctx, repo.Path, func(remote gitRemote) error { return g.grant(ctx, remote, repo.Path) })
	}
	return ahead, err
}

// arrived looks briefly for those of some refs that a failed push has changed all the same.
func (g GitServer) arrived(ctx context.Context, path string, sent []events.Ref) []events.Ref {
	ctx, cancel := arrivalContext(ctx)
	defer cancel()
	g.Retry = Retry{}
	differing, err := g.Differing(ctx, path, sent)
	if err != nil {
		return nil
	}
	return without(sent, differing)
}

func without(refs, some []events.Ref) []events.Ref {
	drop := map[events.Ref]bool{}
	for _, ref := range some {
		drop[ref] = true
	}
	return slices.DeleteFunc(refs, func(ref events.Ref) bool { return drop[ref] })
}

// grant lets Gitea's pull user read a repository.
func (g GitServer) grant(ctx context.Context, remote gitRemote, path string) error {
	const permission = `{"permission":"read"}`
	url := fmt.Sprintf("%s/api/v1/repos/%s/%s/collaborators/%s", strings.TrimSuffix(g.Address, "/"), g.PushUsername, strings.TrimSuffix(path, ".git"), g.PullUsername)
	answer, err := remote.call(ctx, http.MethodPut, url, "application/json", strings.NewReader(permission), int64(len(permission)))
	if err != nil {
		return fmt.Errorf("let %s read it: %w", g.PullUsername, err)
	}
	return answer.Close()
}

// gitCause takes the cause out of go-git's errors, which do not unwrap.
func gitCause(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if answer, ok := errors.AsType[*githttp.Err](err); ok {
		return refusal{status: answer.StatusCode()}
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return refusal{status: http.StatusUnauthorized}
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return refusal{status: http.StatusForbidden}
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return refusal{http.StatusNotFound, "it has to create a repository at its first push"}
	}
	return err
}
