package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// GitServer is a git server that creates a repository at its first push.
type GitServer struct {
	zarfstate.Server
	Route Route
	Retry Retry
	// Grant is set if the server may be Gitea, where the pull user has to be given each repository.
	Grant bool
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
}

// with tries some work on a repository until it succeeds, or may no more.
func (g GitServer) with(ctx context.Context, path string, work func(gitRemote) error) error {
	next, closeTransport := g.Route.transport()
	defer closeTransport()
	endpoint, err := transport.NewEndpoint(g.URL(path))
	if err == nil {
		loggedIn := loginTransport{refusal.AsErrors(next), g.Server}
		forGit := &http.Client{Transport: noPagesTransport{loggedIn}}
		remote := gitRemote{githttp.NewClient(forGit), &http.Client{Transport: loggedIn}, endpoint}
		err = g.Retry.do(ctx, func() error { return gitCause(work(remote)) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", g.URL(path), err)
	}
	return nil
}

// loginTransport sends the push user's password to the server, and to no other that it redirects to.
type loginTransport struct {
	next   http.RoundTripper
	server zarfstate.Server
}

func (t loginTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if own, err := url.Parse(t.server.Address); err == nil && mayLogIn(own, req.URL) {
		req = req.Clone(req.Context())
		req.SetBasicAuth(t.server.PushUsername, t.server.PushPassword)
	}
	return t.next.RoundTrip(req)
}

// noPagesTransport refuses a web page in the place of a repository's refs, which go-git would take for a damaged answer.
type noPagesTransport struct{ next http.RoundTripper }

func (t noPagesTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return resp, err
	}
	_ = resp.Body.Close()
	return nil, permanent{errors.New("the server answered with a web page, and not as git does; look for a login page or a proxy before it")}
}

// mayLogIn reports whether a URL is at a server's own address, or at the usual port for HTTPS of its host.
func mayLogIn(own, target *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	same := target.Scheme == own.Scheme && port(target) == port(own)
	upgraded := own.Scheme == "http" && target.Scheme == "https" && port(target) == "443"
	return strings.EqualFold(target.Hostname(), own.Hostname()) && (same || upgraded)
}

// call sends a request that go-git has no function for. The caller closes the answer.
func (r gitRemote) call(ctx context.Context, method, target, contentType string, body io.Reader, size int64) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", contentType)
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	} else if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, refusal.Read(resp)
	}
	return resp.Body, nil
}

// Differing returns those of some refs that the server lacks, or has at another commit.
func (g GitServer) Differing(ctx context.Context, path string, refs []events.Ref) ([]events.Ref, error) {
	theirs, err := g.refs(ctx, path)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref events.Ref) bool { return commitOf(theirs, ref.Name) == ref.Hash }), nil
}

func (g GitServer) refs(ctx context.Context, path string) (theirs map[string]plumbing.Hash, err error) {
	err = g.with(ctx, path, func(remote gitRemote) (err error) {
		theirs, err = remote.refs(ctx)
		return err
	})
	return theirs, err
}

// refs returns the hashes of a repository's refs, by their names. One that does not exist has none.
func (r gitRemote) refs(ctx context.Context) (map[string]plumbing.Hash, error) {
	session, err := r.NewUploadPackSession(r.endpoint, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	theirs, err := session.AdvertisedReferencesContext(ctx)
	if refusal.HasStatus(err, http.StatusNotFound) || errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return theirs.References, nil
}

// GitUpload says how a push is carried out, and whom to tell of it.
type GitUpload struct {
	Own      OwnBranches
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
		if ahead = update.Ahead; err != nil || len(update.Differing) == 0 {
			return err
		}
		if moves := update.moves(repo.Path); len(moves) > 0 {
			if err := u.Overwriting(moves); err != nil {
				return permanent{err}
			}
		}
		sent = append(without(sent, update.Differing), update.Differing...)
		return remote.send(ctx, update, u.Progress)
	})
	if err != nil && len(sent) > 0 {
		sent = g.arrived(ctx, repo.Path, sent)
	}
	if len(sent) > 0 {
		err = errors.Join(err, u.Pushed(sent))
	}
	if err == nil && g.Grant {
		err = g.grant(ctx, repo.Path)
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

// gitCause takes the cause out of go-git's error for a failed request, which does not unwrap.
func gitCause(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		return unexpected.Err
	}
	return err
}
