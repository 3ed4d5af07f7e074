package step

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// Resume is what lets the actions of a deploy be skipped by a later one, and skips those of an earlier one.
type Resume struct {
	// Key digests what the actions read. It is bound to the source, and nil if the deploy has no actions.
	Key home.DigestKey
	// Outputs names the variables that the deploy's actions set.
	Outputs []string
	// Finished lists the actions that an earlier deploy of the source has finished.
	Finished []events.FinishedAction
}

// HasFinished reports whether an earlier deploy has finished a step.
func (r Resume) HasFinished(id string) bool {
	return slices.ContainsFunc(r.Finished, func(a events.FinishedAction) bool { return a.ID == id })
}

// MaySkip reports whether a step is skipped, provided that the output of earlier actions which it reads is the same
// again. An action whose own output is needed runs again, since no record holds that.
func (r Resume) MaySkip(planned events.Step) bool {
	return r.HasFinished(planned.ID) && !captures(*planned.Action)
}

// OutputsRead names the variables that an action may read, of those that actions set.
func (r Resume) OutputsRead(a events.Action) []string {
	if a.Template || action.RunsOtherPrograms(a.Cmd) {
		return r.Outputs
	}
	text, _ := json.Marshal(a) // it was decoded from JSON
	return slices.DeleteFunc(slices.Clone(r.Outputs), func(name string) bool {
		return !strings.Contains(strings.ToUpper(string(text)), "VAR_"+strings.ToUpper(name))
	})
}

// inputs returns the digest of what an action may read of the output of earlier ones.
func (r Resume) inputs(planned events.Step, in *scope.Scope) string {
	var read struct {
		Variables map[string]string
		Values    scope.Values
	}
	names := r.OutputsRead(*planned.Action)
	read.Variables = in.Contents()
	maps.DeleteFunc(read.Variables, func(name, _ string) bool { return !slices.Contains(names, name) })
	if planned.Action.Template {
		read.Values = in.Values
	}
	return r.Key.Short(planned.ID, read)
}

// skips reports whether a step is skipped, given the digest of its inputs.
func (r Resume) skips(planned events.Step, inputs string) bool {
	return r.MaySkip(planned) && slices.Contains(r.Finished, events.FinishedAction{ID: planned.ID, Component: planned.Component, Inputs: inputs})
}
