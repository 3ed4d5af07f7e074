package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Flush tries until ctx ends to make the stream hold every event. It trusts no
// earlier acknowledgement, and compares them all. A home's own server or a [Host] then has
// them on disk. It fails at once if the stream's settings or the user's
// permissions rule that out.
func (p *Publisher) Flush(ctx context.Context) error {
	if err := p.syncUntilDone(ctx, thorough); err != nil {
		return err
	}
	return p.mirror.syncStore(ctx)
}

// FlushUnlessStalled is like Flush, but also gives up once it has got no
// further for a time.
func (p *Publisher) FlushUnlessStalled(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watched := *p
	watched.watchdog = newWatchdog(timeout, func() { cancel(fmt.Errorf("no progress within %s", timeout)) })
	defer watched.watchdog.stop()
	return watched.Flush(ctx)
}

// confirm checks that the stream still holds all that a thorough round found or
// sent. It reads the messages back, unless the stream has lost none meanwhile
// and stored each as it was sent.
func (r *round) confirm(ctx context.Context) error {
	stream, err := r.mirror.stream(ctx)
	if err != nil {
		return err
	}
	before, now := r.stream.CachedInfo(), stream.CachedInfo()
	if now.Created.Equal(before.Created) && now.State.LastSeq >= r.cursor.At && removed(stream) == removed(r.stream) &&
		now.Config.SubjectTransform == nil && !r.deduplicated {
		return nil
	}

	again := &round{Publisher: r.Publisher, stream: stream}
	if err := again.scanStream(ctx, confirming); err != nil {
		return err
	}
	total := r.cursor.Through.Seq
	runs := slices.Collect(maps.Keys(again.standIns))
	for _, run := range r.cursor.Withheld {
		runs = append(runs, runID{run.Ledger, run.From, run.Last})
	}
	if !r.cursor.Limited {
		runs = nil
	}
	for _, run := range runs {
		for seq := run.first; seq <= min(run.last, total); seq++ {
			again.stored.set(seq, shortHash{1}) // only their number matters here
		}
	}
	held := again.stored.countThrough(total)
	if held == total {
		return nil
	}
	shortfall := fmt.Sprintf("it holds %d of the %d events", held, total)
	if settings := risks(now.Config); settings != "" && !r.deduplicated {
		return fmt.Errorf("%w: %s: %s; change that, and flush again", errUnsuitable, shortfall, settings)
	}
	return fmt.Errorf("%w: %s", errLost, shortfall)
}

// errLost is wrapped when the stream lacks events that it has just acknowledged.
var errLost = errors.New("the stream has lost messages")
