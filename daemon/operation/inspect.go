package operation

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Current returns a package as its cluster has it on record, whoever deployed it. It writes nothing.
func (r *Runner) Current(ctx context.Context, req Request) (*projector.Package, error) {
	req = req.withDefaults(nil)
	return session.Read(ctx, r.caller(), req.Site, req.Key, (*session.Session).Preview)
}

// Unhealthy is an object of a release that is not ready, or whose pods are in trouble.
type Unhealthy struct {
	Release events.Release
	Object  events.Object
	// State says what it lacks.
	State    string
	Troubles []events.Trouble
}

// Health looks at the objects of each of a package's releases, and returns those that are
// unhealthy now. It writes nothing, to the cluster or to the ledger.
func (r *Runner) Health(ctx context.Context, at *Site, p *projector.Package) ([]Unhealthy, error) {
	return session.Read(ctx, r.caller(), at, p.Key, func(s *session.Session) (all []Unhealthy, _ error) {
		for _, chart := range p.Charts() {
			pending, err := s.Helm.Unhealthy(s.Ctx, chart.Release)
			if err != nil {
				return nil, fmt.Errorf("release %s: %s", chart.Release, s.Redactor.Message(err.Error()))
			}
			for _, object := range pending {
				u := Unhealthy{Release: chart.Release, Object: object.Object}
				for _, symptom := range object.Symptoms {
					u.Troubles = append(u.Troubles, symptom.Masked(s.Redactor))
				}
				u.State = s.Redactor.Message(object.State())
				all = append(all, u)
			}
		}
		return all, nil
	})
}

// DiffRevisions adds the values of the fields, from Helm's records, to a comparison of two generations.
// A release of which Helm no longer has both revisions stays as it is, with a warning.
func (r *Runner) DiffRevisions(ctx context.Context, at *Site, key events.Key, generations *diff.Package) error {
	return session.Do(ctx, r.caller(), at, key, func(s *session.Session) error { return diffRevisions(s, generations) })
}

func diffRevisions(s *session.Session, generations *diff.Package) error {
	sensitive := generations.From.Sensitive || generations.To.Sensitive
	if len(generations.Releases) > 0 {
		_, _ = s.Zarf() // for the redactor, if the user may read it
	}
	revisionOf := func(content *events.Content) events.Revision {
		if content == nil {
			return events.Revision{}
		}
		return content.Revision
	}
	// One release may repeat another's secret.
	for _, release := range generations.Releases {
		if err := s.Helm.LearnSecrets(s.Ctx, release.Release); err != nil {
			return err
		}
	}
	for i := range generations.Releases {
		release := &generations.Releases[i]
		if release.Action == diff.Leave {
			continue
		}
		lost, err := s.Helm.DiffRevisions(s.Ctx, release, revisionOf(release.Before), revisionOf(release.After), sensitive)
		if err != nil {
			return fmt.Errorf("release %s: %w", release.Release, err)
		}
		if lost != "" {
			release.Warnings = append(release.Warnings, lost+", so this is only what the ledger has")
		}
	}
	return nil
}

// HookState is how the Job or the Pod of a hook stands in the cluster.
type HookState = hook.State

// The states of a hook.
const (
	HookRunning = hook.Running
	// HookStalled has not ended, but none of its containers runs, and one of its pods is in trouble.
	HookStalled   = hook.Stalled
	HookSucceeded = hook.Succeeded
	HookFailed    = hook.Failed
	HookGone      = hook.Gone
)

// OpenHook is the Job or the Pod of a hook that a revision has started, and has not seen succeed.
type OpenHook = hook.Seen

// OpenHooks says what has become of the open hooks of some of a package's releases, the newest of each release first. It writes nothing.
func (r *Runner) OpenHooks(ctx context.Context, at *Site, key events.Key, releases []events.Release) (map[events.Release][]OpenHook, error) {
	return session.Read(ctx, r.caller(), at, key, func(s *session.Session) (map[events.Release][]OpenHook, error) {
		return readEach(s, releases, func(release events.Release) ([]OpenHook, error) { return s.Helm.OpenHooks(s.Ctx, release) })
	})
}

// RevisionImages is a revision in Helm's records, with the images that its objects name.
type RevisionImages = helm.RevisionImages

// Images reads from Helm's records the images of each revision of some of a package's releases, oldest first. It writes nothing.
func (r *Runner) Images(ctx context.Context, at *Site, p *projector.Package, releases []events.Release) (map[events.Release][]RevisionImages, error) {
	return session.Read(ctx, r.caller(), at, p.Key, func(s *session.Session) (map[events.Release][]RevisionImages, error) {
		_, _ = s.Zarf() // for the redactor, if the user may read it
		sensitive := p.Definition.HasSensitiveVariables() || len(p.Definition.GivenSecrets) > 0
		return readEach(s, releases, func(release events.Release) ([]RevisionImages, error) {
			return s.Helm.Images(s.Ctx, release, sensitive)
		})
	})
}

// readEach is [helm.ReadEach] with errors that name their release, and are masked.
func readEach[T any](s *session.Session, releases []events.Release, read func(events.Release) (T, error)) (map[events.Release]T, error) {
	return helm.ReadEach(releases, func(release events.Release) (T, error) {
		answer, err := read(release)
		if err != nil {
			err = fmt.Errorf("release %s: %s", release, s.Redactor.Message(err.Error()))
		}
		return answer, err
	})
}
