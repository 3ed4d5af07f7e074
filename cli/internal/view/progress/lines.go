package progress

import (
	"fmt"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// isRoutine reports whether a console leaves out an event that has a [progressLine]: the heading or
// the result says it, or it only tells that all is as it was.
func isRoutine(payload events.Payload) bool {
	switch p := payload.(type) {
	case events.OperationStarted, events.RecordAdopted, events.GenerationsAdopted, events.HeadSigned:
		return true
	case events.OperationFinished:
		return p.Outcome == events.Succeeded
	case events.StepFinished:
		return foundDone(p)
	case events.ImagePushed, events.RepositoryPushed:
		return !showsChange(payload)
	case events.TroubleFound:
		return p.Fatal
	}
	return false
}

// shownInProgress reports whether steps of a kind are shown as they start. The others are bookkeeping.
func shownInProgress(kind events.StepKind) bool {
	switch kind {
	case events.StepPurge:
		return false
	case events.StepApply, events.StepRollback, events.StepUninstall, events.StepSettle, events.StepAction, events.StepFiles, events.StepHealth,
		events.StepDeleteData, events.StepRepair, events.StepImages, events.StepRepository, events.StepRestore, events.StepInject:
	}
	return true
}

// progressLine returns "" for bookkeeping, and for what the result will repeat.
func progressLine(e events.Event, payload events.Payload) string {
	indent := phrase.Label(e.Package, e.Override) + ": "
	switch payload := payload.(type) {
	case events.DefinitionRecorded, events.ObjectsAnnounced, events.DataKept, events.ReleaseStatusChanged, events.RecoveryBlocked,
		events.RescueRequested, events.RescueFinished, events.PayloadPart, events.MovesAnnounced, events.ChangesRecorded, events.DeletionsRequested:
		return ""
	case events.DriftFound, events.DriftCleared:
		if e.Operation != "" {
			return ""
		}
	case events.ProjectionAbandoned:
		if e.Local() {
			return ""
		}
	case events.SecretProjected:
		if !payload.Restored {
			return ""
		}
	case events.OperationFinished:
		return indent + phrase.Ending(payload)
	case events.StepStarted:
		indent = "  "
		if !shownInProgress(payload.Kind) {
			return ""
		}
	case events.StepFinished:
		indent = "    "
		if payload.Outcome == events.Succeeded {
			return ""
		}
		if payload.Outcome == events.Failed {
			return fmt.Sprintf("%s%s failed (%s)", indent, payload.ID, payload.Reason)
		}
	case events.RetriesExpired:
		return "    " + payload.ID + " has no time left for another try"
	case events.StepWaiting, events.TroubleFound, events.TroubleCleared, events.ImagePushed, events.RepositoryPushed:
		indent = "    "
	}
	return indent + phrase.Event(e)
}
