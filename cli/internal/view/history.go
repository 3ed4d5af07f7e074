package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// History prints events as sentences, each operation's together under a heading.
type History struct {
	// Clusters, if set, names the clusters. Without it, each operation has the name that its own runner used.
	Clusters *projector.Directory

	w io.Writer
	// live prints each event at once, and repeats a heading where operations interleave.
	live bool
	// ledgers adds the ledger to each heading.
	ledgers bool

	// pending holds the sections from the first that is not complete.
	pending []*section
	latest  map[ledgerPackage]*section
	// current is the section that was printed last.
	current *section
}

// maxPending is how many sections may wait for an earlier one. The operation of a machine that died never ends.
const maxPending = 1000

// ledgerPackage is one package in one ledger, whose operations come one after another.
type ledgerPackage struct {
	ledger string
	key    events.Key
}

// section is the events of one operation, under their heading.
type section struct {
	operation string
	heading   string
	text      console.Buffer
	complete  bool
}

// NewHistory returns a History that has printed nothing.
func NewHistory(w io.Writer, live, ledgers bool) *History {
	return &History{w: w, live: live, ledgers: ledgers, latest: map[ledgerPackage]*section{}}
}

// Print prints an event, once all the operations that began before its own have ended.
func (h *History) Print(e events.Event) error {
	s := h.sectionOf(e)
	// A line of recorded text is indented, so that it cannot be mistaken for an event.
	s.text.Linef("%6d  %s  %s", e.Seq, phrase.Time(e.Time), strings.ReplaceAll(phrase.Event(e), "\n", "\n"+indent))
	for _, detail := range h.startDetails(e) {
		s.text.Linef("%s%s", indent, strings.ReplaceAll(detail, "\n", " "))
	}
	if h.live {
		return h.print(s)
	}
	s.complete = closesProjection(e) || e.Package == ""
	return h.flush(false)
}

// closesProjection reports whether an event is the last of those that an operation causes.
func closesProjection(e events.Event) bool {
	return e.Type == events.TypeSecretProjected || e.Type == events.TypeProjectionAbandoned
}

var indent = strings.Repeat(" ", len("123456  2006-01-02 15:04:05    "))

func (h *History) sectionOf(e events.Event) *section {
	t := ledgerPackage{e.Ledger, e.Key}
	// The projection that ends an operation reads best as part of it.
	if s := h.latest[t]; s != nil && !s.complete && (s.operation == e.Operation || closesProjection(e)) {
		return s
	} else if s != nil {
		s.complete = true
	}

	s := &section{operation: e.Operation, heading: phrase.Label(e.Package, e.Override) + ", operation " + e.Operation}
	switch {
	case e.Type == events.TypeWithheld:
		s.heading = "The stream"
	case e.Package == "":
		s.heading = "The ledger, by " + e.Actor.String()
	case e.Operation == "":
		s.heading = phrase.Label(e.Package, e.Override) + ", by " + e.Actor.String()
	}
	if h.ledgers {
		s.heading += ", in ledger " + e.Ledger
	}
	h.latest[t] = s
	if !h.live {
		h.pending = append(h.pending, s)
	}
	return s
}

func (h *History) flush(all bool) error {
	for len(h.pending) > 0 && (all || h.pending[0].complete || len(h.pending) > maxPending) {
		s := h.pending[0]
		h.pending = h.pending[1:]
		s.complete = true
		if err := h.print(s); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) print(s *section) error {
	var out console.Buffer
	if h.current != nil && h.current != s {
		out.Linef("")
	}
	if h.current != s {
		out.Linef("%s", s.heading)
	}
	out.Append(&s.text)
	h.current = s
	s.text = console.Buffer{}
	return out.PrintTo(h.w)
}

// Close prints the operations that have not ended.
func (h *History) Close() error {
	if err := h.flush(true); err != nil || h.current != nil {
		return err
	}
	return console.Line(h.w, "No events.")
}

// startDetails lists the origin, cluster and source of an event that starts or resumes an operation.
func (h *History) startDetails(e events.Event) (lines []string) {
	add := func(words, value string) {
		if value != "" {
			lines = append(lines, words+value)
		}
	}
	origin := query.Origins{}.Of(e)
	add("as the Kubernetes user ", origin.KubernetesUser)
	add("in the CI run ", origin.CIRun)
	if e.Actor.Person != "" && slices.Contains(requests, e.Type) {
		lines = append(lines, claims(e.Actor, origin))
	}
	if e.Type == events.TypeOperationStarted {
		payload, _ := e.Payload()
		started, _ := payload.(events.OperationStarted)
		add("in the cluster ", h.describeCluster(e.Cluster, started.Target))
		add("from the source ", started.Source)
		add("which is ", started.Provenance.String())
		if started.Plan.Name != "" {
			add("by the plan ", started.Plan.Name+" ("+started.Plan.Digest+")")
		}
	}
	return lines
}

// requests are the types of the events by which someone sets work off or stops it.
var requests = []events.Type{events.TypeOperationStarted, events.TypeOperationResumed, events.TypeCancelRequested, events.TypeRescueRequested}

// claims says how far the names of an actor can be trusted.
func claims(actor events.Actor, origin events.Origin) string {
	text := fmt.Sprintf("%s (named by %s) and %s are only claims", actor.Name(), actor.ClaimedBy, actor.Account())
	if origin.KubernetesUser != "" {
		text += "; the Kubernetes user is the API server's answer"
	}
	return text
}

// describeCluster returns "NAME at SERVER", or "" for an operation without a cluster.
func (h *History) describeCluster(id string, target events.Target) string {
	if target.Server == "" {
		return ""
	}
	name := h.Clusters.Name(id)
	if name == id {
		name = target.Label()
	}
	return name + " at " + target.Server
}
