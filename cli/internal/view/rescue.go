package view

import (
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Rescue is the result of `recover --release`.
type Rescue struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Revision  int    `json:"revision"`
	Chart     string `json:"chart"`
	// Found is the status that the revision had, and Since from when.
	Found  string    `json:"found"`
	Since  time.Time `json:"since"`
	Marked bool      `json:"markedFailed"`
}

// NewRescue reports on a rescue.
func NewRescue(r operation.Rescue) Rescue {
	return Rescue{r.Release.Namespace, r.Release.Name, r.Revision, r.Chart, r.Status, r.Since, r.Marked}
}

// PrintRescue says what a rescue did, and what comes next.
func PrintRescue(w io.Writer, r Rescue) error {
	name := releaseName(r.Namespace, r.Release)
	if !r.Marked {
		return console.Line(w, "Release %s is not stuck: revision %d is %s.", name, r.Revision, r.Found)
	}
	return console.Line(w, "Revision %d of release %s is marked failed, and its objects are as they were. It can be upgraded, rolled back or uninstalled again.", r.Revision, name)
}

// StuckRevision describes a pending revision to a user who is asked to confirm that its writer is gone.
func StuckRevision(r operation.Rescue, at events.Target, now time.Time) *console.Buffer {
	writer := "another tool"
	if r.Author != "" {
		writer = "decklog, in operation " + r.Author
	}
	return console.Prose(`Release:   %s %s
Revision:  %d, of the chart %s
State:     %s for %s, since %s
Writer:    %s
decklog cannot tell whether that tool is still at work. If it is, marking the revision failed lets another collide with it.`,
		r.Release, phrase.Where("in", at), r.Revision, console.OneLine(r.Chart), r.Status, duration.HumanDuration(max(now.Sub(r.Since), 0)), phrase.Time(r.Since), writer)
}
