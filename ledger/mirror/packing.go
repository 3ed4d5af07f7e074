package mirror

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

const (
	// HoldLimit is how long a running [Publisher] holds back an adoption, or a deploy that has changed nothing, to pack its events.
	HoldLimit = 3 * time.Second
	// busyLimit is how long it holds back the start of a step such as a command, whose events do not tell what it changes.
	busyLimit = 300 * time.Millisecond
)

// packedTypes has the types of the events that a pack may hold.
var packedTypes = []events.Type{
	events.TypeDefinitionRecorded, events.TypeRecordAdopted, events.TypeGenerationsAdopted, events.TypePayloadPart,
	events.TypeOperationStarted, events.TypeStepStarted, events.TypeObjectsAnnounced, events.TypeStepWaiting, events.TypeStepFinished,
	events.TypeOperationFinished, events.TypeSecretProjected, events.TypeHeadSigned,
}

// isAdoption reports whether an event records what a home found in the cluster.
func isAdoption(e events.Event) bool {
	return e.Operation == "" && slices.Contains([]events.Type{
		events.TypeDefinitionRecorded, events.TypeRecordAdopted, events.TypeGenerationsAdopted, events.TypePayloadPart,
	}, e.Type)
}

// isEpilogue reports whether an event is one of those that follow an operation or an adoption.
func isEpilogue(e events.Event) bool {
	return e.Operation == "" && (e.Type == events.TypeSecretProjected || e.Type == events.TypeHeadSigned)
}

// isQuiet reports whether an operation's event leaves it a deploy that has changed no release, pushed nothing, and not failed.
func isQuiet(e events.Event) bool {
	if !slices.Contains(packedTypes, e.Type) {
		return false
	}
	payload, err := e.Payload()
	switch p := payload.(type) {
	case events.OperationStarted:
		// A deploy without a chart is run for its commands or its files.
		return p.Kind == events.Deploy && slices.ContainsFunc(p.Steps, func(s events.Step) bool { return s.Kind == events.StepApply })
	case events.StepFinished:
		return p.Outcome == events.Skipped || p.Outcome == events.Succeeded && runsEveryTime(p.Kind)
	case events.OperationFinished:
		return p.Outcome == events.Succeeded
	}
	return err == nil
}

// runsEveryTime reports whether steps of a kind are carried out even in a deploy that changes nothing.
func runsEveryTime(kind events.StepKind) bool {
	return kind == events.StepAction || kind == events.StepHealth || kind == events.StepFiles
}

// dueAt returns when some events that are held back have to be sent.
func dueAt(held []events.Event) time.Time {
	busySince := map[string]time.Time{}
	for _, e := range held {
		if e.Type != events.TypeStepStarted && e.Type != events.TypeStepFinished {
			continue
		}
		switch payload, _ := e.Payload(); p := payload.(type) {
		case events.StepStarted:
			if p.Kind != events.StepApply {
				busySince[p.ID] = e.Time
			}
		case events.StepFinished:
			delete(busySince, p.ID)
		}
	}
	due := held[0].Time.Add(HoldLimit)
	for _, since := range busySince {
		if limit := since.Add(busyLimit); limit.Before(due) {
			due = limit
		}
	}
	return due
}
