package push

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// packWindow is git's own default for how far it looks for deltas.
const packWindow = 10

// gitUpdate is a push that is ready to be sent.
type gitUpdate struct {
	Comparison
	request *packp.ReferenceUpdateRequest
	// file holds the request, which go-git's own push would keep in memory.
	file string
}

// moves returns the changes to refs that the server has already.
func (u gitUpdate) moves(repository string) (moves []events.Move) {
	for _, command := range u.commands {
		if !command.Old.IsZero() {
			moves = append(moves, events.Move{Repository: repository, Name: command.Name.String(), From: command.Old.String(), To: command.New.String()})
		}
	}
	return moves
}

// offer asks the server which refs a push would meet.
func (r gitRemote) offer(ctx context.Context) (*packp.AdvRefs, error) {
	session, err := r.NewReceivePackSession(r.endpoint, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	theirs, err := session.AdvertisedReferencesContext(ctx)
	if refusal.HasStatus(err, http.StatusNotFound) {
		return nil, fmt.Errorf("%w; it has to create a repository at its first push", refusal.As(err))
	}
	return theirs, err
}

// newRequest returns a push that asks for the server's verdict, and for the side band on which its hooks speak.
func newRequest(theirs *packp.AdvRefs, commands ...*packp.Command) *packp.ReferenceUpdateRequest {
	request := packp.NewReferenceUpdateRequestFromCapabilities(theirs.Capabilities)
	request.Commands = commands
	if theirs.Capabilities.Supports(capability.Sideband64k) {
		_ = request.Capabilities.Set(capability.Sideband64k) // it fails only for wrong arguments
	}
	return request
}

// prepare compares a repository with the server's, and packs what that lacks.
func (r gitRemote) prepare(ctx context.Context, repo spec.Repository, own OwnBranches) (u gitUpdate, err error) {
	theirs, err := r.offer(ctx)
	if err != nil {
		return u, err
	}
	c := openClone(repo.GitDir)
	defer c.Close()

	switch u.Comparison, err = r.compare(ctx, c, repo, theirs.References, own); {
	case err != nil, len(u.Differing) == 0:
		return u, err
	case u.Obstacle != nil:
		return u, permanent{u.Obstacle}
	}
	objects, err := c.objectsFor(u.commands, theirs.References)
	if err != nil {
		return u, permanent{err}
	}
	u.request = newRequest(theirs, u.commands...)
	u.file = filepath.Join(repo.GitDir, "request")
	if err := c.writeRequest(u.file, u.request, objects); err != nil {
		return u, permanent{fmt.Errorf("pack the repository: %w", err)}
	}
	return u, nil
}

// writeRequest writes a request's commands, and then a pack of some objects.
func (c clone) writeRequest(path string, request *packp.ReferenceUpdateRequest, objects []plumbing.Hash) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if err = request.Encode(out); err == nil {
		_, err = packfile.NewEncoder(out, c.Storage, false).Encode(objects, packWindow)
	}
	return cmp.Or(err, out.Flush(), file.Close())
}

func (r gitRemote) send(ctx context.Context, u gitUpdate, progress func(string)) error {
	file, err := os.Open(u.file)
	if err != nil {
		return err
	}
	defer os.Remove(u.file)
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	m := &meter{total: info.Size()}
	stop := m.report(ctx, progress)
	err = r.post(ctx, u.request, io.NopCloser(&blobBody{content: file, meter: m}), m.total)
	return cmp.Or(stop(), err)
}

// post sends the body of a request, which is its commands and its pack, and reads the server's verdict.
func (r gitRemote) post(ctx context.Context, request *packp.ReferenceUpdateRequest, body io.Reader, size int64) error {
	answer, err := r.call(ctx, http.MethodPost, r.endpoint.String()+"/git-receive-pack", "application/x-git-receive-pack-request", body, size)
	if err != nil {
		return err
	}
	defer answer.Close()

	var verdict io.Reader = answer
	var said remarks
	if request.Capabilities.Supports(capability.Sideband64k) {
		bands := sideband.NewDemuxer(sideband.Sideband64k, answer)
		bands.Progress = &said
		verdict = bands
	}
	report := packp.NewReportStatus()
	if err := report.Decode(verdict); err != nil {
		return fmt.Errorf("read the server's answer: %w%s", err, said)
	}
	_, _ = io.Copy(io.Discard, verdict) // the hooks that follow a push run until the answer ends
	if err := report.Error(); err != nil {
		return permanent{fmt.Errorf("the server refused the push: %s%s", refusal.Line(err.Error()), said)}
	}
	return nil
}

// remarks holds the start of what a server and its hooks have printed.
type remarks []byte

func (r *remarks) Write(p []byte) (int, error) {
	if len(*r) < refusal.MaxRead {
		*r = append(*r, p...)
	}
	return len(p), nil
}

// String returns them as the end of a message.
func (r remarks) String() string {
	if text := refusal.Line(string(r)); text != "" {
		return "; it said: " + text
	}
	return ""
}
