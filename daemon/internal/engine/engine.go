// Package engine runs operations. One loop carries an operation from wherever
// its events leave it to its end: fold, decide, append the intent, act, append
// the outcome. Recovery is that loop, entered with a log that is not empty.
//
// The engine knows neither Helm nor a cluster. All that it does to the world
// goes through the [Effects] that it is given.
package engine

import (
	"context"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Effects connects the loop to the world.
type Effects struct {
	// Step returns what carries out one try of a planned step.
	Step func(events.Step) Step
	// Project writes the package's current state where others look for it, and returns what
	// that shows, or zero with an error. A [SupersededError] says that somebody else has written there.
	Project func() (projector.Shown, error)
	// Notify is told of the events that people outside may want to hear of. It must not block.
	Notify func(*projector.Operation, ...events.Event)
}

// Step carries out one try of a step. The engine calls Prepare and then Run or,
// if the try's owner died, Resolve. An error means that the outcome is not
// known, and leaves the operation open; a try that failed says so in its result.
type Step interface {
	// Prepare looks at what the try will act on, and changes nothing, p included.
	Prepare(ctx context.Context, p *projector.Package) (Intent, error)
	// Run acts, once the intent is on disk. It stops soon after ctx ends.
	Run(ctx context.Context, t *Try) (events.StepFinished, error)
	// Resolve finds out what became of a try whose owner died.
	Resolve(ctx context.Context, t *Try) (events.StepFinished, error)
}

// Intent is what a step found before its try.
type Intent struct {
	// Found, Values and Resumed go into the try's [events.StepStarted].
	Found   events.Found
	Values  string
	Resumed bool
	// Superseded, if set, says who has changed what the step would act on. No step then starts.
	Superseded string
	Projection ProjectWhen
}

// ProjectWhen says when the projection has to show or announce a try.
type ProjectWhen int

const (
	// BeforeRun sees to that first, and runs the try only if that succeeds.
	BeforeRun ProjectWhen = iota
	// OnProceed leaves it to the try to call [Try.Proceed], if it has something to change.
	OnProceed
)

// Try is what the engine gives a step for one try.
type Try struct {
	// Package is the state from which the try was decided. It is shared, and must not be changed.
	Package *projector.Package
	// Lifetime ends when the owner must let go. Unlike the context of Run it
	// outlasts a cancel, so that the step can write down how it ended.
	Lifetime context.Context
	// Record appends events to the operation, in one commit.
	Record func(...events.Payload) error
	// Note is like Record, but the events wait for the next Record or Proceed, or for the try's outcome. A crash loses them.
	Note func(...events.Payload)
	// Proceed returns nil once the projection covers the try, and what that has recorded or noted so far.
	// Its error fails the try. It is nil in Resolve, and so is Waiting.
	Proceed func() error
	// Waiting says what the try is waiting for.
	Waiting func(what string)
}

// SupersededError refuses to overwrite a projection that another writer has changed.
type SupersededError struct {
	// Writer names the other one.
	Writer string
}

func (e SupersededError) Error() string {
	return e.Writer + " has written the package secret meanwhile"
}
