// Package webhook holds what the daemon tells people: the message, its formats, and the client that posts it.
package webhook

import (
	"time"

	"github.com/decklog/decklog/events"
)

// Topic says what kind of news a message has.
type Topic string

// The topics.
const (
	Failed        Topic = "Failed"
	RemovalFailed Topic = "RemovalFailed"
	Interrupted   Topic = "Interrupted"
	Cancelled     Topic = "Cancelled"
	Drifted       Topic = "Drifted"
	Succeeded     Topic = "Succeeded"
)

// Message tells of one incident. Its JSON is the data of a CloudEvent.
type Message struct {
	// Ledger and Seq name the event that brought the news. Together they identify the message.
	Ledger string `json:"ledger"`
	Seq    uint64 `json:"seq"`
	// Time is that event's.
	Time  time.Time `json:"time"`
	Topic Topic     `json:"topic"`

	events.Key
	ClusterName string `json:"clusterName"`
	Version     string `json:"version,omitempty"`
	Generation  int    `json:"generation,omitempty"`

	// The fields from here to Note are empty where the mirror lacks the operation's own events.
	Operation string               `json:"operation,omitempty"`
	Kind      events.OperationKind `json:"kind,omitempty"`
	// By names who ran the operation.
	By    string `json:"by,omitempty"`
	CIRun string `json:"ciRun,omitempty"`
	// Note is the text of --message.
	Note string `json:"note,omitempty"`

	Reason events.Reason `json:"reason,omitempty"`
	Cause  string        `json:"cause,omitempty"`
	// Settling says what has been done about an interruption.
	Settling string `json:"settling,omitempty"`
	// Drift has a sentence for each of the first objects and releases that drifted, and MoreDrift counts the others.
	Drift     []string `json:"drift,omitempty"`
	MoreDrift int      `json:"moreDrift,omitempty"`
	// Next lists what a person can do, with the commands.
	Next []string `json:"next,omitempty"`
}

// headline says what happened, around the names of the package and the cluster, which the caller has formatted.
func (m Message) headline(pkg, cluster string) string {
	subject := pkg + " in " + cluster
	switch m.Topic {
	case Drifted:
		return subject + " has drifted"
	case Interrupted:
		return m.noun() + " of " + subject + " was interrupted"
	case Cancelled:
		return m.noun() + " of " + subject + " was cancelled"
	case Succeeded:
		return m.noun() + " of " + subject + " succeeded"
	case Failed, RemovalFailed:
	}
	return m.noun() + " of " + subject + " failed"
}

// noun names the kind of operation. The kind is never printed itself, since any publisher can choose it.
func (m Message) noun() string {
	switch m.Kind {
	case events.Deploy:
		return "The deploy"
	case events.Rollback:
		return "The rollback"
	case events.Remove:
		return "The removal"
	case events.Prune:
		return "The pruning"
	case events.Repair:
		return "The repair"
	}
	return "A change"
}

// label names the package as a command line does.
func (m Message) label() string {
	if m.Override == "" {
		return m.Package
	}
	return m.Package + " -n " + m.Override
}
