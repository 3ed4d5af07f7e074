package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// LogEntry is a line of `decklog log`: an operation or, if its kind is [query.Drift], a burst of drift.
type LogEntry struct {
	ID             string               `json:"id"`
	Ledger         string               `json:"ledger"`
	Name           string               `json:"name"`
	Override       string               `json:"namespaceOverride"`
	StateNamespace string               `json:"stateNamespace"`
	Cluster        string               `json:"cluster"`
	ClusterName    string               `json:"clusterName"`
	Server         string               `json:"server"`
	Kind           events.OperationKind `json:"kind"`
	Actor          events.Actor         `json:"actor"`
	Origin         events.Origin        `json:"origin,omitzero"`
	Generation     int                  `json:"generation"`
	Started        time.Time            `json:"started"`
	// Seconds runs to its last event, if it has no end.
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
	// Settles is the dead operation whose revisions it has ended, and Finishes the one whose failure policy or removal it has carried out.
	Finishes string `json:"finishes,omitempty"`
	Settles  string `json:"settles,omitempty"`
	// Drift is what a burst or a repair has found, and EditedBy the field managers that made the edits. Cleared is what a burst saw go away.
	Drift    []events.Drift        `json:"drift,omitempty"`
	Cleared  []events.DriftCleared `json:"cleared,omitempty"`
	EditedBy []string              `json:"editedBy,omitempty"`
	// Missing counts the generations just before this one that the team's history lacks.
	Missing int `json:"missingGenerations,omitempty"`
	// Secondhand is set if its own events never arrived, so that only the package secret has told of it.
	Secondhand bool `json:"secondhand,omitempty"`
	// EarlierOmitted marks the first entry of a log that was cut to its default length.
	EarlierOmitted bool `json:"earlierOmitted,omitempty"`
}

// LoggedChanges is what one step of a [LogEntry] changed.
type LoggedChanges struct {
	events.StepRef
	Outcome events.Outcome `json:"outcome"`
	events.Changes
}

// Open stands for the outcome of what has not ended.
const Open = query.Open

// NewLogEntry reports on an operation. With a glob, its summary is about the images that match.
func NewLogEntry(op *query.Operation, images *query.ImageGlob) LogEntry {
	entry := LogEntry{
		ID: op.ID, Ledger: op.Ledger, Name: op.Key.Package, Override: op.Key.Override, StateNamespace: op.Key.StateNamespace,
		Cluster: op.Key.Cluster, Server: op.Start.Target.Server, Kind: op.Start.Kind, Actor: op.Actor, Origin: op.Start.Origin,
		Generation: op.Start.Generation, Started: op.Started, Seconds: max(op.Ended.Sub(op.Started), 0).Round(time.Millisecond).Seconds(),
		Outcome: cmp.Or(op.Outcome, Open), Reason: op.Reason, Message: op.Start.Message, Provenance: op.Start.Provenance, Plan: op.Start.Plan, Changes: []LoggedChanges{},
		Bundle: op.Start.Bundle, Images: op.Images, Repositories: op.Repositories, ClusterName: op.Start.Target.Label(), Settles: op.Start.Settles,
	}
	entry.Drift, entry.EditedBy = op.Found, editorsOf(op.Found)
	if op.Start.Kind == query.Drift {
		entry.Cleared, entry.Summary = op.Repaired, summarizeDrift(op.Found, op.Repaired)
		return entry
	}
	if op.Start.Finishes != nil {
		entry.Finishes = op.Start.Finishes.Operation
	}
	if op.End != nil {
		entry.Outcome, entry.Reason = cmp.Or(op.Outcome, op.End.Outcome), cmp.Or(op.Reason, op.End.Reason)
		entry.Result = op.End.Message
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
		parts = abridge(append(parts, summarizeRest(op)...))
	}
	if entry.Secondhand = op.Secondhand; op.Secondhand {
		parts = []string{"known only from the package secret"}
	}
	if entry.Missing = op.Missing; op.Missing > 0 {
		parts = append(parts, "the history lacks "+phrase.Count(op.Missing, "generation")+" before this")
	}
	entry.Summary = strings.Join(parts, "; ")
	return entry
}

// NameCluster gives the entry's cluster the identity and the name that a directory has for it, if that knows it.
func (e *LogEntry) NameCluster(clusters *projector.Directory) {
	known := clusters.Entry(e.Cluster)
	if known.Name != e.Cluster || e.ClusterName == "" {
		e.ClusterName = known.Name
	}
	e.Cluster = known.Identity
	e.Server = cmp.Or(e.Server, known.Server)
}

func editorsOf(found []events.Drift) (managers []string) {
	for _, d := range found {
		managers = append(managers, d.Managers()...)
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

func summarizeDrift(found []events.Drift, cleared []events.DriftCleared) string {
	var parts []string
	for _, d := range found {
		parts = append(parts, d.String())
	}
	for _, c := range cleared {
		parts = append(parts, events.Drift{Release: c.Release, Object: c.Object}.Subject()+" is as deployed again")
	}
	return strings.Join(abridge(parts), "; ")
}

// abridge keeps the first parts of a long summary, and counts the rest.
func abridge(parts []string) []string {
	const most = 3
	if len(parts) > most+1 {
		return append(parts[:most], fmt.Sprintf("and %d more", len(parts)-most))
	}
	return parts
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
	if len(op.Changes)+len(parts) == 0 && op.Start.Settles != "" {
		return []string{"took over from an interrupted operation"}
	}
	if len(op.Changes)+len(parts) == 0 && op.End != nil {
		return []string{"no release changed"}
	}
	return parts
}

// PrintLog prints entries as a table, with a header and their clusters on request.
func PrintLog(w io.Writer, entries []LogEntry, header, clusters bool) error {
	messages := !header || slices.ContainsFunc(entries, func(e LogEntry) bool { return e.Message != "" })
	var rows [][]string
	add := func(when, cluster string, middle []string, message, changes string) {
		row := []string{when}
		if clusters {
			row = append(row, cluster)
		}
		row = append(row, middle...)
		if messages {
			row = append(row, message)
		}
		rows = append(rows, append(row, changes))
	}
	add("WHEN", "CLUSTER", []string{"PACKAGE", "WHO", "OPERATION", "GEN", "OUTCOME", "TOOK"}, "MESSAGE", "CHANGES")
	for _, e := range entries {
		who, took := e.Actor.Name(), time.Duration(e.Seconds*float64(time.Second)).Round(100*time.Millisecond).String()
		editors := phrase.FirstOf(e.EditedBy, strings.TrimSpace)
		if e.Kind == query.Drift { // its actor has only noticed it
			who, took = editors, ""
		} else if editors != "" {
			e.Summary += " (edited by " + editors + ")"
		}
		if e.Secondhand {
			took = ""
		}
		if e.Actor == (events.Actor{}) {
			who = ""
		}
		middle := []string{phrase.Label(e.Name, e.Override), who, e.kindInFull(), number(e.Generation), e.outcomeInFull(), took}
		add(phrase.Time(e.Started), e.ClusterName, middle, e.Message, e.Summary)
	}
	var out console.Buffer
	out.AddTable(console.Table{Header: rows[0], Rows: rows[1:], Optional: []string{"GEN", "TOOK"}, HideHeader: !header})
	return out.PrintTo(w)
}

func (e *LogEntry) kindInFull() string {
	kind := string(e.Kind)
	if e.Plan.Name != "" {
		kind += " --plan " + e.Plan.Name
	}
	if e.Bundle.Name != "" {
		kind += " (bundle " + e.Bundle.String() + ")"
	}
	return kind
}

func (e *LogEntry) outcomeInFull() string {
	if e.Outcome == events.Failed {
		return fmt.Sprintf("%s (%s)", e.Outcome, e.Reason)
	}
	return string(e.Outcome)
}
