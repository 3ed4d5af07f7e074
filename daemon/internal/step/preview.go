package step

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// PreviewOptions shape the preview of an operation.
type PreviewOptions struct {
	// PathsOnly leaves out the values of fields.
	PathsOnly bool
	// RenderTwice finds the fields that differ at each render.
	RenderTwice bool
	// RefusalOnly is as in [helm.PreviewOptions].
	RefusalOnly bool
	// DryRun, if set, asks for each chart's manifest and notes.
	DryRun *spec.DryRun
}

// Preview is what one step would do.
type Preview struct {
	Step events.Step
	// Release is nil for a step that has none, or whose change another step's preview covers.
	Release *helm.Preview
	// Pushes is what the step would send to a registry or a git server.
	Pushes []diff.Push
	// Warnings are as in [diff.Package].
	Warnings []string
	// Command is the title of the action that the step would run, masked.
	Command string
}

// Preview says what each of a plan's steps would do, and changes nothing. A diff, a dry run and a prompt all print its result.
func (e *Env) Preview(ctx context.Context, plan Plan) (previews []Preview, _ error) {
	plan = plan.indexed()
	plan.Forecast = cmp.Or(plan.Forecast, e.Helm.NewForecast())
	for _, planned := range plan.Steps {
		preview, err := e.New(planned).Preview(ctx, plan)
		if err != nil {
			return nil, err
		}
		preview.Step = planned
		if planned.Action != nil && !planned.Cleanup && !e.Deploy.Resume.MaySkip(planned) {
			preview.Command = e.Redactor.Command(planned.Action.Title())
		}
		if preview.Release != nil {
			preview.Release.Diff.Component = planned.Component
		}
		previews = append(previews, preview)
	}
	return previews, nil
}

// AddToDiff adds some previews to a package's diff.
func AddToDiff(to *diff.Package, previews []Preview) {
	for _, preview := range previews {
		if preview.Command != "" {
			to.Commands = append(to.Commands, diff.Command{Step: preview.Step.ID, Title: preview.Command})
		}
		to.Pushes = append(to.Pushes, preview.Pushes...)
		to.Warnings = append(to.Warnings, preview.Warnings...)
		if preview.Release != nil {
			to.Releases = append(to.Releases, preview.Release.Diff)
		}
	}
}
