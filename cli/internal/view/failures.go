package view

import (
	"io"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Failure is a chart, a component or a package that failed.
type Failure struct {
	Package   string        `json:"package"`
	Component string        `json:"component"`
	Chart     string        `json:"chart"`
	Release   string        `json:"release"`
	Namespace string        `json:"namespace"`
	Reason    events.Reason `json:"reason"`
	Message   string        `json:"message"`
	Time      time.Time     `json:"time"`
	Since     time.Time     `json:"since"`
	Step      string        `json:"step"`
	Manual    []string      `json:"manualSteps,omitempty"`
	// Current is false for a failure that is over.
	Current     bool   `json:"current"`
	Override    string `json:"namespaceOverride"`
	Cluster     string `json:"cluster"`
	ClusterName string `json:"clusterName"`
	// Observed is set for another tool's release.
	Observed bool `json:"observed,omitempty"`
}

// NewFailure reports on a failure.
func NewFailure(key events.Key, f projector.Failure, current bool) Failure {
	return Failure{
		Package: key.Package, Component: f.Component, Chart: f.Chart, Release: f.Release.Name, Namespace: f.Release.Namespace,
		Reason: f.Reason, Message: f.Message, Time: f.Time, Since: f.Since, Step: f.Step, Manual: f.Manual,
		Current: current, Override: key.Override, Cluster: key.Cluster, ClusterName: key.Cluster, Observed: key.StateNamespace == "",
	}
}

// NewFailures reports on a list of failures. It never returns nil.
func NewFailures(failures []query.Failure) []Failure {
	all := make([]Failure, len(failures))
	for i, f := range failures {
		all[i] = NewFailure(f.Key, f.Failure, f.Current)
	}
	return all
}

// NameFailures gives failures their clusters' names, in place of the ids that stand in for those.
func NameFailures(failures []Failure, clusters *projector.Directory) []Failure {
	for i := range failures {
		known := clusters.Entry(failures[i].Cluster)
		failures[i].Cluster, failures[i].ClusterName = known.Identity, known.Name
	}
	return failures
}

// PrintFailures prints failures as a table, with their clusters on request, and
// then what to do about them.
func PrintFailures(w io.Writer, failures []Failure, clusters bool) error {
	var out console.Buffer
	if len(failures) == 0 {
		out.Linef("No failures.")
		return out.PrintTo(w)
	}
	rows := [][]string{{"CLUSTER", "PACKAGE", "COMPONENT", "CHART", "RELEASE", "SINCE", "REASON", "MESSAGE"}}
	for _, f := range failures {
		reason := string(f.Reason)
		if !f.Current {
			reason += " (past)"
		}
		rows = append(rows, []string{
			f.ClusterName, phrase.Label(f.Package, f.Override), f.Component, f.Chart, releaseName(f.Namespace, f.Release), phrase.Time(f.Since), reason, f.Message,
		})
	}
	for i := range rows {
		if !clusters {
			rows[i] = rows[i][1:]
		}
	}
	out.Table(rows)
	for _, f := range failures {
		out.Instructions("\nWhat to do about "+phrase.Label(f.Package, f.Override)+":", f.Manual)
	}
	return out.PrintTo(w)
}
