package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// pushRepository sends the git server what it lacks of one repository.
type pushRepository struct{ pushing }

func (p *pushRepository) repository() spec.Repository {
	all := p.component().Repositories
	return all[slices.IndexFunc(all, func(r spec.Repository) bool { return r.Name == p.step.Repository.Name })]
}

func (p *pushRepository) Check(ctx context.Context, _ Plan) error {
	servers, err := p.Servers(ctx)
	if err == nil && servers.Git.Address == "" {
		return fmt.Errorf("component %s has git repositories, and Zarf's state names no git server; run `zarf init --components git-server`, or pass --connected", p.step.Component)
	}
	return err
}

// look does some work on the git server that changes nothing, briefly and only once.
func (p *pushRepository) look(ctx context.Context, opts spec.PushOptions, work func(context.Context, push.GitServer) error) (push.GitServer, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	servers, err := p.Servers(ctx)
	if err != nil {
		return push.GitServer{}, err
	}
	server := servers.GitServer(opts, push.Retry{})
	return server, work(ctx, server)
}

func (p *pushRepository) Preview(ctx context.Context, _ Plan) (Preview, error) {
	repository := p.repository()
	var found push.Comparison
	server, err := p.look(ctx, p.Deploy.Source.Built.Push, func(ctx context.Context, server push.GitServer) (err error) {
		found, err = server.Compare(ctx, repository, p.Deploy.PushedBefore)
		return err
	})
	if err != nil {
		p.Warn(fmt.Sprintf("it is not known whether %s would be pushed: %s", repository.Name, err))
		return Preview{Pushes: []diff.Push{{Kind: diff.Repository, Name: repository.Name, Unknown: true}}}, nil
	}
	url := server.URL(repository.Path)
	warnings := p.warningsOfAhead(url, found.Ahead)
	if len(found.Differing) == 0 {
		return Preview{Warnings: warnings}, nil
	}
	planned := diff.Push{Kind: diff.Repository, Name: repository.Name, As: []string{url}, Refs: found.Differing}
	if found.Obstacle != nil {
		planned.Failure = p.Redactor.Message(found.Obstacle.Error())
	}
	return Preview{Pushes: []diff.Push{planned}, Warnings: warnings}, nil
}

func (p *pushRepository) warningsOfAhead(url string, branches []string) []string {
	if len(branches) == 0 {
		return nil
	}
	return []string{p.Redactor.Secrets(fmt.Sprintf("%s stays ahead of the package in %s, at a commit that is not on the package's record; "+
		"if the package is right, delete the branch there and deploy again", url, strings.Join(branches, ", ")))}
}

func (p *pushRepository) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	servers, err := p.Servers(ctx)
	if err != nil {
		return p.outcome(events.ReasonPushFailed, err), nil
	}
	server, repository, changed := servers.GitServer(p.Deploy.Source.Built.Push, p.retry(t.Package.Operation.Policy)), p.repository(), false
	ahead, err := server.Push(ctx, repository, push.GitUpload{
		Progress: t.Waiting, Own: p.Deploy.PushedBefore,
		Overwriting: func(branches []events.Move) error {
			return t.Record(events.MovesAnnounced{StepRef: p.step.StepRef, Moves: events.Moves{Branches: branches}})
		},
		Pushed: func(refs []events.Ref) error {
			changed = true
			return t.Record(events.RepositoryPushed{StepRef: p.step.StepRef, Repository: events.Repository{Name: repository.Name, Refs: refs}, As: server.URL(repository.Path)})
		},
	})
	for _, warning := range p.warningsOfAhead(server.URL(repository.Path), ahead) {
		p.Warn(warning)
	}
	if err == nil && !changed {
		return p.unchanged("the git server has " + repository.Name), nil
	}
	return p.outcome(events.ReasonPushFailed, err), nil
}

// Resolve asks the server, and records the refs that got there without their event.
func (p *pushRepository) Resolve(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	found := *p.step.Repository
	path, saved := p.Exec.Repositories[found.Name]
	if !saved {
		return p.local.Resolve(ctx, t)
	}
	var differing []events.Ref
	server, err := p.look(ctx, p.Exec.Push, func(ctx context.Context, server push.GitServer) (err error) {
		differing, err = server.Differing(ctx, path, found.Refs)
		return err
	})
	if err != nil {
		return p.interrupted("", err), nil
	}
	url := server.URL(path)
	var lacking string
	if len(differing) > 0 {
		lacking = fmt.Sprintf("%s lacks %d of the %d refs", url, len(differing), len(found.Refs))
	} else if server.Grant {
		lacking = "the pull user may not have been given " + url
	}
	found.Refs = slices.DeleteFunc(slices.Clone(found.Refs), func(ref events.Ref) bool { return slices.Contains(differing, ref) })
	if len(found.Refs) > 0 && len(t.Package.Operation.Step(p.step.ID).Pushed) == 0 {
		err = t.Record(events.RepositoryPushed{StepRef: p.step.StepRef, Repository: found, As: url, Found: true})
	}
	return p.interrupted(lacking, nil), err
}
