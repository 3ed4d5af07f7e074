package view

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Summary is a package in a list.
type Summary struct {
	Name           string        `json:"name"`
	Phase          events.Phase  `json:"phase"`
	Reason         events.Reason `json:"reason"`
	Message        string        `json:"message"`
	Version        string        `json:"version"`
	Generation     int           `json:"generation"`
	Override       string        `json:"namespaceOverride"`
	StateNamespace string        `json:"stateNamespace"`
	Cluster        string        `json:"cluster"`
	ClusterName    string        `json:"clusterName"`
	Server         string        `json:"server"`
	Charts         int           `json:"chartCount"`
	Succeeded      int           `json:"chartsSucceeded"`
	// Planned and Done are as in [projector.Summary].
	Planned       int       `json:"chartsPlanned"`
	Done          int       `json:"chartsDone"`
	FirstDeployed time.Time `json:"firstDeployed"`
	LastChanged   time.Time `json:"lastChanged"`
	Blocked       string    `json:"blocked,omitempty"`
	Drifted       int       `json:"driftCount,omitempty"`
	// Stale says what the cluster holds, if that is known to be newer.
	Stale string `json:"stale,omitempty"`

	running []projector.Running
}

// NewSummary returns a package's entry in a list.
func NewSummary(s *projector.Summary) Summary {
	return Summary{
		Name: s.Key.Package, Phase: s.Phase, Reason: s.Reason, Message: s.Message, Version: s.Version,
		Generation: s.Generation, Override: s.Key.Override, StateNamespace: s.Key.StateNamespace, Cluster: s.Key.Cluster,
		Server: s.Server, Charts: s.Charts, Succeeded: s.Succeeded, FirstDeployed: s.FirstDeployed, LastChanged: s.Changed, Blocked: s.Blocked,
		Drifted: s.Drifted, Planned: s.Planned, Done: s.Done, ClusterName: s.Key.Cluster, running: s.Running,
	}
}

// Named returns the entry with its cluster's name, and with the identity and the address that all ledgers' entries share.
func (s Summary) Named(clusters *projector.Directory) Summary {
	known := clusters.Entry(s.Cluster)
	if known.Name != s.Cluster {
		s.Cluster, s.ClusterName, s.Server = known.Identity, known.Name, cmp.Or(known.Server, s.Server)
	}
	return s
}

// PrintList prints packages as a table, with their clusters on request.
func PrintList(w io.Writer, summaries []Summary, clusters bool) error {
	var out console.Buffer
	rows := [][]string{{"NAME", "VERSION", "PHASE", "REASON", "CHARTS", "FIRST DEPLOYED", "LAST CHANGED", "CLUSTER"}}
	for _, s := range summaries {
		reason := string(s.Reason)
		switch {
		case s.Stale != "":
			reason += " (stale)"
		case s.Blocked != "":
			reason += " (blocked)"
		case s.Drifted > 0:
			reason += " (drifted)"
		}
		rows = append(rows, []string{
			phrase.Label(s.Name, s.Override), s.Version, string(s.Phase), reason, fmt.Sprintf("%d/%d", s.Done, s.Planned),
			phrase.Time(s.FirstDeployed), phrase.Time(s.LastChanged), s.ClusterName,
		})
	}
	for i := range rows {
		if !clusters {
			rows[i] = rows[i][:len(rows[i])-1]
		}
	}
	if len(summaries) == 0 {
		out.Linef("No packages.")
	} else {
		out.AddTable(console.Table{Header: rows[0], Rows: rows[1:], Optional: []string{"FIRST DEPLOYED"}})
	}
	return out.PrintTo(w)
}
