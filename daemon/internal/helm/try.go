package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

var errTimeout = errors.New("timed out")

// Try is one try of a step on a release.
type Try struct {
	Task change.Task
	// Operation is the ID of the step's operation.
	Operation string
	Snapshot  Snapshot
	// IsLast is set if the session ends with the step.
	IsLast bool
	// Stop ends the work early. How it ended is still written down.
	Stop context.Context

	// Record appends events. If it fails, so does the try.
	Record func(...events.Payload) error
	// Note is like Record, but the events wait for the next Record or Proceed, or for the try's outcome.
	Note func(...events.Payload)
	// SaveOriginals keeps the objects that the try adopts as they were, for the steps that may undo this one.
	SaveOriginals func([]change.Original) error
	// Needed returns the revisions that a later rollback may need, once the release has some content.
	Needed func(content string) []int
	// DigestKey returns the key for the digests of the changes that it records.
	DigestKey func() (home.DigestKey, error)
	// Proceed is asked before an apply changes anything, and its error ends the try.
	Proceed func() error
	// Waiting is told what the try is waiting for.
	Waiting func(string)
	// Warn tells the user of something that does not fail the try, and Notice of a change outside the release.
	Warn, Notice func(string)
	// Diagnoser looks into the objects that it waits for.
	Diagnoser *health.Diagnoser
}

// Snapshot is a release as it was found just before a try.
type Snapshot struct {
	Found events.Found
	// Writer is the operation that wrote the newest revision.
	Writer string
	// DeployedContent is the content of the deployed revision, as [events.Chart.Content] names it.
	DeployedContent string
	// history spares the try a second reading, and is nil if the snapshot is only on record.
	history *history.History
	// seen holds the objects that [Client.IsHealthy] began to read at seenAt.
	seen   object.Listing
	seenAt time.Time
}

// freshFor is how long an object that has been read stands in for another reading. It is about as long as a chart's own reading takes.
const freshFor = 250 * time.Millisecond

// freshObjects returns the objects that need not be read again.
func (s Snapshot) freshObjects() object.Listing {
	if time.Since(s.seenAt) > freshFor {
		return nil
	}
	return s.seen
}

// Read takes a snapshot of a step's release.
func (c *Client) Read(ctx context.Context, operation events.OperationKind, step events.Step) (Snapshot, error) {
	// An earlier step may have changed the cluster's APIs, which a chart's render depends on.
	refreshing := parallel.NewGroup(1)
	if step.Kind == events.StepApply {
		refreshing.Go(func() error { return c.renderer.Refresh(ctx) })
	}
	h, err := c.historyFor(ctx, operation, step)
	if err := cmp.Or(err, refreshing.Wait()); err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Found: events.Found{Latest: h.Latest().ID(), Deployed: h.Deployed().ID()}, history: h}
	if latest := h.Latest(); latest != nil {
		s.Writer = latest.Author()
	}
	if deployed := h.Deployed(); deployed != nil {
		s.DeployedContent = cmp.Or(deployed.Repeats(), s.Found.Deployed.UID)
	}
	return s, nil
}

// attempt is a try under way. Its methods take the context that limits the try, and write
// Helm's records under the lifetime of the process, so that a stop cannot keep an outcome from them.
type attempt struct {
	client   *Client
	try      Try
	task     change.Task
	lifetime context.Context
	objects  *object.Client
	// history is the release's, and follows the try's writes.
	history *history.History
	planner *change.Planner
	// serverSide is the method by which the try writes objects.
	serverSide bool

	// announced holds the objects that are on record, and generated lists those whose names the try has generated.
	announced object.Set
	generated []events.Object
	// kept names, for the outcome, each object that the try has left because it holds stored data or was adopted.
	kept []string
}

// begin starts a try from its snapshot, or else from a fresh reading.
func (c *Client) begin(lifetime context.Context, t Try) (a *attempt, err error) {
	a = &attempt{
		client: c, try: t, task: c.complete(t.Task), lifetime: lifetime, history: t.Snapshot.history,
		announced: object.SetOf(t.Task.Recorded.Objects),
	}
	a.objects = object.NewClient(c.clients, c.watches, func(what string) { t.Waiting(c.Vetted(what)) })
	a.objects.BeforeQuoting = func() { _ = c.LearnOldSecrets(t.Stop) } // what it then says is vetted
	if a.history == nil {
		err = a.reread()
	}
	return a, err
}

func (a *attempt) reread() error {
	h, err := a.client.records.Read(a.lifetime, a.task.Step.Release)
	if err == nil {
		a.history = h
	}
	return err
}

// limit returns the context that the try's requests and waits run under.
func (a *attempt) limit() (context.Context, context.CancelFunc) {
	timeout := time.Duration(a.task.Policy.Timeout)
	ctx, cancel := context.WithCancelCause(a.lifetime)
	unhook := context.AfterFunc(a.try.Stop, func() { cancel(context.Cause(a.try.Stop)) })
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w after %s", errTimeout, timeout)) })
	return ctx, func() {
		unhook()
		timer.Stop()
		cancel(nil)
	}
}

// causeOf returns why ctx has ended in place of an error that does not say so, since that only follows from it.
func causeOf(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

// outcome reports a try that has failed with err, less its secrets, or succeeded if that is nil.
func (a *attempt) outcome(err error) events.StepFinished {
	f := events.StepFinished{StepRef: a.task.Step.StepRef, Outcome: events.Succeeded, Kept: a.kept}
	if err != nil {
		f.Outcome, f.Reason, f.Message = events.Failed, events.ReasonChartFailed, a.client.message(a.lifetime, err.Error())
	}
	if errors.Is(err, errTimeout) {
		f.Reason = events.ReasonTimeout
	}
	return f
}

func (t Try) skipped(why string) events.StepFinished {
	return events.StepFinished{StepRef: t.Task.Step.StepRef, Outcome: events.Skipped, Message: why}
}

// Warn implements [hook.Host].
func (a *attempt) Warn(text string) { a.try.Warn(text) }

// Notice implements [hook.Host].
func (a *attempt) Notice(text string) { a.try.Notice(text) }

func (a *attempt) warnAll(texts []string) {
	for _, text := range texts {
		a.Warn(text)
	}
}
