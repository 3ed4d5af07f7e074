// Package report turns history into files for people without decklog: a table
// for a spreadsheet, and a page for a browser.
package report

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var columns = []string{
	"seq", "ledger", "time", "cluster", "stateNamespace", "package", "namespaceOverride", "operation", "type",
	"user", "host", "daemon", "kubernetesUser", "ciRun", "source", "step", "chart", "version", "outcome", "reason", "summary", "hash",
	"person", "claimedBy", "clusterName",
}

// CSV prints a row for each event.
type CSV struct {
	// Clusters names the events' clusters. Without it, they go by their ids.
	Clusters *projector.Directory

	*sheet
	origins query.Origins
}

// NewCSV returns a table that has only its header. If live, each row is written at once.
func NewCSV(w io.Writer, origins query.Origins, live bool) *CSV {
	return &CSV{sheet: newSheet(w, columns, live), origins: origins}
}

// Print prints one event.
func (c *CSV) Print(e events.Event) error {
	var source, version string
	var step events.StepRef
	var outcome events.Outcome
	var reason events.Reason
	switch payload, _ := e.Payload(); p := payload.(type) {
	case events.OperationStarted:
		source = p.Source
	case events.DefinitionRecorded:
		version = p.Definition.Version
	case events.StepStarted:
		step, version = p.StepRef, p.Version
	case events.TroubleFound:
		step, reason = p.StepRef, events.Reason(p.Reason)
	case events.RevisionObserved:
		step.Release = p.Release
	case events.RescueRequested:
		step.Release = p.Release
	case events.RescueFinished:
		step.Release, outcome = p.Release, p.Outcome
	case events.StepFinished:
		step, outcome, reason = p.StepRef, p.Outcome, p.Reason
	case events.OperationFinished:
		outcome, reason = p.Outcome, p.Reason
	}
	origin := c.origins.Of(e)
	return c.write([]string{
		strconv.FormatUint(e.Seq, 10), e.Ledger, e.Time.Format(time.RFC3339Nano), e.Cluster, e.StateNamespace, e.Package, e.Override,
		e.Operation, string(e.Type), e.Actor.User, e.Actor.Host, strconv.FormatBool(e.Actor.Daemon), origin.KubernetesUser, origin.CIRun,
		source, step.ID, step.Chart, version, string(outcome), string(reason), phrase.Event(e), e.Head().Hash,
		e.Actor.Person, e.Actor.ClaimedBy, c.Clusters.Name(e.Cluster),
	})
}

// sheet writes rows whose cells a spreadsheet takes for text, and never for formulas.
type sheet struct {
	w    *csv.Writer
	live bool
}

func newSheet(w io.Writer, header []string, live bool) *sheet {
	c := &sheet{csv.NewWriter(w), live}
	_ = c.w.Write(header) // the writer keeps its first error
	return c
}

func (c *sheet) write(row []string) error {
	for i, cell := range row {
		row[i] = formulaStart.ReplaceAllString(console.Sanitize(cell), "$1'$2")
	}
	if err := c.w.Write(row); err != nil || !c.live {
		return err
	}
	return c.Close()
}

// formulaStart matches wherever a spreadsheet could start a cell, since many
// split at semicolons or tabs, whatever the quotes say.
var formulaStart = regexp.MustCompile(`((?:^|[;\t\n])[\s\p{Z}"]*)([=+\-@＝＋－＠])`)

// Close writes what is buffered.
func (c *sheet) Close() error {
	c.w.Flush()
	return c.w.Error()
}
