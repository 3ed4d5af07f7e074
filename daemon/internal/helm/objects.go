package helm

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

const (
	// objectsPerEvent keeps an event that lists objects within its size.
	objectsPerEvent = 500
	// inOrderLimit is the longest [object.Batch.InOrderFor].
	inOrderLimit = 20 * time.Second
)

// announce puts objects on record before they are made.
func (r *run) announce(objects []events.Object) error {
	var fresh []events.Object
	for _, o := range objects {
		if !r.announced[o] {
			r.announced[o] = true
			fresh = append(fresh, o)
		}
	}
	for chunk := range slices.Chunk(fresh, objectsPerEvent) {
		if err := r.try.Record(events.ObjectsAnnounced{StepRef: r.task.Step.StepRef, Objects: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// Announce implements [hook.Host].
func (r *run) Announce(generated events.Object) error {
	r.generated = append(r.generated, generated)
	return r.announce([]events.Object{generated})
}

func (r *run) writeAll(ctx context.Context, batch object.Batch) error {
	opts := r.task.WriteOptions(r.serverSide)
	opts.Warn = r.try.Warn
	batch.InOrderFor = min(inOrderLimit, time.Duration(r.task.Policy.Timeout)/2)
	return r.objects.WriteAll(ctx, batch, opts)
}

// Write implements [hook.Host].
func (r *run) Write(ctx context.Context, hooks []*object.Target) error {
	if r.task.Options.LabelObjects {
		for _, t := range hooks {
			object.AddAnnotations(t.Want.Object, map[string]string{manifest.HookOfAnnotation: r.history.Name.String()})
		}
	}
	return r.writeAll(ctx, object.Batch{Targets: hooks})
}

// Await implements [hook.Host].
func (r *run) Await(ctx context.Context, subjects []health.Subject, judge health.Judge) error {
	return r.objects.Await(ctx, subjects, judge, r.try.Diagnoser, 0)
}

// minReady does not hold for the steps that undo a failure, as what they bring back may never have met it.
func (r *run) minReady() time.Duration {
	if r.task.Step.Cleanup || r.task.Step.NoWait {
		return 0
	}
	return time.Duration(r.task.Policy.MinReady)
}

// noteEarlierTrouble comes before some objects are written, so that the wait does not blame the write for what was wrong already.
func (r *run) noteEarlierTrouble(ctx context.Context, targets []*object.Target) {
	if !r.task.Step.NoWait {
		r.try.Diagnoser.NoteEarlierTrouble(ctx, slices.DeleteFunc(object.Subjects(targets), func(s health.Subject) bool { return s.Seen == nil }))
	}
}

// awaitReady also waits until discovery shows the kinds that CRDs among the targets define, since the next render may ask for them.
func (r *run) awaitReady(ctx context.Context, targets []*object.Target) error {
	if err := r.objects.Await(ctx, object.Subjects(targets), r.task.Readiness(), r.try.Diagnoser, r.minReady()); err != nil {
		return err
	}
	var kinds []schema.GroupVersionKind
	for _, t := range targets {
		if object.IsCRD(t.Object) {
			kinds = append(kinds, object.DefinedKind(t.Want).WithVersion(""))
		}
	}
	r.objects.AwaitKinds(ctx, kinds)
	return nil
}

// delete asks for an object's deletion until the server takes it, and does not wait for it to go.
func (r *run) delete(ctx context.Context, s health.Subject) error {
	return r.objects.Retry(ctx, func() error { return r.objects.Delete(ctx, s) })
}
