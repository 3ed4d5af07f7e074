// Package helm installs, upgrades, rolls back and uninstalls Helm releases, in a way
// that can be stopped, observed and settled. Helm renders each revision, and this
// package applies and stores it. No Helm type leaves it.
//
// Every step ends the same way, after a first run as after a crash: by going over
// Helm's records, and giving an unfinished one its final status.
package helm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Client works on the releases of one package, whose Lease its user holds. Tries
// at different releases may run side by side.
type Client struct {
	Clients  *cluster.Clients
	Watches  *health.Watches
	Key      events.Key
	Redactor *redact.Redactor
	// Closed reports whether an operation is known to have ended.
	Closed func(operation string) bool

	// Style applies to the charts that the client checks and applies.
	Style Style
	// Rendered is filled in by [Client.Check], for the applies that follow.
	Rendered *Rendered
	// Checked, if set, is shown the objects of each chart that Check has rendered, less its hooks. Calls may be concurrent.
	Checked func([]*unstructured.Unstructured)
	// Notes, if set, is given the notes of each chart that is applied, unchanged or previewed.
	Notes func(events.Release, string)
	// Approve, if set, is shown the objects and hooks of each chart that is about to be applied. Its error fails the try.
	Approve func(events.Release, []*unstructured.Unstructured) error

	discovering  sync.Mutex
	capabilities *chartutil.Capabilities
	// discovered is the ETag of the discovery that capabilities and the mapper have read, or will.
	discovered string
	marked     markedObjects
	// foreseen holds the kinds whose CRDs the charts that have been previewed would make or change.
	foreseen map[schema.GroupKind]bool
	// namespacesSeen holds the namespaces that a diff has looked for.
	namespacesSeen map[string]bool
	// supplied holds the namespaces that have been given the pull secrets.
	supplied sync.Map
	// dataless holds the releases in which [Client.DataOfUninstall] has found no stored data, so that their removal need not look again.
	dataless sync.Map
}

// Style is how a chart's output becomes a release.
type Style struct {
	// Plain, if set, leaves the output as Helm would. Otherwise it is treated as Zarf would.
	Plain *spec.ChartOptions
	// IgnoreAgent keeps Zarf's agent from rewriting images.
	IgnoreAgent bool
	// TakeOwnership adopts existing objects, whoever owns them.
	TakeOwnership bool
	// ResetValues forgets the values that another tool gave a release.
	ResetValues bool
	// Sensitive is set if the package has sensitive variables, or had them.
	Sensitive bool
	// PullSecrets are put into each namespace of a chart, outside its release.
	PullSecrets []corev1.Secret
	// NeedsAgent is set if the package's pods can get their images only by Zarf's agent.
	NeedsAgent bool
}

// Try is one try of a step on a release.
type Try struct {
	Operation string
	Step      events.Step
	Snapshot
	// Scope gives a chart's tokens their values.
	Scope  *scope.Scope
	Policy events.Policy
	// FieldManager is the name under which objects are written.
	FieldManager string
	Recorded
	// Following holds the same for each release that the operation will uninstall later.
	Following map[events.Release]Recorded
	// Sibling reports whether a release is on the package's record, and whether the package has dropped it.
	Sibling func(events.Release) (onRecord, dropped bool)
	// Needed returns the revisions that a later rollback may need, once the release has some content.
	Needed func(content string) []int
	// Undoing is set if the step takes back earlier ones, Pruning if it is part of a prune, and Removing of a removal.
	Undoing, Pruning, Removing bool
	// Originals are the objects that the operation has adopted, as they were.
	Originals []Original
	// SaveOriginals adds to them, for the steps that may undo this one.
	SaveOriginals func([]Original) error
	// Stop ends the work early. How it ended is still written down.
	Stop context.Context
	// Record appends events. If it fails, so does the try.
	Record func(...events.Payload) error
	// DigestKey returns the key for the digests of the changes that it records.
	DigestKey func() (home.DigestKey, error)
	// Proceed is asked before an apply changes anything, and its error ends the try.
	Proceed func() error
	// Waiting is told what the try is waiting for.
	Waiting func(string)
	// Warn tells the user of something that does not fail the try.
	Warn func(string)
	// Notice tells the user of a change outside the release.
	Notice func(string)
	// Diagnoser looks into the objects that it waits for.
	Diagnoser *health.Diagnoser

	// noLookups makes a template's lookups find nothing.
	noLookups bool
}

func (t Try) timeout() time.Duration { return time.Duration(t.Policy.Timeout) }

// Recorded is what the ledger has on record for a release.
type Recorded struct {
	Objects []events.Object
	// Adopted lists those that existed before the release had them.
	Adopted []events.Object
	// KeptData lists those that the release is done with, and that stayed because they hold stored data.
	KeptData []events.Object
}

func (t Try) outcome(outcome events.Outcome) events.StepFinished {
	return events.StepFinished{StepRef: t.Step.StepRef, Outcome: outcome}
}

func (t Try) skipped(why string) events.StepFinished {
	f := t.outcome(events.Skipped)
	f.Message = why
	return f
}

var errTimeout = errors.New("timed out")

// limit returns the context that a try's requests and waits run under.
func (t Try) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(t.Stop, func() { cancel(context.Cause(t.Stop)) })
	timer := time.AfterFunc(t.timeout(), func() { cancel(fmt.Errorf("%w after %s", errTimeout, t.timeout())) })
	return ctx, func() {
		unhook()
		timer.Stop()
		cancel(nil)
	}
}

// failed describes a failure without its secrets.
func (c *Client) failed(t Try, err error) events.StepFinished {
	f := t.outcome(events.Failed)
	f.Reason, f.Message = events.ReasonChartFailed, c.Redactor.Message(err.Error())
	if errors.Is(err, errTimeout) {
		f.Reason = events.ReasonTimeout
	}
	return f
}
