package report

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
)

var logColumns = []string{
	"started", "clusterName", "package", "namespaceOverride", "kind", "generation", "outcome", "reason", "durationSeconds",
	"person", "claimedBy", "user", "host", "daemon", "kubernetesUser", "ciRun", "editedBy", "message", "summary", "result", "commit",
	"operation", "ledger", "cluster", "server", "stateNamespace",
}

// LogCSV prints a row for each entry of the log.
type LogCSV struct{ *sheet }

// NewLogCSV returns a table that has only its header. If live, each row is written at once.
func NewLogCSV(w io.Writer, live bool) LogCSV { return LogCSV{newSheet(w, logColumns, live)} }

// Print prints one entry.
func (c LogCSV) Print(e view.LogEntry) error {
	return c.write([]string{
		e.Started.Format(time.RFC3339Nano), e.ClusterName, e.Name, e.Override, string(e.Kind), strconv.Itoa(e.Generation),
		string(e.Outcome), string(e.Reason), strconv.FormatFloat(e.Seconds, 'f', -1, 64),
		e.Actor.Person, e.Actor.ClaimedBy, e.Actor.User, e.Actor.Host, strconv.FormatBool(e.Actor.Daemon), e.Origin.KubernetesUser, e.Origin.CIRun,
		strings.Join(e.EditedBy, ", "), e.Message, e.Summary, e.Result, e.Provenance.Commit,
		e.ID, e.Ledger, e.Cluster, e.Server, e.StateNamespace,
	})
}
