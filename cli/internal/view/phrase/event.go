package phrase

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
)

// Event says what an event means.
func Event(e events.Event) string {
	if run, ok := e.Withheld(); ok {
		return "withheld " + Count(e.Seq-run.From+1, "event") + " of other clusters"
	}
	payload, err := e.Payload()
	if err != nil {
		return err.Error()
	}
	switch p := payload.(type) {
	case events.OperationStarted:
		return describeStart(e, p)
	case events.DefinitionRecorded:
		return strings.TrimSpace("recorded the definition " + p.Definition.Version)
	case events.StepStarted:
		if p.Try > 1 {
			return fmt.Sprintf("%s, try %d", Step(p), p.Try)
		}
		return Step(p)
	case events.ObjectsAnnounced:
		return fmt.Sprintf("put %s of %s on record", Count(len(p.Objects), "object"), p.Release)
	case events.ObjectsAdopted:
		return fmt.Sprintf("%s adopts %s that it did not make", p.Release, Count(len(p.Objects), "object"))
	case events.DataKept:
		return fmt.Sprintf("the stored data that %s has left is now: %s", p.Release, cmp.Or(objectList(p.Objects), "none"))
	case events.ReleaseStatusChanged:
		return fmt.Sprintf("revision %d of %s is %s", p.Revision.Number, p.Release, p.Status)
	case events.StepWaiting:
		return "waiting for " + p.Message
	case events.DeletionsRequested:
		return fmt.Sprintf("asked for the deletion of the objects of %s", p.Release)
	case events.TroubleFound:
		return p.String()
	case events.TroubleCleared:
		return p.Where() + ": " + p.Reason + " has cleared"
	case events.StepFinished:
		if p.Reason == events.ReasonUnchanged && p.Release == (events.Release{}) {
			return p.Message
		} else if p.Reason == events.ReasonUnchanged {
			return p.Release.String() + " is " + p.Message
		}
		return Join(p.ID+" "+outcomes[p.Outcome], p.Message)
	case events.MovesAnnounced:
		return "about to overwrite " + FirstOf(AllMoves(p.Moves), describeMove)
	case events.ImagePushed:
		return describeImagePushed(p)
	case events.RepositoryPushed:
		return fmt.Sprintf("%s %s as %s: %s", pushedOrFound(p.Found), p.Name, p.As, refList(p.Refs))
	case events.RetriesExpired:
		return p.ID + " is not tried again: " + p.Message
	case events.CancelRequested:
		if p.Owner != "" {
			return fmt.Sprintf("%s asked to cancel the work of %s (%s)", e.Actor, p.Owner, p.Via)
		}
		return fmt.Sprintf("%s asked to cancel (%s)", e.Actor, p.Via)
	case events.OperationResumed:
		return fmt.Sprintf("the owner is gone, and %s takes over", e.Actor)
	case events.OperationSuperseded:
		return "superseded: " + p.Message
	case events.OperationFinished:
		return Join(Ending(p), p.Message)
	case events.RecoveryBlocked:
		return "recovery is blocked: " + p.Message
	case events.RecordAdopted:
		return "recorded what the cluster holds: " + p.Message
	case events.GenerationsAdopted:
		return describeGenerations(p.Generations)
	case events.HeadSigned:
		return fmt.Sprintf("signed the events up to %d with the key %s", p.Mark.Head.Seq, p.Key)
	case events.InterruptionRecorded:
		return fmt.Sprintf("recorded that operation %s of ledger %s was interrupted after its event %d", p.Operation, p.Last.Ledger, p.Last.Head.Seq)
	case events.RemovalObserved:
		return "found that another tool or home removed the package"
	case events.SecretProjected:
		if p.Restored {
			return "restored the package secret"
		}
		return "brought the package secret up to date"
	case events.ProjectionAbandoned:
		if e.Local() {
			return "wrote no package secret, as there is no cluster"
		}
		return "gave up on writing the package secret"
	case events.RevisionObserved:
		return fmt.Sprintf("observed: revision %d of %s is %s", p.Revision.Number, p.Release, p.Status) + lateBy(e.Time, p.Since)
	case events.RescueRequested:
		return fmt.Sprintf("%s asked to mark revision %d of %s failed, as it was %s since %s", e.Actor, p.Revision.Number, p.Release, p.Status, Time(p.Since))
	case events.RescueFinished:
		return Join(fmt.Sprintf("marking revision %d of %s failed has %s", p.Revision.Number, p.Release, outcomes[p.Outcome]), p.Message)
	case events.ChangesRecorded:
		return describeChanges(p)
	case events.DriftFound:
		return "drift: " + p.String()
	case events.DriftCleared:
		return events.Drift{Release: p.Release, Object: p.Object}.Subject() + " is as deployed again"
	case events.ClusterNamed:
		if p.Target.Name == "" {
			return "took back the name of the cluster at " + p.Target.Server
		}
		return fmt.Sprintf("gave the name %s to the cluster at %s", p.Target.Label(), p.Target.Server)
	case events.PayloadPart:
		return "recorded a part of a large event"
	case events.LedgerRestored:
		return fmt.Sprintf("restored %s of ledger %s from %s, to go on as ledger %s", Count(p.Parent.Head.Seq, "event"), p.Parent.Ledger, p.From, e.Ledger)
	}
	return "an event of type " + string(e.Type)
}

func describeGenerations(all []events.Generation) string {
	var each []string
	for _, g := range all {
		each = append(each, fmt.Sprintf("%d by %s", g.Number, g.By))
	}
	return Join("recorded generations that a rollback can return to", strings.Join(each, ", "))
}

func describeChanges(c events.ChangesRecorded) string {
	switch {
	case c.Continued:
		return "recorded more changes to " + c.Release.String()
	case c.Before == nil || c.After == nil:
		return fmt.Sprintf("%s is of the %s", c.Release, Versions(c.Before, c.After))
	}
	return fmt.Sprintf("changes to %s: %s", c.Release, Changes(c.Changes))
}

// lateBy gives the time of a change that was only seen later.
func lateBy(seen, since time.Time) string {
	if since.IsZero() || seen.Sub(since) < 5*time.Second {
		return ""
	}
	return ", since " + Time(since)
}

var outcomes = map[events.Outcome]string{
	events.Succeeded: "succeeded", events.Failed: "failed", events.Skipped: "was skipped", events.Undetermined: "has an unknown outcome",
}

func describeStart(e events.Event, p events.OperationStarted) string {
	what := map[events.OperationKind]string{
		events.Deploy:   fmt.Sprintf("a deploy as generation %d", p.Generation),
		events.Remove:   fmt.Sprintf("a removal of %s (%s)", Count(len(p.Removes), "component"), strings.Join(p.Removes, ", ")),
		events.Prune:    "a prune",
		events.Rollback: fmt.Sprintf("a rollback to generation %d", p.Restores),
		events.Settle:   "to settle the abandoned operation " + p.Settles,
		events.Repair:   fmt.Sprintf("a repair of generation %d", p.Generation),
	}[p.Kind]
	if p.Finishes != nil {
		what = "to finish " + Finishing(p.Finishes)
	}
	if p.Bundle.Name != "" {
		what += ", of the bundle " + p.Bundle.String()
	}
	return Join(fmt.Sprintf("%s started %s", e.Actor, what), p.Message)
}

// Step says what a step that starts is doing.
func Step(s events.StepStarted) string {
	switch s.Kind {
	case events.StepApply:
		return fmt.Sprintf("%s %s as %s", RunningState(s), strings.TrimSpace(s.Chart+" "+s.Version), s.Release)
	case events.StepRollback:
		return fmt.Sprintf("returning %s to revision %d", Chart(s.StepRef), s.To.Number)
	case events.StepUninstall:
		return strings.TrimSpace("uninstalling " + Chart(s.StepRef) + " " + s.Version)
	case events.StepPurge:
		return "deleting Helm's records of " + s.Release.String()
	case events.StepDeleteData:
		return "deleting the stored data that " + s.Release.String() + " has left"
	case events.StepSettle:
		return "settling what an earlier operation left of " + s.Release.String()
	case events.StepRepair:
		return fmt.Sprintf("restoring %s of %s", objectList(s.Repairs), s.Release)
	case events.StepFiles:
		return "writing the files of " + s.Component
	case events.StepHealth:
		return fmt.Sprintf("running the health checks of component %s (%s)", s.Component, objectList(s.Checks))
	case events.StepImages:
		return "pushing " + Count(len(s.Images), "image")
	case events.StepRepository:
		return "pushing " + Repository(s.Step)
	case events.StepRestore:
		return "putting back " + FirstOf(AllMoves(s.Moves), describeMove)
	case events.StepInject:
		return "injecting the data of " + s.Component
	case events.StepAction:
	}
	if s.Action != nil && s.Resumed {
		return fmt.Sprintf("skipping %s (%s)", s.ID, s.Action.Title())
	} else if s.Action != nil {
		return fmt.Sprintf("running %s (%s)", s.ID, s.Action.Title())
	}
	return "starting " + s.ID
}

// objectList names the first of some objects, and counts the rest.
func objectList(objects []events.Object) string {
	return FirstOf(objects, events.Object.String)
}

// Chart names a step's release, and its chart if that has another name.
func Chart(s events.StepRef) string {
	if s.Chart == "" || s.Chart == s.Release.Name {
		return s.Release.String()
	}
	return s.Chart + " (" + s.Release.String() + ")"
}

// RunningState returns the word for a step that is under way.
func RunningState(s events.StepStarted) string {
	switch s.Kind {
	case events.StepApply:
		if s.Found.Deployed.Exists() {
			return "upgrading"
		}
		return "installing"
	case events.StepUninstall:
		return "uninstalling"
	case events.StepRollback, events.StepRestore:
		return "rolling back"
	case events.StepDeleteData:
		return "deleting"
	case events.StepRepair:
		return "repairing"
	case events.StepImages, events.StepRepository:
		return "pushing"
	case events.StepPurge, events.StepSettle, events.StepAction, events.StepFiles, events.StepHealth, events.StepInject:
	}
	return "running"
}

// Ending says how an operation ended, without its message.
func Ending(end events.OperationFinished) string {
	return fmt.Sprintf("the operation %s (%s)", outcomes[end.Outcome], end.Reason)
}
