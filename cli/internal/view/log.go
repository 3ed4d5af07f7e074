package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// LogEntry is an operation in `decklog log`.
type LogEntry struct {
	ID             string               `json:"id"`
	Ledger         string               `json:"ledger"`
	Name           string               `json:"name"`
	Override       string               `json:"namespaceOverride"`
	StateNamespace string               `json:"stateNamespace"`
	Cluster        string               `json:"cluster"`
	Server         string               `json:"server"`
	Kind           events.OperationKind `json:"kind"`
	Actor          events.Actor         `json:"actor"`
	Origin         events.Origin        `json:"origin,omitzero"`
	Generation     int                  `json:"generation"`
	Started        time.Time            `json:"started"`
	// Seconds runs to its last event, if it is open.
	Seconds    float64           `json:"durationSeconds"`
	Outcome    events.Outcome    `json:"outcome"`
	Reason     events.Reason     `json:"reason,omitempty"`
	Message    string            `json:"message"`
	Result     string            `json:"result,omitempty"`
	Provenance events.Provenance `json:"provenance,omitzero"`
	Plan       events.SavedPlan  `json:"plan,omitzero"`
	Bundle     events.Bundle     `json:"bundle,omitzero"`
	// Images and Repositories are what it has pushed.
	Images       []events.ImagePushed      `json:"images,omitempty"`
	Repositories []events.RepositoryPushed `json:"repositories,omitempty"`
	Summary      string                    `json:"summary"`
	Changes      []LoggedChanges           `json:"changes"`
}

// LoggedChanges is what one step of a [LogEntry] changed.
type LoggedChanges struct {
	events.StepRef
	Outcome events.Outcome `json:"outcome"`
	events.Changes
}

// Open stands for the outcome of what has not ended.
const Open events.Outcome = "Open"

// NewLogEntry reports on an operation. With a glob, its summary is about the images that match.
func NewLogEntry(op *query.Operation, images *query.ImageGlob) LogEntry {
	entry := LogEntry{
		ID: op.ID, Ledger: op.Ledger, Name: op.Key.Package, Override: op.Key.Override, StateNamespace: op.Key.StateNamespace,
		Cluster: op.Key.Cluster, Server: op.Start.Target.Server, Kind: op.Start.Kind, Actor: op.Actor, Origin: op.Start.Origin,
		Generation: op.Start.Generation, Started: op.Started, Seconds: max(op.Ended.Sub(op.Started), 0).Round(time.Millisecond).Seconds(),
		Outcome: Open, Message: op.Start.Message, Provenance: op.Start.Provenance, Plan: op.Start.Plan, Changes: []LoggedChanges{},
		Bundle: op.Start.Bundle, Images: op.Images, Repositories: op.Repositories,
	}
	if op.End != nil {
		entry.Outcome, entry.Reason, entry.Result = op.End.Outcome, op.End.Reason, op.End.Message
	}
	var parts []string
	for _, c := range op.Changes {
		entry.Changes = append(entry.Changes, LoggedChanges{c.StepRef, cmp.Or(c.Outcome, Open), c.Changes})
		part := phrase.Changes(c.Changes)
		if images != nil {
			part = phrase.Images(images.In(c.Before), images.In(c.After))
		}
		if part != "" && c.Outcome != events.Succeeded && c.Outcome != "" {
			part += " (" + strings.ToLower(string(c.Outcome)) + ")"
		}
		if part != "" {
			parts = append(parts, subjectOf(c.Release, images != nil)+": "+part)
		}
	}
	if images == nil {
		parts = append(parts, summarizeRest(op)...)
	}
	const most = 3
	if len(parts) > most+1 && images == nil {
		parts = append(parts[:most], fmt.Sprintf("and %d more", len(parts)-most))
	}
	entry.Summary = strings.Join(parts, "; ")
	return entry
}

func subjectOf(release events.Release, inFull bool) string {
	if inFull {
		return release.String()
	}
	return release.Name
}

func summarizeRest(op *query.Operation) (parts []string) {
	var pushed []string
	if len(op.Images) > 0 {
		pushed = append(pushed, phrase.Count(len(op.Images), "image"))
	}
	if len(op.Repositories) > 0 {
		pushed = append(pushed, phrase.Count(len(op.Repositories), "git repo"))
	}
	if pushed != nil {
		parts = append(parts, "pushed "+strings.Join(pushed, " and "))
	}
	for _, release := range op.Undetailed {
		parts = append(parts, release.Name+": no detail")
	}
	for _, cleared := range op.Repaired {
		if drift := (events.Drift{Release: cleared.Release, Object: cleared.Object}); !drift.OfRelease() && op.Start.Kind == events.Repair {
			parts = append(parts, "restored "+drift.Subject())
		}
	}
	if len(op.Changes)+len(parts) == 0 && op.End != nil {
		return []string{"no release changed"}
	}
	return parts
}

// PrintLog prints operations as a table, with a header and their clusters on request.
func PrintLog(w io.Writer, entries []LogEntry, header, clusters bool) error {
	var out console.Buffer
	var rows [][]string
	add := func(cluster string, cells ...string) {
		if clusters {
			cells = append([]string{cells[0], cluster}, cells[1:]...)
		}
		rows = append(rows, cells)
	}
	add("CLUSTER", "WHEN", "PACKAGE", "WHO", "OPERATION", "GEN", "OUTCOME", "TOOK", "MESSAGE", "CHANGES")
	for _, e := range entries {
		outcome, kind := string(e.Outcome), string(e.Kind)
		if e.Outcome == events.Failed {
			outcome += " (" + string(e.Reason) + ")"
		}
		if e.Plan.Name != "" {
			kind += " --plan " + e.Plan.Name
		}
		if e.Bundle.Name != "" {
			kind += " (bundle " + e.Bundle.String() + ")"
		}
		took := time.Duration(e.Seconds * float64(time.Second)).Round(100 * time.Millisecond)
		add(cmp.Or(e.Server, "none"), phrase.Time(e.Started), phrase.Label(e.Name, e.Override), e.Actor.String(), kind, number(e.Generation), outcome, took.String(), e.Message, e.Summary)
	}
	out.AddTable(console.Table{Header: rows[0], Rows: rows[1:], Optional: []string{"TOOK"}, HideHeader: !header})
	return out.PrintTo(w)
}
