package notify

import (
	"cmp"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
)

// start is what is kept of an operation until its end is read.
type start struct {
	Kind  events.OperationKind `json:"kind"`
	By    string               `json:"by"`
	CIRun string               `json:"ciRun,omitempty"`
	Note  string               `json:"note,omitempty"`
	// Generation is the one that a deploy or a rollback makes.
	Generation int `json:"generation,omitempty"`
	// For is the interrupted operation that this one settles or, if Finishes is set, whose policy or removal it carries out.
	For      string `json:"for,omitempty"`
	Finishes bool   `json:"finishes,omitempty"`
	// Continues is the kind of that operation, if it is a removal or a prune.
	Continues events.OperationKind `json:"continues,omitempty"`
	// ResumedBy is who took the operation over in its own home.
	ResumedBy string `json:"resumedBy,omitempty"`
}

// reader decides what the events of many ledgers mean for the outbox.
type reader struct {
	Config
	states states
	names  func() clusterNames
}

// read takes an event in the stream's order. If it is old, it is from before the first start.
func (r *reader) read(t *txn, e events.Event, old bool, now time.Time) {
	l, _ := ledgers.get(t, keyOf(e.Ledger))
	if l.hasRead(e.Seq) {
		return
	}
	if e.Type != events.TypeWithheld { // the events that it stands in for may yet come
		l.noteRead(e.Seq)
	}
	if old {
		l.History = max(l.History, e.Seq)
	}
	if parent, restored := e.Parent(); restored {
		l.Parent = parent
	} else if run, withheld := e.Withheld(); withheld && run.Parent.Ledger != "" {
		l.Parent = run.Parent
	}
	ledgers.put(t, keyOf(e.Ledger), l)
	r.states.advance(e)
	if !slices.Contains(telltale, e.Type) {
		return
	}
	payload, err := e.Payload()
	if err != nil {
		return // anyone who may publish can send nonsense, which must not hold up the rest
	}
	at := sighting{reader: r, t: t, event: e, now: now}
	if e.Seq <= l.History {
		at.remember(payload)
	} else {
		at.judge(payload)
	}
}

// telltale lists the types of the events that can be news, or bear on it.
var telltale = []events.Type{
	events.TypeOperationStarted, events.TypeOperationResumed, events.TypeOperationFinished, events.TypeInterruptionRecorded,
	events.TypeRecordAdopted, events.TypeRemovalObserved, events.TypeDriftFound, events.TypeDriftCleared,
}

// sighting is one event as it is being read.
type sighting struct {
	*reader
	t     *txn
	event events.Event
	now   time.Time
}

func (s sighting) state() *packageState { return s.states.at(s.t, s.event) }

// remember keeps of an old event what stops a later mention of its incident from being news.
func (s sighting) remember(payload events.Payload) {
	switch payload := payload.(type) {
	case events.OperationStarted:
		s.noteStart(payload)
	case events.OperationFinished:
		if begun := s.takeStart(); begun.For != "" && payload.Outcome == events.Succeeded {
			claimOperation(s.t, telling{ended, begun.For})
		} else if begun.For != "" {
			claimOperation(s.t, telling{settlingFailed, begun.For})
		}
	case events.RecordAdopted:
		raiseFloor(s.t, lifeOf(s.event.Key, payload.FirstDeployed, payload.Target), payload.Record, payload.Abandoned != "")
	}
}

func (s sighting) judge(payload events.Payload) {
	switch payload := payload.(type) {
	case events.OperationStarted:
		if begun := s.noteStart(payload); begun.For != "" {
			s.settlingBegun(begun)
		}
	case events.OperationResumed:
		begun, _ := starts.get(s.t, keyOf(s.event.Operation))
		begun.ResumedBy = s.event.Actor.Name()
		starts.put(s.t, keyOf(s.event.Operation), begun)
	case events.OperationFinished:
		if begun := s.takeStart(); begun.For != "" {
			s.settlingEnded(begun, payload)
		} else {
			s.ended(begun, payload)
		}
	case events.InterruptionRecorded:
		n := s.interruption(payload.Operation, unsettled, s.event.Actor.Name()+" has recorded that its process is gone")
		hold(s.t, interruptionKey(payload.Operation), n, s.now, finisherWait)
	case events.RecordAdopted:
		s.adopted(payload)
	case events.RemovalObserved:
		s.removalObserved()
	case events.DriftFound:
		s.driftFound(payload.Drift)
	case events.DriftCleared:
		s.driftCleared(events.Drift{Release: payload.Release, Object: payload.Object})
	}
}

func (s sighting) noteStart(p events.OperationStarted) start {
	begun := start{Kind: p.Kind, By: s.event.Actor.Name(), CIRun: p.Origin.CIRun, Note: p.Message, For: p.Settles}
	if p.Finishes != nil {
		begun.For, begun.Finishes = p.Finishes.Operation, true
		if p.Finishes.Kind.Removes() {
			begun.Continues = p.Finishes.Kind
		}
		if _, known := starts.get(s.t, keyOf(begun.For)); !known {
			starts.put(s.t, keyOf(begun.For), start{Kind: p.Finishes.Kind, By: p.Finishes.Actor.Name()})
		}
	}
	if p.Kind == events.Deploy || p.Kind == events.Rollback {
		begun.Generation = p.Generation
	}
	starts.put(s.t, keyOf(s.event.Operation), begun)
	return begun
}

func (s sighting) takeStart() start {
	begun, _ := starts.get(s.t, keyOf(s.event.Operation))
	starts.delete(s.t, keyOf(s.event.Operation))
	return begun
}

// newsOf returns news of the event's package as it stands, without a word of any operation.
func (s sighting) newsOf(topic webhook.Topic) news {
	p, e := s.state(), s.event
	name, kubeContext := s.names().of(e.Cluster, p.Target)
	m := webhook.Message{
		Ledger: e.Ledger, Seq: e.Seq, Time: e.Time, Topic: topic,
		Key: e.Key, ClusterName: name, Version: p.Definition.Version, Generation: p.rank.Generation,
	}
	if topic != webhook.Succeeded {
		m.Next = s.NextSteps(Situation{Package: &p.Package, Cluster: name, Context: kubeContext, Drifted: topic == webhook.Drifted})
	}
	return news{Message: m, Life: p.life(), Rank: p.rank, Outcome: outcomeOf(p.life(), p.Phase, p.rank)}
}

func (n *news) attribute(operation string, begun start) {
	m := &n.Message
	m.Operation, m.Kind = operation, begun.Kind
	m.By, m.CIRun, m.Note = begun.By, begun.CIRun, begun.Note
}

// topicOf classifies a failure.
func topicOf(reason events.Reason, removal bool) webhook.Topic {
	switch {
	case reason == events.ReasonInterrupted:
		return webhook.Interrupted
	case reason == events.ReasonCancelled:
		return webhook.Cancelled
	case removal:
		return webhook.RemovalFailed
	}
	return webhook.Failed
}

// ended judges an operation's own end.
func (s sighting) ended(begun start, end events.OperationFinished) {
	var n news
	switch {
	case end.Outcome != events.Succeeded:
		n = s.newsOf(topicOf(end.Reason, begun.Kind.Removes()))
		n.Stage = ended
	case begun.ResumedBy != "":
		n = s.newsOf(webhook.Interrupted)
		n.Stage = ended
	case s.Successes && s.state().changedAnything():
		n = s.newsOf(webhook.Succeeded)
		n.Stage = succeeded
	default:
		return
	}
	n.attribute(s.event.Operation, begun)
	n.Message.By = cmp.Or(begun.By, s.event.Actor.Name())
	n.Message.Reason, n.Message.Cause = end.Reason, end.Message
	if begun.ResumedBy != "" {
		n.Message.Settling = begun.ResumedBy + " took it over and " + resultOf(begun.Kind, end)
	}
	if begun.Kind == events.Repair {
		n.Outcome = ""
	}
	tell(s.t, n)
}

// resultOf says what became of an interrupted operation at the hands of whoever took it over.
func resultOf(kind events.OperationKind, end events.OperationFinished) string {
	switch {
	case end.Undone:
		return "rolled it back"
	case end.Outcome == events.Succeeded && kind.Removes():
		return "finished the removal"
	case end.Outcome == events.Succeeded && kind == events.Settle:
		return "carried out its failure policy"
	case end.Outcome == events.Succeeded:
		return "finished it"
	case kind == events.Settle:
		return "could not carry out its failure policy"
	case end.Reason == events.ReasonInterrupted && kind == events.Deploy:
		return "ended it"
	}
	return "could not finish it"
}

func interruptionKey(operation string) string { return keyOf("interruption", operation) }

// interruption returns news of another ledger's operation whose owner is gone.
func (s sighting) interruption(operation string, reached stage, settling string) news {
	n := s.newsOf(webhook.Interrupted)
	begun, _ := starts.get(s.t, keyOf(operation))
	if earlier, found := drafts.get(s.t, interruptionKey(operation)); found {
		// A failure policy or a removal may have changed the record since.
		begun.Kind = cmp.Or(begun.Kind, earlier.Message.Kind)
		n.Message.Version = earlier.Message.Version
	}
	if h := s.state().Handover; h != nil && h.Operation == operation {
		begun.Kind, begun.By = h.Kind, h.Actor.Name()
	}
	begun.Kind = cmp.Or(begun.Kind, s.state().lastKind())
	n.attribute(operation, begun)
	if begun.Generation > 0 {
		n.Rank, n.Message.Generation = rank{Generation: begun.Generation}, begun.Generation
		n.Outcome = outcomeOf(n.Life, events.PhaseFailed, n.Rank)
	}
	n.Stage = reached
	n.Message.Reason, n.Message.Settling = events.ReasonInterrupted, settling
	n.Message.Cause = "its process was killed, or its machine is gone, before the operation ended"
	return n
}

// settlingBegun makes the message of an interruption wait for the settler's result.
func (s sighting) settlingBegun(begun start) {
	if d, found := drafts.get(s.t, interruptionKey(begun.For)); found {
		d.Due, d.Message.Settling = s.now.Add(settlingWait), begun.By+" is still at work on what it left"
		drafts.put(s.t, interruptionKey(begun.For), d)
	}
}

func (s sighting) settlingEnded(begun start, end events.OperationFinished) {
	reached, result := settlingFailed, "could not settle it"
	switch succeeded := end.Outcome == events.Succeeded; {
	case begun.Finishes && succeeded && !s.state().changedAnything():
		reached, result = finished, "settled it, and its failure policy found nothing to undo"
	case begun.Finishes && succeeded:
		reached, result = finished, "settled it and "+resultOf(begun.Kind, end)
	case begun.Finishes:
		reached, result = finishingFailed, "settled it, but "+resultOf(cmp.Or(begun.Continues, begun.Kind), end)
	case succeeded:
		reached, result = ended, "settled it, so that no release is left pending, and has undone nothing"
	}
	n := s.interruption(begun.For, reached, begun.By+" "+result)
	if begun.Kind == events.Settle && begun.Finishes {
		n.Message.Cause = cmp.Or(end.Message, n.Message.Cause) // it tells of the interruption, and of each release since
	} else if end.Message != "" {
		n.Message.Settling += ": " + end.Message
	}
	if reached == ended && s.state().Handover != nil {
		hold(s.t, interruptionKey(begun.For), n, s.now, finisherWait)
		return
	}
	drafts.delete(s.t, interruptionKey(begun.For))
	tell(s.t, n)
}

// adopted judges what a ledger has read in a package secret, which is all that is known of a runner that publishes nowhere.
func (s sighting) adopted(a events.RecordAdopted) {
	if a.Abandoned != "" {
		hold(s.t, interruptionKey(a.Abandoned), s.interruption(a.Abandoned, unsettled, "nobody has settled it yet"), s.now, settlerWait)
		return
	}
	source := a.Predecessor
	if a.Writer == events.ByZarf {
		source = events.Mark{} // Zarf leaves the mark of the last ledger in the secret
	}
	if a.Writer == "" || isAccountedFor(s.t, source) {
		return
	}
	var n news
	switch phase := a.Record.Phase; {
	case phase == events.PhaseFailed, phase == events.PhaseRemovalFailed:
		n = s.newsOf(topicOf(a.Record.Reason, phase == events.PhaseRemovalFailed))
	case phase == events.PhaseReady && s.watchesChanges() && s.state().revised && (s.state().wasLive || a.Record.Generation == 1):
		n = s.newsOf(webhook.Succeeded)
	default:
		return
	}
	n.Source, n.Message.Kind = source, s.state().lastKind()
	n.Message.Reason, n.Message.Cause = a.Record.Reason, a.Record.Message
	if a.Writer == events.ByZarf {
		n.Message.By = events.ByZarf
	}
	hold(s.t, n.Outcome, n, s.now, ownEndWait)
}

// watchesChanges reports whether a difference that the event's ledger finds in the cluster is a success to tell.
// A daemon sees each change as it happens, while a command finds all that was done since its home was last used.
func (s sighting) watchesChanges() bool { return s.Successes && s.event.Actor.Daemon }

func (s sighting) removalObserved() {
	if s.watchesChanges() && s.state().wasLive {
		n := s.newsOf(webhook.Succeeded)
		n.Message.Kind, n.Message.Reason = events.Remove, events.ReasonRemoved
		hold(s.t, n.Outcome, n, s.now, ownEndWait)
	}
}
