package progress

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// stepTable is the live view of an operation: a row for each step, until that turns out to have changed nothing.
type stepTable struct {
	operation string
	began     time.Time
	rows      []*row
	// unchanged counts the steps whose rows have gone.
	unchanged int
}

// stage is how far a row has come.
type stage int

const (
	queued stage = iota
	running
	done
	failed
)

// row is a step in the table.
type row struct {
	events.Step
	stage stage
	// state is the word that is shown for the stage, such as "installing".
	state string
	// changing is the state that a step gets once it turns out to change something.
	changing string
	// heading is the line that names the step above its output, until that has been printed.
	heading      string
	began, ended time.Time
	try          int
	waiting      string
	troubles     []events.Trouble
}

func newStepTable(e events.Event, start events.OperationStarted) *stepTable {
	t := &stepTable{operation: e.Operation, began: e.Time}
	for _, step := range start.Steps {
		// An abridged plan has one step of no kind, and its real ones get their rows as they start.
		if !step.Cleanup && shownInProgress(step.Kind) && step.Kind != "" {
			t.rows = append(t.rows, &row{Step: step, state: "queued"})
		}
	}
	return t
}

// row returns a step's row or, if it has none, a blank one that is not shown.
func (t *stepTable) row(step string) *row {
	if i := slices.IndexFunc(t.rows, func(r *row) bool { return r.ID == step }); i >= 0 {
		return t.rows[i]
	}
	return &row{}
}

// apply updates the table with an event, and reports whether that needs no line of its own.
func (t *stepTable) apply(payload events.Payload, at time.Time) bool {
	if about, ok := payload.(ofStep); ok && showsChange(payload) {
		t.row(about.Ref().ID).beginChange()
	}
	switch p := payload.(type) {
	case events.StepStarted:
		if t.row(p.ID).ID == "" && shownInProgress(p.Kind) {
			t.rows = append(t.rows, &row{Step: p.Step})
		}
		t.row(p.ID).start(p, at)
		return true
	case events.StepWaiting, events.DeletionsRequested, events.ImagePushed, events.RepositoryPushed:
		return true
	case events.TroubleFound:
		t.row(p.ID).troubles = append(t.row(p.ID).troubles, p.Trouble)
	case events.TroubleCleared:
		t.row(p.ID).troubles = slices.DeleteFunc(t.row(p.ID).troubles, func(other events.Trouble) bool { return other == p.Trouble })
	case events.StepFinished:
		r := t.row(p.ID)
		r.finish(p, at)
		if r.ID != "" && changedNothing(r.Step, p) {
			t.rows = slices.DeleteFunc(t.rows, func(other *row) bool { return other == r })
			t.unchanged++
		}
		return p.Outcome == events.Failed && r.ID != ""
	case events.OperationFinished:
		for _, r := range t.rows {
			if r.stage == queued {
				r.state = "not started"
			}
		}
		return true
	}
	return false
}

// headings returns the lines that name the running steps, each only once. Output stays above the table, and goes under these.
func (t *stepTable) headings() (lines string) {
	for _, r := range t.rows {
		if r.stage == running {
			lines += r.heading
			r.heading = ""
		}
	}
	return console.Sanitize(lines)
}

// pastTense maps the state of a running step to its state once it has succeeded.
var pastTense = map[string]string{
	"installing": "installed", "upgrading": "upgraded", "uninstalling": "uninstalled", "rolling back": "rolled back", "repairing": "repaired",
	"reverting": "reverted", "pushing": "pushed", "deleting": "deleted",
}

func (r *row) start(s events.StepStarted, at time.Time) {
	r.stage = running
	r.began = cmp.Or(r.began, at)
	r.changing = phrase.RunningState(s)
	if s.Cleanup && s.Kind == events.StepRollback {
		r.changing = "reverting"
	}
	r.heading = "  " + phrase.Step(s) + "\n"
	r.state = r.changing
	if mayChangeNothing(s) && revises(s.Step) {
		r.state = "checking"
	}
	r.try = s.Try
}

func (r *row) beginChange() {
	if r.stage == running {
		r.state = r.changing
	}
}

func (r *row) finish(f events.StepFinished, at time.Time) {
	r.stage = done
	r.ended = at
	r.waiting = ""
	r.troubles = nil
	switch {
	case f.Outcome == events.Succeeded:
		r.state = cmp.Or(pastTense[r.changing], "done")
	case f.Outcome == events.Skipped:
		r.state = strings.ToLower(string(cmp.Or(f.Reason, "skipped")))
	case f.Reason == events.ReasonCancelled:
		r.stage, r.state = failed, "cancelled"
	default:
		r.stage, r.state = failed, "failed"
	}
}

// name returns the chart, action or other part of a component that the row shows.
func (r *row) name() string {
	if r.Action != nil {
		return r.Action.Title()
	}
	switch r.Kind {
	case events.StepHealth:
		return "health checks"
	case events.StepDeleteData:
		return "stored data of " + r.Release.String()
	case events.StepFiles:
		return "files"
	case events.StepImages:
		return phrase.Count(len(r.Images), "image")
	case events.StepRepository:
		return path.Base(phrase.Repository(r.Step))
	case events.StepRestore:
		return phrase.FirstOf(phrase.AllMoves(r.Moves), events.Move.String)
	case events.StepInject:
		return "data injections"
	case events.StepApply, events.StepRollback, events.StepUninstall, events.StepPurge, events.StepSettle, events.StepAction, events.StepRepair:
	}
	return cmp.Or(r.Chart, r.Release.String())
}

func (r *row) elapsed(now time.Time) string {
	switch {
	case r.began.IsZero():
		return ""
	case r.stage != running:
		now = r.ended
	}
	return formatElapsed(now.Sub(r.began))
}

func formatElapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return d.Truncate(time.Second).String()
}

// detail names a running step's first trouble or what it waits for, or else a try after the first.
func (r *row) detail() string {
	switch {
	case len(r.troubles) > 0:
		return r.troubles[0].Reason + ": " + r.troubles[0].Where()
	case r.waiting != "":
		return "waiting for " + r.waiting
	case r.try > 1:
		return fmt.Sprint("try ", r.try)
	}
	return ""
}
