package push

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/revlist"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// packWindow is git's own default for how far it looks for deltas.
const packWindow = 10

// gitUpdate is a push that is ready to be sent.
type gitUpdate struct {
	refs []events.Ref
	// moves are those of refs that the server has already.
	moves []events.Move
	ahead []string
	// file holds the request, which go-git's own push would keep in memory.
	file string
}

// offer asks the server which refs a push would meet.
func (r gitRemote) offer(ctx context.Context) (*packp.AdvRefs, error) {
	session, err := r.NewReceivePackSession(r.endpoint, r.auth)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.AdvertisedReferencesContext(ctx)
}

// prepare compares a repository with the server's, and packs what that lacks.
func (r gitRemote) prepare(ctx context.Context, repo spec.Repository, own func() ([]events.Branch, error)) (u gitUpdate, err error) {
	theirs, err := r.offer(ctx)
	if err != nil {
		return u, err
	}
	c := openClone(repo.GitDir)
	defer c.Close()

	request := packp.NewReferenceUpdateRequestFromCapabilities(theirs.Capabilities)
	for _, ref := range repo.Refs {
		command := &packp.Command{Name: plumbing.ReferenceName(ref.Name), Old: theirs.References[ref.Name], New: plumbing.NewHash(ref.Hash)}
		if command.Old == command.New {
			continue
		}
		forward, err := r.movesForward(ctx, c, command)
		if err != nil {
			return u, err
		}
		if !forward {
			pushed, err := own()
			if err != nil {
				return u, permanent{err}
			}
			if !slices.Contains(pushed, events.Branch{Repository: repo.Path, Ref: events.Ref{Name: ref.Name, Hash: command.Old.String()}}) {
				u.ahead = append(u.ahead, command.Name.Short())
				continue
			}
		}
		request.Commands, u.refs = append(request.Commands, command), append(u.refs, ref)
		if !command.Old.IsZero() {
			u.moves = append(u.moves, events.Move{Repository: repo.Path, Name: ref.Name, From: command.Old.String(), To: ref.Hash})
		}
	}
	if u.file = filepath.Join(repo.GitDir, "request"); len(u.refs) > 0 {
		if err := c.writeRequest(u.file, request, slices.Collect(maps.Values(theirs.References))); err != nil {
			return u, permanent{fmt.Errorf("pack the repository: %w", err)}
		}
	}
	return u, nil
}

// movesForward reports whether a command adds to a ref, and returns an error if the two sides have gone apart.
func (r gitRemote) movesForward(ctx context.Context, c clone, command *packp.Command) (bool, error) {
	if command.Old.IsZero() {
		return true, nil
	}
	if command.Name.IsBranch() {
		if err := r.fetch(ctx, c, command); err != nil {
			return false, err
		}
		if forward, err := c.leadsTo(command.Old, command.New); forward || err != nil {
			return forward, err
		}
		if behind, err := c.leadsTo(command.New, command.Old); behind || err != nil {
			return false, err
		}
	}
	return false, permanent{fmt.Errorf("the server has %s at %.10s, and the package at %.10s, which does not follow from that; "+
		"decklog forces no push over that, so delete the ref there if the package is right", command.Name, command.Old, command.New)}
}

// fetch gets the commit that a command would replace, unless the clone has it.
func (r gitRemote) fetch(ctx context.Context, c clone, command *packp.Command) error {
	if c.has(command.Old) {
		return nil
	}
	session, err := r.NewUploadPackSession(r.endpoint, r.auth)
	if err != nil {
		return err
	}
	defer session.Close()
	request := packp.NewUploadPackRequest()
	request.Wants, request.Haves = []plumbing.Hash{command.Old}, []plumbing.Hash{command.New}
	pack, err := session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer pack.Close()
	return packfile.UpdateObjectStorage(c.Storage, pack)
}

// writeRequest writes a request's commands, and then the objects that those need and the server's commits lack.
func (c clone) writeRequest(path string, request *packp.ReferenceUpdateRequest, theirs []plumbing.Hash) error {
	var wanted []plumbing.Hash
	for _, command := range request.Commands {
		wanted = append(wanted, command.New)
	}
	objects, err := revlist.Objects(c, wanted, theirs)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if err = request.Encode(out); err == nil {
		_, err = packfile.NewEncoder(out, c.Storage, false).Encode(objects, packWindow)
	}
	return errors.Join(err, out.Flush(), file.Close())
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
	err = r.post(ctx, io.NopCloser(&blobBody{content: file, meter: m}), m.total)
	return cmp.Or(stop(), err)
}

// post sends a push's commands and its pack, and reads the server's verdict.
func (r gitRemote) post(ctx context.Context, request io.Reader, size int64) error {
	answer, err := r.call(ctx, http.MethodPost, r.endpoint.String()+"/git-receive-pack", "application/x-git-receive-pack-request", request, size)
	if err != nil {
		return err
	}
	defer answer.Close()
	report := packp.NewReportStatus()
	if err := report.Decode(answer); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	} else if err := report.Error(); err != nil {
		return permanent{fmt.Errorf("the server refused the push: %w", err)}
	}
	return nil
}
