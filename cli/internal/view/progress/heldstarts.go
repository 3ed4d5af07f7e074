package progress

import (
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// mayChangeNothing reports whether a step can end without having changed anything.
func mayChangeNothing(s events.StepStarted) bool {
	installs := s.Kind == events.StepApply && !s.Found.Deployed.Exists()
	return skipsIfDone(s.Kind) && !installs || onlyLooks(s.Step)
}

// skipsIfDone reports whether the steps of a kind first look whether there is anything to do, and are skipped if not.
func skipsIfDone(kind events.StepKind) bool {
	switch kind {
	case events.StepApply, events.StepRollback, events.StepImages, events.StepRepository, events.StepDeleteData:
		return true
	case events.StepUninstall, events.StepPurge, events.StepSettle, events.StepAction, events.StepFiles, events.StepHealth,
		events.StepRepair, events.StepRestore, events.StepInject:
	}
	return false
}

func foundDone(f events.StepFinished) bool { return f.Outcome == events.Skipped && skipsIfDone(f.Kind) }

// revises reports whether a step makes a revision of a release, unless the release is as it should be.
func revises(s events.Step) bool { return s.Kind == events.StepApply || s.Kind == events.StepRollback }

// onlyLooks reports whether a step never changes anything.
func onlyLooks(s events.Step) bool {
	return s.Kind == events.StepHealth || s.Action != nil && s.Action.Wait != nil
}

// changedNothing reports whether a step has ended well and left all as it was.
func changedNothing(s events.Step, f events.StepFinished) bool {
	return foundDone(f) || onlyLooks(s) && f.Outcome == events.Succeeded
}

// showsChange reports whether an event proves that its step changes something.
func showsChange(payload events.Payload) bool {
	switch p := payload.(type) {
	case events.ChangesRecorded, events.ReleaseStatusChanged, events.ObjectsAdopted, events.MovesAnnounced:
		return true
	case events.ImagePushed:
		return !p.Found
	case events.RepositoryPushed:
		return !p.Found
	}
	return false
}

// ofStep is a payload that is about one step.
type ofStep interface{ Ref() events.StepRef }

// heldStarts has, by their ids, the running steps that have not been announced because they may change nothing.
type heldStarts map[string]heldStart

type heldStart struct {
	events.StepStarted
	// line announces the step, and shown is the last line that has named it.
	line, shown string
}

// hold keeps back the line that announces a step, and reports whether it did.
func (h heldStarts) hold(payload events.Payload, line string) bool {
	started, ok := payload.(events.StepStarted)
	if !ok || !mayChangeNothing(started) {
		return false
	}
	h[started.ID] = heldStart{StepStarted: started, line: line}
	return true
}

// release returns the line that has to name an event's step before the event is shown, if there is one.
func (h heldStarts) release(payload events.Payload) (line string) {
	about, ok := payload.(ofStep)
	if !ok {
		return ""
	}
	id := about.Ref().ID
	held, ok := h[id]
	if !ok {
		return ""
	}
	switch p := payload.(type) {
	case events.StepFinished:
		delete(h, id)
		if !changedNothing(held.Step, p) {
			line = held.line
		}
	case events.StepWaiting, events.TroubleFound:
		line = held.line
		if revises(held.Step) {
			line = "  checking " + phrase.Chart(held.StepRef)
		}
		h[id] = heldStart{held.StepStarted, held.line, line}
	default:
		if showsChange(payload) {
			delete(h, id)
			line = held.line
		}
	}
	if line == held.shown {
		return ""
	}
	return line
}
