package removal

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// ReadyActions readies the onRemove actions of some work, or refuses it with what the user can do.
func ReadyActions(s *session.Session, given onremove.Given, p *projector.Package, work *session.Work) (err error) {
	s.Redactor.AddDefinition(p.Definition)
	if err := onremove.CheckNames(p, given.Variables); err != nil {
		return badinput.Mark(err)
	}
	if err := checkZarfVersion(p, work.Plan); err != nil && !given.SkipVersionCheck {
		return badinput.Errorf("the onRemove actions of %s may not run as they were meant: %w", p.Key.Package, err)
	}
	given.Env = os.Environ()
	given.State = s.ZarfState
	plan := &work.Plan
	plan.Actions, err = onremove.Prepare(p, plan.Unwaived(), given)
	for _, scope := range plan.Actions.Scopes {
		work.Steps.LearnScope(scope)
	}
	refusal, refused := errors.AsType[*onremove.Refusal](err)
	if !refused {
		return err
	}
	command := reconcile.RemoveCommand(p.Key)
	if len(refusal.Components) < len(p.Components) {
		command += " --components " + strings.Join(refusal.Components, ",")
	}
	return badinput.Errorf("some onRemove actions of %s cannot run as they were meant:\n  %s\n`%s` takes those flags, and --skip STEP to go without an action",
		p.Key.Package, s.Redactor.Secrets(strings.Join(refusal.Reasons, "\n  ")), command)
}

// checkZarfVersion refuses to run the actions of a package that needs a newer Zarf, since a key that decklog does not know
// may say when or how one runs. Uninstalling a release needs nothing of the definition.
func checkZarfVersion(p *projector.Package, plan reconcile.Plan) error {
	if !slices.ContainsFunc(plan.Unwaived(), func(step events.Step) bool { return step.Action != nil }) {
		return nil
	}
	var build struct{ VersionRequirements []zarfyaml.VersionRequirement }
	_ = json.Unmarshal(p.Definition.Package["build"], &build) // a package that was never built has none
	return zarfyaml.CheckRequirements(build.VersionRequirements)
}

// unconfirmed lists the components whose planned actions were read from the
// cluster, not deployed by this ledger's user.
func unconfirmed(p *projector.Package, plan reconcile.Plan) []string {
	var components []string
	for _, step := range plan.Start.Steps {
		if step.Kind == events.StepAction && p.Definition.Component(step.Component).Foreign {
			components = append(components, step.Component)
		}
	}
	return slices.Compact(components)
}
