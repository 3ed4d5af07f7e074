package helm

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/events"
)

const (
	// objectsPerEvent keeps an event that lists objects within its size.
	objectsPerEvent = 500
	// inOrderLimit is the longest [object.Batch.InOrderFor].
	inOrderLimit = 20 * time.Second
)

// announce puts objects on record before they are made.
func (a *attempt) announce(objects []events.Object) error {
	if payloads := a.announcement(objects); len(payloads) > 0 {
		return a.try.Record(payloads...)
	}
	return nil
}

// announcement returns the events that put those of some objects on record which are not, and counts them as being so.
func (a *attempt) announcement(objects []events.Object) (payloads []events.Payload) {
	var fresh []events.Object
	for _, o := range objects {
		if !a.announced[o] {
			a.announced[o] = true
			fresh = append(fresh, o)
		}
	}
	for chunk := range slices.Chunk(fresh, objectsPerEvent) {
		payloads = append(payloads, events.ObjectsAnnounced{StepRef: a.task.Step.StepRef, Objects: chunk})
	}
	return payloads
}

// Announce implements [hook.Host].
func (a *attempt) Announce(generated events.Object) error {
	a.generated = append(a.generated, generated)
	return a.announce([]events.Object{generated})
}

func (a *attempt) writeAll(ctx context.Context, batch object.Batch) error {
	opts := a.task.WriteOptions(a.serverSide)
	opts.Warn = a.try.Warn
	batch.InOrderFor = min(inOrderLimit, time.Duration(a.task.Policy.Timeout)/2)
	return a.objects.WriteAll(ctx, batch, opts)
}

// Write implements [hook.Host].
func (a *attempt) Write(ctx context.Context, hooks []*object.Target) error {
	if a.task.Options.LabelObjects {
		for _, t := range hooks {
			object.AddAnnotations(t.Want.Object, map[string]string{manifest.HookOfAnnotation: a.history.Name.String()})
		}
	}
	return a.writeAll(ctx, object.Batch{Targets: hooks})
}

// Await implements [hook.Host].
func (a *attempt) Await(ctx context.Context, subjects []health.Subject, judge health.Judge, logs podlog.Policy) error {
	return a.objects.AwaitHook(ctx, subjects, judge, a.try.Diagnoser, logs)
}

// minReady does not hold for the steps that undo a failure, as what they bring back may never have met it.
func (a *attempt) minReady() time.Duration {
	if a.task.Step.Cleanup || a.task.Step.NoWait {
		return 0
	}
	return time.Duration(a.task.Policy.MinReady)
}

// noteEarlierTrouble comes before some objects are written, so that the wait does not blame the write for what was wrong already.
func (a *attempt) noteEarlierTrouble(ctx context.Context, targets []*object.Target) {
	if !a.task.Step.NoWait {
		a.try.Diagnoser.NoteEarlierTrouble(ctx, slices.DeleteFunc(object.Subjects(targets), func(s health.Subject) bool { return s.Seen == nil }))
	}
}

// awaitReady also waits until discovery shows the kinds that CRDs among the targets define, since the next render may ask for them.
func (a *attempt) awaitReady(ctx context.Context, targets []*object.Target) error {
	if err := a.objects.Await(ctx, object.Subjects(targets), a.task.Readiness(), a.try.Diagnoser, a.minReady()); err != nil {
		return err
	}
	var kinds []schema.GroupVersionKind
	for _, t := range targets {
		if object.IsCRD(t.Object) {
			kinds = append(kinds, object.DefinedKind(t.Want).WithVersion(""))
		}
	}
	a.objects.AwaitKinds(ctx, kinds)
	return nil
}

// delete asks for an object's deletion until the server takes it, and does not wait for it to go.
func (a *attempt) delete(ctx context.Context, s health.Subject) error {
	return a.objects.Retry(ctx, func() error { return a.objects.Delete(ctx, s) })
}
