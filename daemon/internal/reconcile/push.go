package reconcile

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func pushSteps(c spec.Component) (steps []events.Step) {
	if len(c.Images) > 0 {
		step := componentStep(events.StepImages, c.Name)
		for _, image := range c.Images {
			step.Images = append(step.Images, image.OnRecord())
		}
		steps = append(steps, step)
	}
	for i, repository := range c.Repositories {
		step := componentStep(events.StepRepository, c.Name)
		step.ID, step.Repository = fmt.Sprintf("%s/%d", step.ID, i+1), &repository.Repository
		steps = append(steps, step)
	}
	return steps
}

func injectStep(c spec.Component) events.Step {
	step := componentStep(events.StepInject, c.Name)
	for _, injection := range c.Injections {
		step.Injections = append(step.Injections, injection.Injection)
	}
	return step
}

// waitsInVain reports whether a running step waits for another of its component that will never be done.
// A release may wait for its pods' data, and an injection waits for the pods.
func waitsInVain(op *projector.Operation, step events.Step) bool {
	if op.Halt == nil {
		return false
	}
	has := func(kind events.StepKind, match func(*projector.StepState) bool) bool {
		return first(op.Steps, func(s *projector.StepState) bool { return s.Component == step.Component && s.Kind == kind && match(s) }) != nil
	}
	if step.Kind == events.StepApply {
		return has(events.StepInject, (*projector.StepState).Exhausted)
	}
	return step.Kind == events.StepInject &&
		has(events.StepApply, func(s *projector.StepState) bool { return !s.Done() }) && !has(events.StepApply, func(s *projector.StepState) bool { return s.Running })
}

// mergeImageSteps gives the first step that pushes images those of all later ones. A compressed archive
// has the blobs of all components mixed, and can only be read from its start.
func mergeImageSteps(steps []events.Step) []events.Step {
	var merged []events.Step
	first, listed, replaced := -1, map[events.Image]bool{}, map[string][]string{}
	for _, step := range steps {
		var needs []string
		for _, need := range step.Needs {
			if instead, gone := replaced[need]; gone {
				needs = append(needs, instead...)
			} else {
				needs = append(needs, need)
			}
		}
		slices.Sort(needs)
		images := step.Images
		step.Needs, step.Images = slices.Compact(needs), nil

		if step.Kind == events.StepImages && first >= 0 {
			replaced[step.ID] = append(step.Needs, merged[first].ID)
		} else {
			if step.Kind == events.StepImages {
				first = len(merged)
			}
			merged = append(merged, step)
		}
		for _, image := range images {
			if !listed[image] {
				listed[image], merged[first].Images = true, append(merged[first].Images, image)
			}
		}
	}
	return merged
}
